//! The spans of a run, as an OpenTelemetry exporter receives them.

use std::sync::{Arc, Mutex, OnceLock};

use ai_runtime::{
    prelude::*,
    testing::{self, Reply, ScriptedModel},
};
use opentelemetry::trace::{SpanKind, Status, TracerProvider};
use opentelemetry_sdk::{
    error::OTelSdkResult,
    trace::{SdkTracerProvider, SpanData, SpanExporter},
};
use tracing::{Dispatch, Instrument};
use tracing_subscriber::layer::SubscriberExt;

use crate::support::{assert_contains, wait_until};

/// Weigh.
#[ai_tool(read, module = "scale")]
async fn weigh(item: String) -> ToolResult<String> {
    if item.is_empty() { Err(ToolError::new("private complaint")) } else { Ok("private weight".to_owned()) }
}

/// Tare.
#[ai_tool(mutation, module = "scale")]
async fn tare() {}

/// Weighs.
#[ai_agent(module = "scale", tools = [weigh, tare], mutations = auto, code_mode)]
fn grocer() -> &'static str {
    "private prompt"
}

#[derive(Debug, Clone, Default)]
struct Exporter(Arc<Mutex<Vec<SpanData>>>);

impl SpanExporter for Exporter {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        self.0.lock().unwrap().extend(batch);
        Ok(())
    }
}

async fn record_spans(has_content: bool) -> Vec<SpanData> {
    // With a single subscriber, `tracing` lets another test's thread cache a span's callsite as disabled.
    static SECOND_DISPATCHER: OnceLock<Dispatch> = OnceLock::new();
    SECOND_DISPATCHER.get_or_init(|| Dispatch::new(tracing_subscriber::registry()));
    let exporter = Exporter::default();
    let provider = SdkTracerProvider::builder().with_simple_exporter(exporter.clone()).build();
    let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("test"));
    let _subscriber_guard = tracing::subscriber::set_default(tracing_subscriber::registry().with(layer));

    let code = "await tools.scale.weigh({ item: '' }).catch(() => {}); return await tools.scale.weigh({ item: 'private pear' })";
    let replies = [
        Reply::call("code.run_javascript", json!({ "code": code })).and_call(tare::ID, json!({})),
        Reply::text("private answer").then_fail("Down"),
    ];
    let builder = testing::builder()
        .module("scale")
        .auto_approve_writes(true)
        .trace_content(has_content)
        .tool_timeout(std::time::Duration::from_secs(90));
    let ai = builder.provider(ScriptedModel::new(replies)).build().await.unwrap();
    let agent = ai.agent::<grocer>(&Caller::new("acme", 1).grant(["ai.code"]));
    agent.ask("private question").instrument(tracing::info_span!("request")).await.unwrap_err();
    wait_until("the spans end", async || exporter.0.lock().unwrap().iter().any(|span| span.name == "request")).await;
    exporter.0.lock().unwrap().clone()
}

fn render_tree(spans: &[SpanData], span: &SpanData, depth: usize) -> String {
    let mut children: Vec<_> =
        spans.iter().filter(|other| other.parent_span_id == span.span_context.span_id()).collect();
    children.sort_by_key(|child| child.start_time);
    let failure = get_attribute(span, "error.type").map(|kind| format!(" ! {kind}")).unwrap_or_default();
    assert_eq!(matches!(span.status, Status::Error { .. }), !failure.is_empty(), "{}", span.name);
    format!("{}{}{failure}\n", "  ".repeat(depth), span.name)
        + &String::from_iter(children.iter().map(|child| render_tree(spans, child, depth + 1)))
}

fn get_attribute<'a>(span: &'a SpanData, key: &str) -> Option<&'a opentelemetry::Value> {
    span.attributes.iter().find(|attribute| attribute.key.as_str() == key).map(|attribute| &attribute.value)
}

#[tokio::test]
async fn a_run_is_one_span_tree_without_content() {
    let spans = record_spans(false).await;
    let find_span = |name: &str| spans.iter().find(|span| span.name == name).unwrap();
    let expected = "request
  invoke_agent scale.grocer ! provider_error
    chat scripted
    execute_tool code.run_javascript
      execute_tool scale.weigh ! tool_error
      execute_tool scale.weigh
    propose scale.tare
    execute_tool scale.tare
    chat scripted ! other
";
    assert_eq!(render_tree(&spans, find_span("request"), 0), expected);
    let agent = find_span("invoke_agent scale.grocer");
    let chat_span = find_span("chat scripted");
    assert_eq!(chat_span.span_kind, SpanKind::Client);
    for (key, value) in [("operation.name", "chat"), ("provider.name", "scripted"), ("request.model", "scripted")] {
        assert_eq!(get_attribute(chat_span, &format!("gen_ai.{key}")), Some(&value.into()));
    }
    assert!(matches!(get_attribute(chat_span, "gen_ai.usage.input_tokens"), Some(opentelemetry::Value::I64(1..))));
    assert_eq!(
        get_attribute(chat_span, "gen_ai.conversation.id").unwrap(),
        get_attribute(agent, "gen_ai.conversation.id").unwrap()
    );
    assert_contains(get_attribute(find_span("execute_tool scale.tare"), "gen_ai.tool.call.id").unwrap(), "act_");
    assert!(!format!("{spans:?}").contains("private"));
}

#[tokio::test]
async fn content_is_recorded_when_enabled() {
    let spans = record_spans(true).await;
    for (key, content) in [
        ("system_instructions", "private prompt"),
        ("input.messages", r#"{"parts":[{"content":"private question","type":"text"}],"role":"user"}"#),
        ("output.messages", "private answer"),
        ("tool.call.arguments", "private pear"),
        ("tool.call.result", "private weight"),
    ] {
        assert_contains(
            String::from_iter(
                spans.iter().filter_map(|span| Some(get_attribute(span, &format!("gen_ai.{key}"))?.to_string())),
            ),
            content,
        );
    }
}
