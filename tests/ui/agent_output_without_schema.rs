use ai_runtime::prelude::*;

struct Report;

/// Reports.
#[ai_agent(output = Report)]
fn reporter() -> &'static str {
    "You report."
}

fn main() {}
