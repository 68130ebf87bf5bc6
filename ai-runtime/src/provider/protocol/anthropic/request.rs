use std::ops::Not;

use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    provider::{
        FileContent, ModelFile, Request,
        history::{AssistantPart, Message},
        protocol::{
            body::{CacheControl, RequestBody},
            model_family::{get_thinking_budget, parse_model_version},
            schema,
        },
    },
    types::Json,
};

const MIN_THINKING_BUDGET: u32 = 1024;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    User,
    Assistant,
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a Json,
}

#[derive(Serialize)]
struct WireMessage<'a> {
    role: Role,
    content: Vec<ContentBlock<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ContentBlock<'a> {
    Text {
        text: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        cache_control: Option<CacheControl>,
    },
    Image {
        source: FileSource<'a>,
    },
    Document {
        source: FileSource<'a>,
    },
    Thinking {
        thinking: &'a str,
        signature: &'a Json,
    },
    RedactedThinking {
        data: &'a Json,
    },
    ToolUse {
        id: &'a str,
        name: String,
        input: &'a Json,
    },
    ToolResult {
        tool_use_id: &'a str,
        content: &'a str,
        #[serde(skip_serializing_if = "Not::not")]
        is_error: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        cache_control: Option<CacheControl>,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum FileSource<'a> {
    Base64 { media_type: &'a str, data: &'a str },
    Url { url: &'a str },
}

pub(in crate::provider::protocol) fn write_request(
    request: &Request<'_>,
    prompt_caching: bool,
    body: &mut RequestBody<'_>,
) {
    let options = request.options;
    // Another vendor's model behind this protocol has version 0.0, and is treated like Anthropic's oldest.
    let version = parse_model_version(request.model, "claude-").unwrap_or_default();
    let has_adaptive_thinking = version >= (4, 6);
    let max_tokens = options.max_output_tokens.unwrap_or(if version >= (3, 7) { 32_000 } else { 8192 });
    let thinking =
        options.reasoning.and_then(|effort| build_thinking_config(effort, has_adaptive_thinking, max_tokens));
    let is_thinking = thinking.is_some() && options.reasoning != Some("none");

    body.set_field("model", request.model);
    body.set_field("stream", true);
    body.set_field("max_tokens", max_tokens);
    if version < (4, 7) && !is_thinking {
        body.set_optional("temperature", options.temperature.map(|temperature| temperature.min(1.0)));
    }
    body.set_optional("thinking", thinking);

    let (tools, output_schema) = request.select_tools_and_schema(true);
    let output_format = output_schema
        .and_then(schema::build_anthropic_output_schema)
        .map(|output_schema| json!({ "type": "json_schema", "schema": output_schema }));
    let effort = match options.reasoning {
        _ if !has_adaptive_thinking => None,
        Some("none") => None,
        Some("minimal") => Some("low"),
        effort => effort,
    };
    body.set_object("output_config", [("effort", Value::from(effort)), ("format", Value::from(output_format))]);
    let tools = tools.iter().map(|tool| Tool {
        name: &tool.wire_name,
        description: &tool.description,
        input_schema: &tool.parameters,
    });
    body.set_list("tools", tools);

    // The system prompt's breakpoint also covers the tools, and all conversations share it.
    let cache_control = prompt_caching.then_some(CacheControl {});
    body.set_list("system", build_text_block(request.instructions, cache_control));
    let mut messages = build_messages(request);
    if prompt_caching {
        add_cache_breakpoints(&mut messages);
    }
    body.set_field("messages", messages);
}

fn build_thinking_config(effort: &str, is_adaptive: bool, max_tokens: u32) -> Option<Value> {
    if effort == "none" {
        return Some(json!({ "type": "disabled" }));
    }
    if is_adaptive {
        return Some(json!({ "type": "adaptive", "display": "summarized" }));
    }
    // The budget counts towards `max_tokens`, and must leave tokens for the answer.
    if max_tokens <= MIN_THINKING_BUDGET {
        return None;
    }
    let budget_tokens = get_thinking_budget(effort).min(max_tokens / 2).max(MIN_THINKING_BUDGET);
    Some(json!({ "type": "enabled", "budget_tokens": budget_tokens }))
}

/// Marks the last two user messages. The earlier one is where the previous request ended. Without its breakpoint, a
/// step with many calls would move it out of the cache's lookback window.
fn add_cache_breakpoints(messages: &mut [WireMessage<'_>]) {
    for message in messages.iter_mut().rev().filter(|message| message.role == Role::User).take(2) {
        if let Some(ContentBlock::Text { cache_control, .. } | ContentBlock::ToolResult { cache_control, .. }) =
            message.content.last_mut()
        {
            *cache_control = Some(CacheControl {});
        }
    }
}

fn build_messages<'a>(request: &'a Request<'a>) -> Vec<WireMessage<'a>> {
    let mut messages = Vec::new();
    for message in request.history.messages() {
        match message {
            Message::User { text, files } => {
                let blocks = files.iter().map(build_file_block).chain(build_text_block(text, None));
                append_blocks(&mut messages, Role::User, blocks.collect());
            }
            Message::Assistant { parts, .. } => {
                let mut blocks: Vec<_> = parts.iter().filter_map(build_assistant_block).collect();
                // Anthropic rejects a message that ends with a thinking block.
                while let Some(ContentBlock::Thinking { .. } | ContentBlock::RedactedThinking { .. }) = blocks.last() {
                    blocks.pop();
                }
                append_blocks(&mut messages, Role::Assistant, blocks);
                let results = parts.iter().filter_map(AssistantPart::as_call).map(|call| ContentBlock::ToolResult {
                    tool_use_id: call.get_wire_id(),
                    content: call.result.as_str(),
                    is_error: call.is_error,
                    cache_control: None,
                });
                append_blocks(&mut messages, Role::User, results.collect());
            }
        }
    }
    messages
}

/// Consecutive blocks of one role form one message.
fn append_blocks<'a>(messages: &mut Vec<WireMessage<'a>>, role: Role, blocks: Vec<ContentBlock<'a>>) {
    match messages.last_mut() {
        Some(last_message) if last_message.role == role => last_message.content.extend(blocks),
        _ if blocks.is_empty() => {}
        _ => messages.push(WireMessage { role, content: blocks }),
    }
}

fn build_assistant_block<'a>(part: &'a AssistantPart<'a>) -> Option<ContentBlock<'a>> {
    match part {
        AssistantPart::Text { text, .. } => build_text_block(text, None),
        AssistantPart::Reasoning { text, metadata } => {
            metadata.map(|signature| ContentBlock::Thinking { thinking: text, signature })
        }
        AssistantPart::Item(data) => Some(ContentBlock::RedactedThinking { data }),
        AssistantPart::Call(call) => Some(ContentBlock::ToolUse {
            id: call.get_wire_id(),
            name: call.get_wire_name(),
            input: call.get_arguments(),
        }),
    }
}

/// `None` for blank `text`, which Anthropic rejects.
fn build_text_block(text: &str, cache_control: Option<CacheControl>) -> Option<ContentBlock<'_>> {
    (!text.trim().is_empty()).then_some(ContentBlock::Text { text, cache_control })
}

fn build_file_block(file: &ModelFile) -> ContentBlock<'_> {
    let source = match &file.content {
        FileContent::Base64(data) => FileSource::Base64 { media_type: file.media_type, data },
        FileContent::Url(url) => FileSource::Url { url },
    };
    if file.is_image() { ContentBlock::Image { source } } else { ContentBlock::Document { source } }
}
