//! Generates the tools that `scenarios/execution/host_operations.rs` calls, and the 1,000 tools that `measure` offers.

use std::{env, fs, path::Path};

use build_support::{OpenApi, Operation};

fn main() {
    generate_many_tools(Path::new(&env::var("OUT_DIR").unwrap()));
    OpenApi::new("library", "library.yaml")
        .operation("searchBooks")
        .operation("getBook")
        .operation(Operation::new("addBook").requires("books.add"))
        .operation("PATCH /books/{id}")
        .operation("DELETE /books/{id}")
        .operation(Operation::new("lend").name("move"))
        .generate();
}

/// Generates 1,000 tools and the agents `with_10`, `with_100` and `with_1000`.
fn generate_many_tools(output_directory: &Path) {
    let parameters = ["id", "status", "since", "limit"]
        .map(|name| format!("{{ name: {name}, in: query, description: The {name}., schema: {{ type: string }} }}"));
    let format_path_item = |index| {
        format!(
            "  /{index}: {{ get: {{ operationId: t{index}, summary: List the records of kind {index}., parameters: [{}] }} }}\n",
            parameters.join(", ")
        )
    };
    let document_path = output_directory.join("many.yaml");
    let document = format!("openapi: 3.1.0\npaths:\n{}", String::from_iter((0..1000).map(format_path_item)));
    fs::write(&document_path, document).unwrap();
    // `generate` would watch a file that each run writes.
    let api = (0..1000)
        .fold(OpenApi::new("many", document_path), |api, index| api.operation(Operation::new(format!("t{index}"))));
    fs::write(output_directory.join("ai_openapi_many.rs"), api.source().unwrap()).unwrap();
    let agents = [10, 100, 1000].map(|tool_count| {
        let tools = String::from_iter((1..tool_count).map(|index| format!("many::t{index},")));
        format!("/// Has many tools.\n#[ai_agent(tools = [{tools} look], code_mode)] pub(crate) fn with_{tool_count}() -> &'static str {{ \"\" }}\n")
    });
    fs::write(output_directory.join("wide_agents.rs"), agents.concat()).unwrap();
}
