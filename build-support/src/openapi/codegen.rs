//! Generates the Rust source of a tool. All text from the document enters it as string literals.

use super::{OpenApi, tool::Tool};

pub(super) fn is_identifier(name: &str) -> bool {
    name.starts_with(|character: char| character.is_ascii_alphabetic())
        && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
        && !["crate", "self", "super", "Self"].contains(&name)
}

pub(super) fn generate_tool(api: &OpenApi, tool: &Tool) -> String {
    let Tool { name, description, method, route, requires, path, query, headers, body, input, output } = tool;
    let id = format!("{}.{name}", api.module);
    let file = api.file.display().to_string();
    let query: String =
        query.iter().map(|(name, style)| format!("__ai::Parameter({name:?}, __ai::Style::{style}),")).collect();
    let doc = format!("`{method} {route}`, as a tool.");
    let read_tool_impl = if method == "GET" { format!("impl __ai::ReadTool for r#{name} {{}}") } else { String::new() };
    format!(
        "#[doc = {doc:?}]
#[allow(non_camel_case_types, unreachable_pub)]
#[derive(Debug, Clone, Copy)]
pub struct r#{name} {{}}

impl __Tool for r#{name} {{
    const ID: &'static ::core::primitive::str = {id:?};

    fn build_spec() -> __ai::ToolSpec {{
        __ai::build_operation_spec::<Self>()
    }}
}}

impl __ai::HostOperation for r#{name} {{
    const OPERATION: __ai::Operation = __ai::Operation {{
        description: {description:?},
        method: {method:?},
        route: {route:?},
        requires: &{requires:?},
        path: &{path:?},
        query: &[{query}],
        headers: &{headers:?},
        body: {body:?},
        input: {input:?},
        output: {output:?},
        location: __ai::SourceLocation {{ file: {file:?}, line: 1 }},
    }};
}}

{read_tool_impl}
__ai::inventory::submit!(__ai::ToolRef::new::<r#{name}>());

"
    )
}
