use ai_runtime::prelude::*;

/// Helps.
#[ai_agent]
fn helper() -> &'static str {
    "You help."
}

fn ask(ai: &Ai, caller: &Caller) {
    let handle = ai.agent::<helper>(caller);
    drop(handle.object::<u32>("How many?"));
}

fn main() {
    let _ = ask;
}
