//! The providers, against mocks on loopback.

mod adapter;
mod network;
mod recorded;
mod requests;
mod retries;
mod structured_output;
mod vendor_types;

use ai_runtime::{
    Builder, Provider,
    prelude::*,
    testing::{self, Client},
};

use crate::support::{create_owner, log};

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[expect(dead_code)]
enum Target {
    Order { id: u32 },
    Customer { id: String },
}

/// Look something up.
#[ai_tool(read, module = "desk")]
async fn find(#[serde(flatten)] _target: Target, #[schemars(email)] _contact: Option<String>) -> Vec<u32> {
    vec![7]
}

/// Close a ticket.
#[ai_tool(mutation, module = "desk")]
async fn close(id: u32) -> Value {
    json!({ "closed": id })
}

/// Helps.
#[ai_agent(module = "desk", tools = [find, close], mutations = confirm, accepts = [image, pdf, file])]
fn helper() -> &'static str {
    "You help."
}

/// Uses reasoning.
#[ai_agent(module = "desk", temperature = 1.5, max_output_tokens = 6000, reasoning = medium)]
fn thinker() -> &'static str {
    "You think."
}

/// Has reasoning disabled.
#[ai_agent(module = "desk", temperature = 1.5, reasoning = none)]
fn non_thinker() -> &'static str {
    "You answer at once."
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Report {
    #[schemars(length(max = 10))]
    headline: String,
    #[serde(default)]
    open: u32,
}

/// Reports.
#[ai_agent(module = "desk", tools = [find, close], mutations = auto, output = Report)]
fn reporter() -> &'static str {
    "You report."
}

fn create_builder(provider: Provider) -> Builder {
    log::start_capture();
    testing::builder().module("desk").provider(provider)
}

async fn create_client(builder: Builder) -> Client {
    Client::new(&builder.build().await.unwrap(), create_owner())
}

fn build_find_call() -> (&'static str, Value) {
    ("desk__find", json!({ "kind": "order", "id": 7 }))
}
