//! The tools and agents that are measured.

use ai_runtime::prelude::*;

/// Look up a record.
#[ai_tool(read)]
pub(crate) async fn look(id: Value) -> Value {
    json!({ "id": id, "status": "shipped" })
}

/// Change this many records.
#[ai_tool(mutation, preview = preview_change)]
pub(crate) async fn change(records: u32) -> u32 {
    records
}

#[ai_preview]
async fn preview_change(records: u32) -> Preview {
    let build_record = |id| Record::new("product", id).label("A product").version(1).change("priceCents", 1000, 1100);
    Preview::new("Change prices").records((0..records).map(build_record))
}

/// Helps.
#[ai_agent(tools = [look, change], mutations = confirm, accepts = [image, pdf, file], output = String, code_mode)]
pub(crate) fn helper() -> &'static str {
    "You help."
}

ai_runtime::include_openapi!(many);
include!(concat!(env!("OUT_DIR"), "/wide_agents.rs"));
