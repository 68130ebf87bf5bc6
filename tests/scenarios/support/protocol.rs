//! Mock responses in each of the four provider protocols.

use ai_runtime::Provider;
use serde_json::{Value, json};

use super::mock_provider::{DONE, MockProvider, format_event};

pub(crate) const API_KEY: &str = "key-0123456789abcdefWXYZ";
pub(crate) const THOUGHT: &str = "Let me think.";
pub(crate) const SIGNATURE: &str = "c2lnbmVk";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Protocol {
    Chat,
    Responses,
    Anthropic,
    Gemini,
}

impl Protocol {
    pub(crate) const ALL: [Self; 4] = [Self::Chat, Self::Responses, Self::Anthropic, Self::Gemini];

    pub(crate) fn vendor(self) -> &'static str {
        match self {
            Self::Chat => "compatible",
            Self::Responses => "openai",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
        }
    }

    pub(crate) fn directory_name(self) -> &'static str {
        match self {
            Self::Chat => "openai-chat",
            Self::Responses => "openai-responses",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
        }
    }

    pub(crate) fn create_provider(self, mock: &MockProvider) -> Provider {
        Provider::new(self.vendor()).base_url(format!("{}/v1", mock.url)).model("mock").api_key(API_KEY)
    }

    /// Returns the messages in a request's `body`.
    pub(crate) fn get_history(self, body: &Value) -> &[Value] {
        let field = match self {
            Self::Chat | Self::Anthropic => "messages",
            Self::Responses => "input",
            Self::Gemini => "contents",
        };
        body[field].as_array().unwrap()
    }

    /// Formats a complete reply with 100 input and 10 output tokens: signed reasoning, then `text`, then `calls`.
    pub(crate) fn format_reply(self, text: &str, calls: &[(&str, Value)]) -> String {
        match self {
            Self::Chat => format_chat_reply(text, calls),
            Self::Responses => format_responses_reply(text, calls),
            Self::Anthropic => format_anthropic_reply(text, calls),
            Self::Gemini => format_gemini_reply(text, calls),
        }
    }
}

fn format_chat_reply(text: &str, calls: &[(&str, Value)]) -> String {
    let mut tool_calls = Vec::new();
    for (index, (name, input)) in calls.iter().enumerate() {
        let function = json!({ "name": name, "arguments": input.to_string() });
        tool_calls.push(json!({ "index": index, "id": format!("call_{index}"), "function": function }));
    }
    let details = json!([{ "type": "reasoning.text", "index": 0, "text": THOUGHT, "signature": SIGNATURE }]);
    let delta = json!({
        "reasoning_content": THOUGHT, "reasoning_details": details, "content": text, "tool_calls": tool_calls,
    });
    let usage = json!({ "prompt_tokens": 100, "completion_tokens": 10 });
    format_event(json!({ "choices": [{ "delta": delta, "finish_reason": "stop" }], "usage": usage })) + DONE
}

fn format_responses_reply(text: &str, calls: &[(&str, Value)]) -> String {
    let summary = json!([{ "type": "summary_text", "text": THOUGHT }]);
    let content = json!([{ "type": "output_text", "text": text }]);
    let mut items = vec![
        json!({ "type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": SIGNATURE }),
        json!({ "type": "message", "id": "msg_1", "phase": "commentary", "content": content }),
    ];
    for (index, (name, input)) in calls.iter().enumerate() {
        items.push(json!({
            "type": "function_call", "id": format!("fc_{index}"), "call_id": format!("call_{index}"),
            "name": name, "arguments": input.to_string(),
        }));
    }
    let mut body = String::new();
    for (index, item) in items.iter().enumerate() {
        body += &format_event(json!({ "type": "response.output_item.done", "output_index": index, "item": item }));
    }
    let usage = json!({ "input_tokens": 100, "output_tokens": 10 });
    body + &format_event(json!({ "type": "response.completed", "response": { "usage": usage } }))
}

fn format_anthropic_reply(text: &str, calls: &[(&str, Value)]) -> String {
    let mut blocks = vec![
        json!({ "type": "thinking", "thinking": THOUGHT, "signature": SIGNATURE }),
        json!({ "type": "text", "text": text }),
    ];
    for (index, (name, input)) in calls.iter().enumerate() {
        blocks.push(json!({ "type": "tool_use", "id": format!("call_{index}"), "name": name, "input": input }));
    }
    let mut body = String::new();
    for (index, block) in blocks.iter().enumerate() {
        body += &format_event(json!({ "type": "content_block_start", "index": index, "content_block": block }));
    }
    let usage = json!({ "input_tokens": 40, "cache_read_input_tokens": 60, "output_tokens": 10 });
    body += &format_event(json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" }, "usage": usage }));
    body + &format_event(json!({ "type": "message_stop" }))
}

fn format_gemini_reply(text: &str, calls: &[(&str, Value)]) -> String {
    let mut parts = vec![json!({ "text": THOUGHT, "thought": true }), json!({ "text": text })];
    for (name, input) in calls {
        parts.push(json!({ "functionCall": { "name": name, "args": input } }));
    }
    // Gemini signs the first call, or the text if there is no call.
    let signed_index = if calls.is_empty() { 1 } else { 2 };
    parts[signed_index]["thoughtSignature"] = json!(SIGNATURE);
    let candidate = json!({ "content": { "parts": parts }, "finishReason": "STOP" });
    let usage = json!({ "promptTokenCount": 100, "candidatesTokenCount": 6, "thoughtsTokenCount": 4 });
    format_event(json!({ "candidates": [candidate], "usageMetadata": usage }))
}

/// Builds an error response in OpenAI's format.
pub(crate) fn build_error_response(status: u16, message: &str) -> (axum::http::StatusCode, String) {
    (status.try_into().unwrap(), json!({ "error": { "message": message } }).to_string())
}
