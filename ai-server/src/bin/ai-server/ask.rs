//! The `ask` command. The answer goes to standard output, and the tool calls to standard error.

use std::{
    io::{self, Write},
    time::Duration,
};

use ai_runtime::{AgentEvent, Events, Json, StopReason, Usage};
use ai_server::{SignIn, postgres::assistant};
use axum::{
    Router,
    http::{HeaderMap, header},
};
use serde::Serialize;
use serde_json::Value;

use crate::{
    Result,
    app::{App, create_operator_caller, generate_token},
    listen_for_shutdown_signal,
    options::{AskOptions, Options},
};

const MAX_LOG_CHARACTERS: usize = 2000;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    answer: String,
    tool_calls: Vec<ToolCallRecord>,
    usage: Usage,
    #[serde(skip_serializing_if = "Option::is_none")]
    stop_reason: Option<StopReason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ToolCallRecord {
    id: String,
    name: String,
    input: Json,
    result: Option<Json>,
    is_error: bool,
}

pub(crate) async fn run(options: &Options, ask_options: &AskOptions) -> Result<()> {
    let mut report = Report::default();
    let result = answer_question(options, ask_options, &mut report).await;
    if ask_options.json {
        report.error = result.as_ref().err().map(ToString::to_string);
        writeln!(io::stdout(), "{}", serde_json::to_string(&report)?)?;
    }
    result
}

async fn answer_question(options: &Options, ask_options: &AskOptions, report: &mut Report) -> Result<()> {
    let app = App::new(options).await?;
    app.inspector.check().await?;
    // The tools call the routes, so the guard and the audit log apply. The token never leaves this process.
    let token = generate_token()?;
    let router = app.build_router(SignIn::new().token(&token, create_operator_caller()), Router::new());
    let credentials = HeaderMap::from_iter([(header::AUTHORIZATION, format!("Bearer {token}").parse()?)]);
    let caller = app.ai.with_credentials(create_operator_caller(), router, credentials);

    let shutdown_signal = listen_for_shutdown_signal();
    let events = app.ai.agent::<assistant>(&caller).stream(ask_options.question.join(" ")).await?;
    let result = tokio::select! {
        result = report.consume_events(events, !ask_options.json) => result,
        () = shutdown_signal => Err("stopped".into()),
    };
    app.ai.shutdown(Duration::from_secs(2)).await;
    app.inspector.close().await;
    result
}

impl Report {
    async fn consume_events(&mut self, mut events: Events, prints_progress: bool) -> Result<()> {
        let (mut answer_writer, mut log_writer): (Box<dyn Write>, Box<dyn Write>) = if prints_progress {
            (Box::new(io::stdout()), Box::new(io::stderr()))
        } else {
            (Box::new(io::sink()), Box::new(io::sink()))
        };
        let (mut error_message, mut is_line_open) = (None, false);
        while let Some(event) = events.next().await {
            let is_text = matches!(event, AgentEvent::TextDelta { .. } | AgentEvent::ReasoningDelta { .. });
            if !is_text && std::mem::take(&mut is_line_open) {
                self.answer.push('\n');
                writeln!(answer_writer)?;
            }
            match event {
                AgentEvent::TextDelta { text } => {
                    write!(answer_writer, "{}", replace_control_characters(&text))?;
                    answer_writer.flush()?;
                    is_line_open = !text.ends_with('\n');
                    self.answer.push_str(&text);
                }
                AgentEvent::ToolCall { call } => {
                    writeln!(
                        log_writer,
                        "→ {} {}",
                        format_for_log(call.name.trim_start_matches("postgres.")),
                        format_for_log(call.input.as_str())
                    )?;
                    self.tool_calls.push(ToolCallRecord {
                        id: call.id,
                        name: call.name,
                        input: call.input,
                        result: None,
                        is_error: false,
                    });
                }
                AgentEvent::ToolResult { call_id, result, is_error, .. } => {
                    writeln!(
                        log_writer,
                        "  {}",
                        format_for_log(&summarize_result(&result.parse().unwrap_or_default()))
                    )?;
                    if let Some(record) = self.tool_calls.iter_mut().find(|record| record.id == call_id) {
                        (record.result, record.is_error) = (Some(result), is_error);
                    }
                }
                AgentEvent::Usage { usage } => self.usage += usage,
                AgentEvent::Error { message, .. } => error_message = Some(replace_control_characters(&message)),
                AgentEvent::Done { stop_reason } => self.stop_reason = Some(stop_reason),
                _ => {}
            }
        }
        self.answer.truncate(self.answer.trim_end().len());
        match self.stop_reason {
            Some(StopReason::EndTurn) => Ok(()),
            reason => Err(error_message
                .unwrap_or_else(|| format!("the answer is incomplete: {}", serde_json::json!(reason)))
                .into()),
        }
    }
}

fn summarize_result(result: &Value) -> String {
    let notes = result["notes"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let outcome = match (result["error"].as_str(), result.get("rowCount"), result.get("total")) {
        (Some(error), ..) => format!("failed: {error}"),
        (_, Some(row_count), _) => format!("rows: {row_count}"),
        (_, _, Some(total)) => format!("found: {total}"),
        _ => "done".to_owned(),
    };
    notes.fold(outcome, |line, note| line + ". " + note.trim_end_matches('.'))
}

fn format_for_log(text: &str) -> String {
    replace_control_characters(&text.chars().take(MAX_LOG_CHARACTERS).collect::<String>())
}

/// Prevents text from the model or the database from injecting terminal escape sequences.
fn replace_control_characters(text: &str) -> String {
    text.replace(|character: char| character.is_control() && character != '\n' && character != '\t', "\u{fffd}")
}
