//! `ScriptedModel`, and models that panic.

use std::{
    collections::{BTreeSet, HashMap},
    time::Duration,
};

use ai_runtime::{
    StopReason,
    prelude::*,
    provider::{Adapter, ModelRequest, Provider, ReplyEvent, ReplyStream},
    testing::{self, Client, ScriptedModel},
};
use futures_util::{StreamExt, stream};

use crate::support::{create_owner, filter_by_type};

#[derive(Serialize, Deserialize, JsonSchema)]
enum Filter {
    Not(Box<Filter>),
    All(Vec<Filter>),
    Named { name: String },
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "by")]
enum Delivery {
    Post(Address),
    Hand,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Address {
    host: std::net::IpAddr,
    #[schemars(url)]
    site: String,
}

/// Takes one parameter of each kind.
#[ai_tool(read, module = "kit")]
fn take_every_type(
    #[schemars(range(min = 10, max = 20))] bounded: u8,
    #[schemars(range(max = -2.5))] negative: f32,
    #[schemars(length(min = 3))] distinct: BTreeSet<String>,
    #[schemars(regex(pattern = r"^[A-Z]{2}-\d$"), example = &"AB-1")] code: String,
    tuple: (char, [u8; 2], HashMap<String, bool>),
    filter: Filter,
    #[serde(flatten)] delivery: Delivery,
) -> Value {
    json!([bounded, negative, distinct, code, tuple, filter, delivery])
}

/// Divides by zero when `parts` is absent.
#[ai_tool(read, module = "kit")]
fn divide_unchecked(total: i64, parts: Option<i64>) -> i64 {
    total / parts.unwrap_or_default()
}

/// Has tools.
#[ai_agent(module = "kit", tools = [take_every_type, divide_unchecked])]
fn handler() -> &'static str {
    ""
}

#[tokio::test]
async fn calling_every_tool_finds_a_tool_that_fails_on_valid_input() {
    let ai = testing::builder().module("kit").provider(ScriptedModel::calling_every_tool()).build().await.unwrap();
    let turn = Client::new(&ai, create_owner()).chat(handler::ID, "Go").await.unwrap();
    assert_eq!(turn.errors, ["kit.divide_unchecked: The tool failed with an internal error."]);
    assert_eq!(filter_by_type(&turn.events, "tool_result").len(), 2);
    assert_eq!(turn.stop_reason, StopReason::EndTurn);
}

#[tokio::test]
async fn an_exhausted_script_fails_the_run() {
    let ai = testing::builder().module("kit").provider(ScriptedModel::new([])).build().await.unwrap();
    let turn = Client::new(&ai, create_owner()).chat(handler::ID, "Go").await.unwrap();
    assert_eq!(turn.errors, ["The scripted model has no reply left"]);
}

#[tokio::test]
async fn a_model_that_panics_while_streaming_fails_the_run() {
    struct PanickingAdapter;
    impl Adapter for PanickingAdapter {
        fn reply(&self, _: ModelRequest) -> ReplyStream {
            Box::pin(stream::iter([Some("One"), Some(", two"), None]).then(async |text| {
                tokio::time::sleep(Duration::from_millis(20)).await;
                Ok(ReplyEvent::Text(text.unwrap().to_owned()))
            }))
        }
    }
    let provider = Provider::custom("panicking", "model", PanickingAdapter);
    let client =
        Client::new(&testing::builder().module("kit").provider(provider).build().await.unwrap(), create_owner());
    let turn = client.chat(handler::ID, "Go").await.unwrap();
    let turn = client.reply(&turn, "Again").await.unwrap();
    assert_eq!(turn.text, "One, two");
    assert_eq!(turn.errors, ["Something went wrong on the server"]);
}

#[tokio::test]
async fn a_model_that_panics_fails_the_run_and_releases_the_conversation() {
    let ai = testing::builder().module("kit").provider(ScriptedModel::from_fn(|_| panic!())).build().await.unwrap();
    let client = Client::new(&ai, create_owner());
    let turn = client.chat(handler::ID, "Go").await.unwrap();
    assert_eq!(client.reply(&turn, "Again").await.unwrap().errors, ["Something went wrong on the server"]);
}
