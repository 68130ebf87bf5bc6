//! The read tools as TypeScript declarations, and the search over them.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use serde::Serialize;
use serde_json::Value;

use crate::{
    definition::ToolDef,
    policy::AgentAuthorization,
    schema::typescript::{TypeRenderer, add_doc_comment, format_key},
    types::truncate_text,
};

/// The declarations in a prompt, or in one search result. If all together exceed it, the model searches instead.
const MAX_DECLARATION_BYTES: usize = 16 * 1024;
const MAX_SEARCH_RESULTS: usize = 10;
const MAX_OUTLINE_BYTES: usize = 4 * 1024;
const MAX_QUERY_WORDS: usize = 32;
/// The weight of a match in a tool's id, relative to one in its description.
const ID_MATCH_WEIGHT: usize = 3;

pub(super) struct Declarations<'a> {
    tools: Vec<&'a ToolDef>,
}

#[derive(Serialize)]
pub(super) struct SearchResult {
    #[serde(rename = "matches")]
    match_count: usize,
    declarations: Vec<String>,
}

impl<'a> Declarations<'a> {
    pub(super) fn new(authorization: &'a AgentAuthorization) -> Self {
        Self { tools: authorization.list_tools().filter(|tool| !tool.is_mutation).map(Arc::as_ref).collect() }
    }

    pub(super) fn is_within_prompt_limit(&self) -> bool {
        count_tools_within_limit(&self.tools) == self.tools.len()
    }

    pub(super) fn render_all(&self) -> String {
        self.tools.iter().map(|tool| get_declaration(tool)).collect()
    }

    /// Lists the modules, each with its number of tools.
    pub(super) fn render_outline(&self) -> String {
        let mut tool_counts = BTreeMap::<_, usize>::new();
        for tool in &self.tools {
            let (module, _) = split_tool_id(tool);
            *tool_counts.entry(module).or_default() += 1;
        }
        let modules: Vec<_> = tool_counts.iter().map(|(module, count)| format!("{module} ({count})")).collect();
        truncate_text(&format!("Their modules: {}.", modules.join(", ")), MAX_OUTLINE_BYTES)
    }

    pub(super) fn search_tools(&self, query: &str) -> SearchResult {
        let query = query.to_lowercase();
        let stems = split_words(&query).map(|word| word.trim_suffix('s'));
        let stems: Vec<_> = stems.filter(|stem| !stem.is_empty()).take(MAX_QUERY_WORDS).collect();
        let scored_tools = self.tools.iter().map(|&tool| (score_tool(tool, &stems), tool));
        let mut scored_tools: Vec<_> = scored_tools.filter(|(score, _)| *score > 0).collect();
        scored_tools.sort_by_key(|(score, tool)| (Reverse(*score), tool.id.len()));

        let ranked_tools: Vec<_> = scored_tools.into_iter().map(|(_, tool)| tool).collect();
        let result_count = count_tools_within_limit(&ranked_tools).clamp(1, MAX_SEARCH_RESULTS);
        let declarations = ranked_tools.iter().take(result_count).map(|tool| get_declaration(tool).to_owned());
        SearchResult { match_count: ranked_tools.len(), declarations: declarations.collect() }
    }
}

/// An empty query matches every tool.
fn score_tool(tool: &ToolDef, stems: &[&str]) -> usize {
    if stems.is_empty() {
        return 1;
    }
    let count_matches = |text: &str| {
        let text = text.to_lowercase();
        stems.iter().filter(|&&stem| split_words(&text).any(|word| word.starts_with(stem))).count()
    };
    ID_MATCH_WEIGHT * count_matches(&tool.id) + count_matches(&tool.description)
}

/// The length of the longest prefix of `tools` whose declarations fit in [`MAX_DECLARATION_BYTES`].
fn count_tools_within_limit(tools: &[&ToolDef]) -> usize {
    let mut total_bytes = 0;
    let fitting_tools = tools.iter().take_while(|tool| {
        total_bytes += get_declaration(tool).len();
        total_bytes <= MAX_DECLARATION_BYTES
    });
    fitting_tools.count()
}

fn split_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric())
}

/// Returns the module and the function name.
fn split_tool_id(tool: &ToolDef) -> (&str, &str) {
    tool.id.split_once('.').unwrap_or_default()
}

fn get_declaration(tool: &ToolDef) -> &str {
    tool.declaration.get_or_init(|| {
        let (module, name) = split_tool_id(tool);
        let mut renderer = TypeRenderer::default();
        let input_type = renderer.render_type(&tool.schema.parse().unwrap_or_default(), 0);
        let output_type = renderer.render_type(tool.output_schema().unwrap_or(&Value::Null), 0);
        let path = format!("tools{}{}", format_member_access(module), format_member_access(name));
        let signature = format!("{path}(input: {input_type}): Promise<{output_type}>;\n");
        add_doc_comment(&tool.description, signature, 0) + renderer.aliases()
    })
}

fn format_member_access(name: &str) -> String {
    let key = format_key(name);
    if key == name { format!(".{name}") } else { format!("[{key}]") }
}
