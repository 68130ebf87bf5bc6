use ai_runtime::prelude::*;

#[ai_card("parcel")]
#[derive(Serialize)]
struct Parcel;

fn main() {}
