//! The TypeScript module that describes every linked definition.

use schemars::{JsonSchema, SchemaGenerator};
use serde_json::Value;

use super::{AgentDef, AgentSelection, Registry, ToolDef, card::CardDef};
use crate::{
    schema::{
        InputSchema, generate_output_schema,
        typescript::{TypeRenderer, add_doc_comment, format_block, format_key},
    },
    types::{Action, Card, StopReason, Truncated, Usage},
};

/// The id and the TypeScript type of each tool that code mode adds.
const CODE_MODE_TOOLS: [(&str, &str); 2] = [
    (
        "code.run_javascript",
        "{ input: { code: string }; output: { result?: unknown; warning?: string; logs?: string } }",
    ),
    ("code.search_tools", "{ input: { query: string }; output: { matches: number; declarations: string[] } }"),
];

/// Generates a TypeScript module with the types of every linked tool, page context, object output and card. The module
/// has no imports.
///
/// Commit it, and keep it up to date with [`testing::assert_typescript`](crate::testing::assert_typescript).
///
/// ```
/// use ai_runtime::prelude::*;
///
/// /// Add two numbers.
/// #[ai_tool(read, module = "maths")]
/// fn add(a: i32, b: i32) -> i32 {
///     a + b
/// }
///
/// assert!(ai_runtime::typescript().contains(r#""maths.add": { input: { a: number; b: number }; output: number }"#));
/// ```
pub fn typescript() -> String {
    let registry = Registry::collect(&AgentSelection::default());
    let mut renderer = TypeRenderer::default();
    let tools = render_tools(&mut renderer, &registry);
    let agents = render_agents(&mut renderer, &registry);
    let cards = render_cards(&mut renderer);
    let action = render_rust_type::<Action>(&mut renderer);
    let stop_reason = render_rust_type::<StopReason>(&mut renderer);
    let usage = render_rust_type::<Usage>(&mut renderer);
    let truncated = render_rust_type::<Truncated<'_>>(&mut renderer);
    let aliases = renderer.aliases();
    let module = format!(
        "// Made from the Rust definitions by `ai_runtime::typescript()`. Do not edit it.

export type Tools = {tools};

export type Agents = {agents};

export type Card ={cards};

/** For the AI SDK: `UIMessage<Metadata, Data, Tools>`. */
export type Data = {{ aiui: Card }};
export type Metadata = {{ stopReason?: StopReason; usage?: Usage }};

export type Action = {action};

export type StopReason = {stop_reason};

export type Usage = {usage};

/** What a chat has in place of an output that is too long for the model. */
export type Truncated = {truncated};

{aliases}"
    );
    module.trim_end().to_owned() + "\n"
}

fn render_tools(renderer: &mut TypeRenderer, registry: &Registry) -> String {
    let mut members: Vec<_> = registry.tools.iter().map(|tool| render_tool(renderer, tool)).collect();
    if registry.agents.iter().any(|agent| agent.options.code_mode) {
        members.extend(CODE_MODE_TOOLS.map(|(id, tool_type)| format!("{}: {tool_type}", format_key(id))));
    }
    format_block(members, 0)
}

fn render_tool(renderer: &mut TypeRenderer, tool: &ToolDef) -> String {
    let input_type = render_input(renderer, &tool.input);
    let output_type = renderer.render_type(tool.output_schema().unwrap_or(&Value::Null), 2);
    let tool_type = format_block(vec![format!("input: {input_type}"), format!("output: {output_type}")], 1);
    add_doc_comment(&tool.description, format!("{}: {tool_type}", format_key(&tool.id)), 1)
}

fn render_agents(renderer: &mut TypeRenderer, registry: &Registry) -> String {
    let members = registry.agents.iter().map(|agent| render_agent(renderer, agent)).collect();
    format_block(members, 0)
}

fn render_agent(renderer: &mut TypeRenderer, agent: &AgentDef) -> String {
    let mut tool_keys: Vec<_> = agent.tools.iter().map(|tool| format_key(&tool.id)).collect();
    if agent.options.code_mode {
        tool_keys.extend(CODE_MODE_TOOLS.map(|(id, _)| format_key(id)));
    }
    let tool_union = if tool_keys.is_empty() { "never".to_owned() } else { tool_keys.join(" | ") };
    let mut members = vec![format!("tools: Pick<Tools, {tool_union}>")];
    if let Some(page) = &agent.page {
        members.push(format!("pageContext: {}", render_input(renderer, page)));
    }
    if let Some(output) = &agent.output {
        members.push(format!("output: {}", render_input(renderer, &output.input)));
    }
    let agent_type = format_block(members, 1);
    add_doc_comment(agent.options.description, format!("{}: {agent_type}", format_key(&agent.id)), 1)
}

/// The union of the approval card and every declared card.
fn render_cards(renderer: &mut TypeRenderer) -> String {
    let mut declared_cards: Vec<_> = inventory::iter::<CardDef>()
        .map(|card| (card.component_id, generate_output_schema(card.payload_schema)))
        .collect();
    // Link order varies between builds.
    declared_cards.sort_by_cached_key(|(component_id, schema)| (*component_id, schema.to_string()));

    let mut card_union = format_card_variant(Card::APPROVAL, "Action");
    for (component_id, schema) in &declared_cards {
        card_union += &format_card_variant(component_id, &renderer.render_type(schema, 1));
    }
    card_union
}

fn format_card_variant(component_id: &str, payload_type: &str) -> String {
    format!("\n  | {{ componentId: {}; payload: {payload_type} }}", Value::from(component_id))
}

fn render_input(renderer: &mut TypeRenderer, input: &InputSchema) -> String {
    renderer.render_type(input.to_portable_schema().as_value(), 2)
}

fn render_rust_type<T: JsonSchema>(renderer: &mut TypeRenderer) -> String {
    renderer.render_type(&generate_output_schema(SchemaGenerator::into_root_schema_for::<T>), 0)
}
