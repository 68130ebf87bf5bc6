//! Tool arguments and results: from the model's JSON to a function's parameters, and back.

use std::{
    collections::{BTreeMap, HashSet},
    sync::atomic::{AtomicU32, Ordering},
    time::Duration,
};

use ai_runtime::{
    Called,
    prelude::*,
    testing::{Client, Reply, ScriptedModel},
};
use tokio::sync::Notify;

use crate::support::{assert_contains, create_owner, filter_by_type, get_tool_results, log};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Shape {
    Circle { radius: f64 },
    Group { parts: Vec<Shape> },
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Frame {
    width: u8,
    #[serde(default)]
    bold: bool,
}

/// Draw something.
///
/// It has a second paragraph.
#[ai_tool(read, module = "studio")]
fn r#draw(
    /// What kind of drawing.
    #[schemars(length(min = 2), regex(pattern = "^[a-z0-9]+$"))]
    r#type: String,
    shape: Option<Shape>,
    frame: Option<Frame>,
    #[serde(default)] labels: BTreeMap<String, i64>,
    #[serde(rename = "sendTo")]
    #[schemars(email)]
    mut send_to: Option<String>,
) -> Value {
    json!([r#type, shape, frame, labels, send_to.take()])
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
struct Remark(Option<String>);

/// Sketch something. No parameter has a serde attribute.
#[ai_tool(read, module = "studio")]
fn sketch(r#type: String, _frame: Option<Frame>, remark: Remark, initial: Option<char>) -> Value {
    json!([r#type, _frame, remark, initial])
}

/// Takes no arguments.
#[ai_tool(read, module = "studio")]
async fn ping() {}

/// Return 50 MB.
#[ai_tool(read, module = "studio")]
fn return_huge_result() -> Vec<String> {
    vec!["\"é".repeat(250); 50_000]
}

/// Return JSON with its original whitespace.
#[ai_tool(read, module = "studio")]
fn return_raw_json() -> Result<Box<serde_json::value::RawValue>, serde_json::Error> {
    serde_json::value::RawValue::from_string("{\n\n\"b\": 1,\r\n\"a\": 2}".to_owned())
}

/// Run until the call is cancelled.
#[ai_tool(read, module = "studio")]
fn run_until_cancelled(call: &Call, stopped: &&'static Notify) {
    while !call.is_cancelled() {
        std::thread::sleep(Duration::from_millis(5));
    }
    stopped.notify_one();
}

fn allocate_ticket() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    NEXT.fetch_add(1, Ordering::SeqCst)
}

fn deserialize_dollars<'de, D: serde::Deserializer<'de>>(input: D) -> Result<i64, D::Error> {
    Ok(i64::deserialize(input)? * 100)
}

fn deserialize_present<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<Option<String>>, D::Error> {
    Option::deserialize(input).map(Some)
}

/// Order prints.
#[ai_tool(mutation, module = "studio")]
fn order(
    frames: Vec<Frame>,
    #[serde(default = "allocate_ticket")] ticket: u32,
    #[serde(default)] tags: HashSet<String>,
    #[serde(default, deserialize_with = "deserialize_present")] note: Option<Option<String>>,
) -> Value {
    json!({ "frames": frames, "ticket": ticket, "tags": tags.len(), "noteIsGiven": note.is_some() })
}

/// Pay for prints.
#[ai_tool(mutation, module = "studio", preview = previews::pay)]
fn pay(#[serde(rename = "dollars", deserialize_with = "deserialize_dollars")] cents: i64) -> i64 {
    cents
}

mod previews {
    use ai_runtime::prelude::*;

    #[ai_preview]
    pub(super) fn pay(cents: i64) -> Preview {
        Preview::new("Pay").record(Record::new("till", "main").change("share", 0.1 + 0.2, cents as f64 / 3.0))
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "op", rename_all = "lowercase")]
enum Filter {
    And { args: Vec<Filter> },
    Or { args: Vec<Filter> },
    Nor { args: Vec<Filter> },
    Older { days: u32 },
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Scope {
    older_than: Option<u32>,
}

/// Delete drawings.
#[ai_tool(mutation, module = "studio")]
fn purge(
    #[serde(flatten)] _scope: Scope,
    _filter: Option<Filter>,
    #[serde(default)]
    #[schemars(range(min = 1))]
    _max_count: u32,
) {
}

#[derive(PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
enum Edit {
    Clear,
    Add {
        amount: i64,
        note: Option<String>,
    },
    Move {
        x: i64,
        #[serde(default = "allocate_ticket")]
        ticket: u32,
    },
}

/// Apply edits.
#[ai_tool(mutation, module = "studio")]
fn apply(list: Vec<Edit>, set: HashSet<Edit>, _free: Value) -> Value {
    json!([list, set])
}

struct Desk(&'static str);

/// Return the name of the injected desk.
#[ai_tool(read, module = "studio")]
async fn get_desk_name(desk: &Desk) -> &'static str {
    desk.0
}

/// Draws.
#[ai_agent(module = "studio", tools = [draw, sketch, ping, return_huge_result, return_raw_json, run_until_cancelled, order, pay, purge, apply, get_desk_name], mutations = confirm)]
fn artist() -> String {
    "You draw.".to_owned()
}

static STOPPED: Notify = Notify::const_new();

async fn create_builder() -> ai_runtime::Builder {
    // In a debug build on a busy machine, serialising 50 MB can exceed the default timeout.
    let builder = super::create_store_builder().await.tool_timeout(Duration::from_secs(600));
    builder.agent::<artist>().provide(&STOPPED).provide(Desk("shared")).per_caller::<Desk>()
}

async fn get_tool_result(tool: &str, arguments: Value) -> Value {
    let model = ScriptedModel::new([Reply::call(tool, arguments), Reply::text("Done.")]);
    let ai = create_builder().await.provider(model.clone()).build().await.unwrap();
    let turn = Client::new(&ai, create_owner()).chat(artist::ID, "Go").await.unwrap();
    assert_eq!(turn.text, "Done.");
    let result = get_tool_results(&model).remove(0);
    assert_eq!(filter_by_type(&turn.events, "tool_result")[0]["result"], result);
    result
}

#[tokio::test]
async fn nested_recursive_and_renamed_arguments_are_deserialized() {
    let shape =
        json!({ "kind": "group", "parts": [{ "kind": "group", "parts": [{ "kind": "circle", "radius": 1.5 }] }] });
    let input = json!({ "type": "ink", "shape": shape, "frame": { "width": 2 }, "labels": { "a": 1 }, "sendTo": "a@b.example" });
    let expected = json!(["ink", shape, { "width": 2, "bold": false }, { "a": 1 }, "a@b.example"]);
    assert_eq!(get_tool_result(draw::ID, input).await, expected);
}

#[tokio::test]
async fn arguments_without_attributes_are_deserialized_as_serde_does() {
    let input = json!({ "type": "ink", "frame": { "width": 2 }, "remark": "Soon", "initial": "é" });
    assert_eq!(get_tool_result(sketch::ID, input).await, json!(["ink", { "width": 2, "bold": false }, "Soon", "é"]));
    assert_eq!(
        get_tool_result(sketch::ID, json!({ "type": "ink", "remark": null })).await,
        json!(["ink", null, null, null])
    );
    assert_contains(get_tool_result(sketch::ID, json!({ "remark": null })).await, r#"\"type\" is a required property"#);
}

#[tokio::test]
async fn a_quoted_number_is_coerced_where_the_schema_allows_no_string() {
    let input = json!({
        "type": "55",
        "shape": { "kind": "circle", "radius": "1.5" },
        "frame": { "width": "5", "bold": "true" },
        "labels": { "a/b": "-3", "c": 4.0 },
    });
    let expected =
        json!(["55", { "kind": "circle", "radius": 1.5 }, { "width": 5, "bold": true }, { "a/b": -3, "c": 4 }, null]);
    assert_eq!(get_tool_result(draw::ID, input).await, expected);
}

#[tokio::test]
async fn empty_arguments_are_an_empty_object() {
    for arguments in ["", " ", "null", "{}"] {
        assert_eq!(get_tool_result(ping::ID, json!(arguments)).await, Value::Null);
    }
}

#[tokio::test]
async fn invalid_arguments_run_no_tool_and_the_model_receives_the_cause() {
    let build_nested_arguments =
        |depth: usize| format!(r#"{{"type": "ink", "shape": {}{}}}"#, "[".repeat(depth), "]".repeat(depth));
    let cases = [
        (json!(r#"{"type": "ink""#), "not valid JSON: EOF"),
        (json!("[1]"), "is not of type \"object\""),
        (json!({}), "\"type\" is a required property"),
        (json!({ "type": "i" }), "`type`: \"i\" is shorter than 2"),
        (json!({ "type": "INK" }), "does not match"),
        (json!({ "type": "ink", "sendTo": "nobody" }), "`sendTo`: \"nobody\" is not a \"email\""),
        (json!({ "type": "ink", "frame": { "width": 300 } }), "`frame.width`: 300 is greater than the maximum of 255"),
        (json!({ "type": "ink", "frame": { "width": "5.5" } }), "`frame.width`: 5.5 is not of type \"integer\""),
        (json!({ "type": "ink", "frame": { "width": 1, "colour": 1 } }), "`frame.colour` is unknown"),
        (json!({ "type": "ink", "tenant": "globex" }), "`tenant` is unknown"),
        (json!({ "type": "ink", "shape": { "kind": "circle" } }), "\"radius\" is a required property"),
        (json!({ "type": "ink", "shape": { "kind": "Circle" } }), r#"is not one of "circle" or "group""#),
        (json!({ "type": "ink", "shape": { "kind": "circle", "radius": 1, "parts": [] } }), "`shape.parts` is unknown"),
        (json!({ "type": "x".repeat(1 << 20) }), "longer than 1048576 bytes"),
        (json!(build_nested_arguments(70)), "nested more than 64 levels"),
        (json!(build_nested_arguments(10_000)), "recursion limit"),
    ];
    for (arguments, expected_cause) in cases {
        assert_contains(get_tool_result(draw::ID, arguments).await["error"].as_str().unwrap(), expected_cause);
    }
    assert_contains(
        &get_tool_result("studio__paint", json!({})).await["error"],
        "no tool `studio__paint`. Tools that exist: studio__draw",
    );
}

#[tokio::test]
async fn a_huge_result_is_truncated_into_a_valid_json_envelope() {
    let envelope = get_tool_result(return_huge_result::ID, json!({})).await;
    assert_eq!(envelope["truncated"], true, "{envelope}");
    assert_eq!(envelope["totalBytes"], json!(50_150_001), "{envelope}");
    assert!((30_000..=32 * 1024).contains(&envelope.to_string().len()));
}

#[tokio::test]
async fn line_breaks_in_a_raw_result_do_not_break_the_stream() {
    assert_eq!(get_tool_result(return_raw_json::ID, json!({})).await, json!({ "b": 1, "a": 2 }));
}

#[tokio::test]
async fn a_sync_tool_runs_on_the_blocking_pool_and_observes_its_timeout() {
    let ai = create_builder().await.tool_timeout(Duration::from_millis(50)).build().await.unwrap();
    assert_contains(
        ai.agent::<artist>(&create_owner()).call(run_until_cancelled::ID, json!({})).await.unwrap_err(),
        "did not finish",
    );
    STOPPED.notified().await;
}

#[tokio::test]
async fn the_executed_input_equals_the_previewed_input_including_defaults() {
    let ai = create_builder().await.build().await.unwrap();
    let caller = create_owner();
    let propose = async |tool, input: Value| match ai.agent::<artist>(&caller).call(tool, input).await.unwrap() {
        Called::Staged(action) => action,
        Called::Read { .. } => panic!("it ran"),
    };
    let tags = ["a", "b", "c", "d", "e", "f"];
    let action = propose(order::ID, json!({ "frames": [{ "width": "2" }], "tags": tags })).await;
    let ticket = action.input.parse::<Value>().unwrap()["ticket"].as_u64().unwrap();
    let frames = json!([{ "width": 2, "bold": false }]);
    assert_eq!(action.input, json!({ "frames": frames, "tags": tags, "ticket": ticket }));
    assert_contains(&action.preview.summary, &format!("ticket = {ticket}"));
    let result = ai.confirm(&caller, &action.id).await.unwrap().result.unwrap();
    assert_eq!(result, json!({ "frames": frames, "ticket": ticket, "tags": 6, "noteIsGiven": false }));

    // A conversion without an inverse is applied once, and floats round-trip through the store.
    let action = propose(pay::ID, json!({ "dollars": 7 })).await;
    assert_eq!(action.input, json!({ "dollars": 7 }));
    assert_eq!(ai.confirm(&caller, &action.id).await.unwrap().result.unwrap(), json!(700));
}

#[tokio::test]
async fn a_per_caller_dependency_comes_only_from_the_caller() {
    let ai = create_builder().await.build().await.unwrap();
    let Ok(Called::Read { result, .. }) =
        ai.agent::<artist>(&create_owner().with(Desk("mine"))).call(get_desk_name::ID, json!({})).await
    else {
        panic!("it did not run")
    };
    assert_eq!(result, json!("mine"));
    assert_contains(
        ai.agent::<artist>(&create_owner()).call(get_desk_name::ID, json!({})).await.unwrap_err(),
        "internal error",
    );
    assert!(log::contains("arguments::Desk`; use `Caller::with`"));
}

#[test]
fn the_manifest_contains_each_schema_and_no_file_name() {
    let manifest = ai_runtime::manifest();
    let find_definition =
        |section: &str, id: &str| manifest[section].as_array().unwrap().iter().find(|item| item["id"] == id).unwrap();
    let tool = find_definition("tools", "studio.draw");
    assert_eq!(tool["description"], "Draw something.\n\nIt has a second paragraph.");
    assert_eq!(tool["input"]["properties"]["frame"]["properties"]["bold"]["default"], false);
    assert_eq!(find_definition("tools", "studio.order")["input"]["properties"]["ticket"].get("default"), None);
    assert_eq!(tool["input"]["required"], json!(["type"]));
    let type_schema =
        json!({ "type": "string", "description": "What kind of drawing.", "minLength": 2, "pattern": "^[a-z0-9]+$" });
    assert_eq!(tool["input"]["properties"]["type"], type_schema);
    assert_eq!(find_definition("agents", "studio.artist")["mutationPolicy"], "confirm-required");
    assert!(!manifest.to_string().contains(".rs"));
    assert!(manifest["tools"].as_array().unwrap().is_sorted_by_key(|tool| tool["id"].as_str()));
}

#[tokio::test]
async fn null_selects_the_default_value() {
    let input = json!({ "type": "ink", "frame": { "width": 1, "bold": null }, "labels": null });
    assert_eq!(get_tool_result(draw::ID, input).await, json!(["ink", null, { "width": 1, "bold": false }, {}, null]));
}

#[tokio::test]
async fn an_input_that_would_execute_differently_than_shown_is_not_proposed() {
    let agent = create_builder().await.build().await.unwrap().agent::<artist>(&create_owner());
    let rejections = [
        (json!({ "max_count": 1, "olderThan": 30 }), "`olderThan` is unknown"),
        (json!({}), "`max_count`: 0 is less than"),
    ];
    for (input, expected_cause) in rejections {
        assert_contains(agent.call(purge::ID, input).await.unwrap_err(), expected_cause);
    }
}

#[tokio::test]
async fn a_deep_recursive_enum_is_coerced_in_one_pass() {
    let agent = create_builder().await.build().await.unwrap().agent::<artist>(&create_owner());
    // Trying every variant at every level would take 3^30 steps.
    let build_deep_filter = |days: &str| {
        let leaf = json!({ "op": "older", "days": days });
        json!({ "max_count": 1, "filter": (0..30).fold(leaf, |inner, _| json!({ "op": "nor", "args": [inner] })) })
    };
    let Ok(Called::Staged(action)) = agent.call(purge::ID, build_deep_filter("5")).await else { panic!() };
    assert_contains(&action.input, r#""days":5"#);
    assert_contains(
        agent.call(purge::ID, build_deep_filter("many")).await.unwrap_err(),
        r#"days`: "many" is not of type "integer""#,
    );
}

#[tokio::test]
async fn a_repeated_call_is_one_action_although_its_default_is_generated() {
    let empty_order = json!({ "frames": [] });
    let model = ScriptedModel::new([Reply::call(order::ID, empty_order.clone()).and_call(order::ID, empty_order)]);
    let ai = create_builder().await.provider(model).build().await.unwrap();
    assert_eq!(ai.agent::<artist>(&create_owner()).ask("Go").await.unwrap().actions.len(), 1);
}

#[tokio::test]
async fn defaults_are_inserted_into_the_matching_items_of_lists_and_sets() {
    let ai = create_builder().await.build().await.unwrap();
    let caller = create_owner();
    let edits = json!(["Clear", { "Add": { "amount": 1 } }, { "Move": { "x": 1 } }, { "Add": { "amount": 1, "note": "a" } }, { "Move": { "x": 2 } }]);
    let input = json!({ "list": edits, "set": edits, "free": ["and", { "a": { "eq": 1 } }, { "b": { "eq": 2 } }] });
    // The iteration order of a hash set differs each time.
    for _ in 0..20 {
        let Called::Staged(action) = ai.agent::<artist>(&caller).call(apply::ID, &input).await.unwrap() else {
            panic!()
        };
        let stored_input: Value = action.input.parse().unwrap();
        let result: Value = ai.confirm(&caller, &action.id).await.unwrap().result.unwrap().parse().unwrap();
        assert_eq!(stored_input["free"], input["free"]);
        assert_eq!(stored_input["list"][2], result[0][2]);
        assert_eq!(stored_input["list"][4], result[0][4]);
        assert!(
            [2, 4].iter().all(|&index| result[1].as_array().unwrap().contains(&stored_input["set"][index])),
            "{stored_input} {result}"
        );
    }
}
