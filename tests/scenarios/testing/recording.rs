//! Recording a provider, and replaying it.

use std::{panic::AssertUnwindSafe, path::Path};

use ai_runtime::{
    Provider,
    prelude::*,
    testing::{self, ModelMessage, Recording, Reply, ScriptedModel},
};

use crate::support::{
    assert_contains, create_owner,
    mock_provider::{MockProvider, format_finish, format_text_delta, format_tool_call},
};

/// Tell the tide.
#[ai_tool(read, module = "sea")]
fn get_tide(metres: &u8) -> Value {
    json!({ "metres": metres, "nonce": fastrand::u64(..) })
}

/// Measure a chart.
#[ai_tool(read, module = "sea")]
async fn measure_chart(files: &Attachments, id: String) -> ToolResult<usize> {
    Ok(files.read(&id).await?.len())
}

/// Pilots.
#[ai_agent(module = "sea", tools = [get_tide, measure_chart], accepts = [file])]
fn pilot() -> &'static str {
    "You pilot."
}

#[derive(Debug)]
struct PanicMessage(String);

/// Returns the answer's text, or the panic of `Recording::finish`.
async fn run_with_recording(
    file: &Path,
    is_recording: bool,
    provider: Provider,
    metres: u8,
) -> Result<String, PanicMessage> {
    let recording = Recording::new(file).record(is_recording).ignore_field("nonce");
    let ai =
        testing::builder().module("sea").provide(metres).provider(recording.provider(provider)).build().await.unwrap();
    let answer = ai.agent::<pilot>(&create_owner()).attach("chart.txt", "rocks").ask("Tide?").await;
    std::panic::catch_unwind(AssertUnwindSafe(|| recording.finish()))
        .map_err(|panic| PanicMessage(*panic.downcast::<String>().unwrap()))?;
    Ok(answer.unwrap().text)
}

#[tokio::test]
async fn a_recording_has_no_key_replays_without_a_provider_and_reports_a_diff() {
    let directory = tempfile::tempdir().unwrap();
    let mock = MockProvider::start().await;
    let file = directory.path().join("new/tide.json");
    let create_real_provider =
        || Provider::compatible(&mock.url, "m").api_key("sk-secret").header("x-gateway", "secret");
    mock.enqueue_response("data: {\"error\": {\"code\": 503}}\n\n".to_owned());
    mock.enqueue_response(format_tool_call("sea__get_tide", "{}") + &format_finish("tool_calls"));
    mock.enqueue_response(format_text_delta("Three ") + &format_text_delta("metres") + &format_finish("stop"));
    assert_eq!(run_with_recording(&file, true, create_real_provider(), 3).await.unwrap(), "Three metres");
    let saved_recording = std::fs::read_to_string(&file).unwrap();
    assert!(!saved_recording.contains("secret"), "{saved_recording}");
    assert!(!saved_recording.contains(&mock.url), "{saved_recording}");

    assert_eq!(run_with_recording(&file, false, Provider::new("compatible"), 3).await.unwrap(), "Three metres");
    let diff = run_with_recording(&file, false, Provider::new("compatible"), 4).await.unwrap_err().0;
    assert_contains(diff.replace("  ", ""), "-\"metres\": 3\n+\"metres\": 4\n");

    mock.enqueue_response("data: {\"error\": {\"code\": 401}}\n\n".to_owned());
    assert_contains(
        run_with_recording(&file, true, create_real_provider(), 3).await.unwrap_err().0,
        "nothing is recorded",
    );
    assert_eq!(std::fs::read_to_string(&file).unwrap(), saved_recording);

    drop(Recording::new(&file).record(true).provider(create_real_provider()));
    assert_eq!(std::fs::read_to_string(&file).unwrap(), saved_recording);

    let unused_recording = Recording::new(&file).record(false);
    drop(unused_recording.provider(create_real_provider()));
    assert_contains(
        std::panic::catch_unwind(AssertUnwindSafe(|| unused_recording.finish()))
            .unwrap_err()
            .downcast::<String>()
            .unwrap(),
        "never made",
    );
}

#[tokio::test]
async fn a_replayed_call_uses_the_attachment_id_of_the_current_run() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let model = ScriptedModel::from_fn(|request| match request.messages.last().unwrap() {
        ModelMessage::User(text) => {
            Reply::call(measure_chart::ID, json!({ "id": text[text.find("att_").unwrap()..][..36] }))
        }
        ModelMessage::Tool { result, .. } => Reply::text(result.as_str()),
        other => panic!("{other:?}"),
    });
    assert_eq!(run_with_recording(file.path(), true, model.into(), 0).await.unwrap(), "5");
    assert_eq!(run_with_recording(file.path(), false, ScriptedModel::new([]).into(), 0).await.unwrap(), "5");
}
