//! Spans by OpenTelemetry's conventions for generative AI. Their names are not stable yet, so all are here.

use std::fmt;

use serde::Serialize;
use serde_json::{Value, json};
use tracing::{Span, field::Empty};

use crate::{
    definition::{AgentDef, ToolDef},
    provider::{ModelMessage, RawCall, Request},
    types::{Json, Part, Usage},
};

macro_rules! span {
    ($($fields:tt)*) => {
        if cfg!(feature = "telemetry") {
            tracing::info_span!($($fields)*, otel.status_code = Empty, "error.type" = Empty)
        } else {
            Span::none()
        }
    };
}

/// One span. Messages, arguments and results are recorded only if the host has enabled that.
pub(crate) struct Trace {
    span: Span,
    records_content: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Tracer {
    records_content: bool,
}

impl Tracer {
    pub(crate) fn new(records_content: bool) -> Self {
        Self { records_content }
    }

    fn wrap_span(self, span: Span) -> Trace {
        Trace { records_content: self.records_content && !span.is_disabled(), span }
    }

    pub(crate) fn start_agent_span(self, agent: &AgentDef, provider: &str) -> Trace {
        self.wrap_span(span!(
            "invoke_agent",
            otel.name = format_args!("invoke_agent {}", agent.id),
            gen_ai.operation.name = "invoke_agent",
            gen_ai.provider.name = get_provider_name(provider),
            gen_ai.agent.name = agent.id,
            gen_ai.conversation.id = Empty
        ))
    }

    pub(crate) fn start_chat_span(self, provider: &str, conversation_id: Option<&str>, request: &Request<'_>) -> Trace {
        let trace = self.wrap_span(span!(
            "chat",
            otel.name = format_args!("chat {}", request.model),
            otel.kind = "client",
            gen_ai.operation.name = "chat",
            gen_ai.provider.name = get_provider_name(provider),
            gen_ai.request.model = request.model,
            gen_ai.request.temperature = request.options.temperature,
            gen_ai.request.max_tokens = request.options.max_output_tokens.map(i64::from),
            "gen_ai.output.type" = request.output.map(|_| "json"),
            gen_ai.conversation.id = conversation_id,
            gen_ai.usage.input_tokens = Empty,
            gen_ai.usage.output_tokens = Empty,
            gen_ai.usage.cache_read.input_tokens = Empty,
            gen_ai.system_instructions = Empty,
            gen_ai.input.messages = Empty,
            gen_ai.output.messages = Empty
        ));
        trace.record_content("gen_ai.system_instructions", || json!([build_text_part(request.instructions)]));
        trace.record_content("gen_ai.input.messages", || {
            Value::from_iter(request.history.to_model_messages().iter().flat_map(convert_input_message))
        });
        trace
    }

    pub(crate) fn start_tool_span(self, tool: &ToolDef, call_id: &str, input: &impl fmt::Display) -> Trace {
        let trace = self.wrap_span(span!(
            "execute_tool",
            otel.name = format_args!("execute_tool {}", tool.id),
            gen_ai.operation.name = "execute_tool",
            gen_ai.tool.name = tool.id,
            "gen_ai.tool.type" = "function",
            gen_ai.tool.call.id = call_id,
            gen_ai.tool.call.arguments = Empty,
            gen_ai.tool.call.result = Empty
        ));
        trace.record_content("gen_ai.tool.call.arguments", || input);
        trace
    }

    /// The conventions have nothing for a call that is only previewed.
    pub(crate) fn start_proposal_span(self, tool: &ToolDef, action_id: &str) -> Trace {
        self.wrap_span(span!(
            "propose",
            otel.name = format_args!("propose {}", tool.id),
            gen_ai.tool.name = tool.id,
            gen_ai.tool.call.id = action_id
        ))
    }
}

impl Trace {
    pub(crate) fn span(&self) -> &Span {
        &self.span
    }

    pub(crate) fn record_conversation_id(&self, id: &str) {
        self.span.record("gen_ai.conversation.id", id);
    }

    /// `kind` is an enum, whose name in JSON is taken.
    pub(crate) fn record_error(&self, kind: impl Serialize) {
        self.span.record("error.type", json!(kind).as_str()).record("otel.status_code", "ERROR");
    }

    pub(crate) fn record_tool_result(&self, result: &Json) {
        self.record_content("gen_ai.tool.call.result", || result.clone().truncate(crate::limits::MAX_RESULT_BYTES));
    }

    pub(crate) fn record_response(&self, usage: Usage, parts: &[Part], calls: &[RawCall], finish_reason: &str) {
        // The OpenTelemetry layer takes an unsigned number for text.
        let to_signed = |tokens: u64| i64::try_from(tokens).unwrap_or(i64::MAX);
        self.span
            .record("gen_ai.usage.input_tokens", to_signed(usage.input_tokens))
            .record("gen_ai.usage.output_tokens", to_signed(usage.output_tokens))
            .record("gen_ai.usage.cache_read.input_tokens", usage.cached_input_tokens.map(to_signed));
        self.record_content("gen_ai.output.messages", || {
            let text_parts = parts.iter().filter_map(|part| match part {
                Part::Text(content) => Some(build_text_part(content)),
                Part::Reasoning(content) => Some(json!({ "type": "reasoning", "content": content })),
                Part::Call(_) => None,
            });
            let calls =
                calls.iter().map(|call| json!({ "type": "tool_call", "name": call.name, "arguments": call.arguments }));
            json!([{ "role": "assistant", "parts": Value::from_iter(text_parts.chain(calls)), "finish_reason": finish_reason }])
        });
    }

    fn record_content<T: fmt::Display>(&self, field: &str, value: impl FnOnce() -> T) {
        if self.records_content {
            self.span.record(field, tracing::field::display(value()));
        }
    }
}

fn build_text_part(content: &str) -> Value {
    json!({ "type": "text", "content": content })
}

fn convert_input_message(message: &ModelMessage) -> Vec<Value> {
    let build_message = |role: &str, part: Value| json!({ "role": role, "parts": [part] });
    match message {
        ModelMessage::User(content) => vec![build_message("user", build_text_part(content))],
        ModelMessage::Assistant(content) => vec![build_message("assistant", build_text_part(content))],
        ModelMessage::Tool { call, result } => vec![
            build_message(
                "assistant",
                json!({ "type": "tool_call", "id": call.id, "name": call.name, "arguments": call.input }),
            ),
            build_message("tool", json!({ "type": "tool_call_response", "id": call.id, "response": result })),
        ],
        ModelMessage::File(_) | ModelMessage::Echo(_) => Vec::new(),
    }
}

fn get_provider_name(id: &str) -> &str {
    match id {
        "azure" => "azure.ai.openai",
        "gemini" => "gcp.gemini",
        "mistral" => "mistral_ai",
        "moonshot" => "moonshot_ai",
        "xai" => "x_ai",
        other => other,
    }
}
