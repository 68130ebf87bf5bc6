#![deny(warnings)]

ai_runtime::include_modules!();

fn main() {
    let manifest = ai_runtime::manifest();
    let ids: Vec<_> = manifest["tools"].as_array().unwrap().iter().map(|tool| tool["id"].as_str().unwrap()).collect();
    println!("{}", ids.join(" "));
}
