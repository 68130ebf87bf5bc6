use std::borrow::Cow;

use serde::Serialize;
use serde_json::json;

use super::{ChatDialect, JsonMode, ReasoningEcho, ReasoningField};
use crate::{
    provider::{
        ModelFile, Request,
        history::{AssistantPart, Message, concat_texts},
        protocol::{
            body::{CacheControl, FileUrl, RequestBody},
            model_family::get_openai_temperature,
            schema,
        },
    },
    types::Json,
};

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    function: FunctionDeclaration<'a>,
}

#[derive(Serialize)]
struct FunctionDeclaration<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Json,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "lowercase")]
enum WireMessage<'a> {
    System {
        content: Content<'a>,
    },
    User {
        content: Content<'a>,
    },
    Assistant {
        content: Option<Cow<'a, str>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reasoning_content: Option<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reasoning_details: Option<&'a Json>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<WireCall<'a>>,
    },
    Tool {
        tool_call_id: &'a str,
        content: Content<'a>,
    },
}

/// Some servers accept only a string, so parts are used only for files and cache breakpoints.
#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Text(&'a str),
    Parts(Vec<ContentPart<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ContentPart<'a> {
    Text {
        text: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        cache_control: Option<CacheControl>,
    },
    ImageUrl {
        image_url: ImageSource<'a>,
    },
    File {
        file: FileSource<'a>,
    },
}

#[derive(Serialize)]
struct ImageSource<'a> {
    url: FileUrl<'a>,
}

#[derive(Serialize)]
struct FileSource<'a> {
    filename: &'a str,
    file_data: FileUrl<'a>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct WireCall<'a> {
    id: &'a str,
    function: FunctionCall<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<&'a Json>,
}

#[derive(Serialize)]
struct FunctionCall<'a> {
    name: String,
    arguments: &'a str,
}

pub(in crate::provider::protocol) fn write_request(
    request: &Request<'_>,
    dialect: &ChatDialect,
    prompt_caching: bool,
    body: &mut RequestBody<'_>,
) {
    if !request.model.is_empty() {
        body.set_field("model", request.model);
    }
    body.set_field("stream", true);
    if !dialect.is_mistral {
        body.set_field("stream_options", json!({ "include_usage": true }));
    }
    body.set_optional("temperature", get_openai_temperature(request));
    let uses_max_completion_tokens = dialect.uses_max_completion_tokens != request.disabled_options.token_limit_name;
    let token_limit_name = if uses_max_completion_tokens { "max_completion_tokens" } else { "max_tokens" };
    body.set_optional(token_limit_name, request.options.max_output_tokens);
    if let Some(effort) = request.options.reasoning {
        write_reasoning(effort, &dialect.reasoning_field, body);
    }

    let (tools, output_schema) = request.select_tools_and_schema(dialect.json_mode == JsonMode::SchemaWithTools);
    let response_format = output_schema.map(|output_schema| match dialect.json_mode {
        JsonMode::Object => json!({ "type": "json_object" }),
        JsonMode::Schema | JsonMode::SchemaWithTools => {
            json!({ "type": "json_schema", "json_schema": schema::build_openai_output_schema(output_schema) })
        }
    });
    body.set_optional("response_format", response_format);
    let tools = tools.iter().map(|tool| Tool {
        function: FunctionDeclaration {
            name: &tool.wire_name,
            description: &tool.description,
            parameters: &tool.parameters,
        },
    });
    body.set_list("tools", tools);

    let mut messages = build_messages(request, dialect);
    if prompt_caching && dialect.forwards_cache_control && request.model.contains("anthropic/") {
        if let [first_message, _, ..] = &mut messages[..] {
            first_message.add_cache_breakpoint();
        }
        if let Some(last_message) = messages.last_mut() {
            last_message.add_cache_breakpoint();
        }
    }
    body.set_field("messages", messages);
}

fn write_reasoning(effort: &str, field: &ReasoningField, body: &mut RequestBody<'_>) {
    let is_enabled = effort != "none";
    match field {
        ReasoningField::Effort => body.set_field("reasoning_effort", effort),
        ReasoningField::NestedEffort => body.set_field("reasoning", json!({ "effort": effort })),
        ReasoningField::Thinking => {
            body.set_field("thinking", json!({ "type": if is_enabled { "enabled" } else { "disabled" } }));
        }
        ReasoningField::EnableThinking => body.set_field("enable_thinking", is_enabled),
    }
}

fn build_messages<'a>(request: &'a Request<'a>, dialect: &ChatDialect) -> Vec<WireMessage<'a>> {
    let mut messages = Vec::with_capacity(request.history.messages().len() + 1);
    if !request.instructions.is_empty() {
        messages.push(WireMessage::System { content: Content::Text(request.instructions) });
    }
    for message in request.history.messages() {
        match message {
            Message::User { text, files } => {
                if dialect.is_mistral && matches!(messages.last(), Some(WireMessage::Tool { .. })) {
                    messages.push(WireMessage::Assistant {
                        content: Some("…".into()),
                        reasoning_content: None,
                        reasoning_details: None,
                        tool_calls: Vec::new(),
                    });
                }
                messages.push(WireMessage::User { content: build_user_content(text, files) });
            }
            Message::Assistant { parts, .. } => {
                messages.push(build_assistant_message(parts, dialect));
                for call in parts.iter().filter_map(AssistantPart::as_call) {
                    let content = Content::Text(call.result.as_str());
                    messages.push(WireMessage::Tool { tool_call_id: call.get_wire_id(), content });
                }
            }
        }
    }
    messages
}

fn build_user_content<'a>(text: &'a str, files: &'a [ModelFile]) -> Content<'a> {
    if files.is_empty() {
        return Content::Text(text);
    }
    let mut parts: Vec<_> = files.iter().map(build_file_part).collect();
    parts.push(ContentPart::Text { text, cache_control: None });
    Content::Parts(parts)
}

fn build_file_part(file: &ModelFile) -> ContentPart<'_> {
    if file.is_image() {
        ContentPart::ImageUrl { image_url: ImageSource { url: FileUrl(file) } }
    } else {
        ContentPart::File { file: FileSource { filename: &file.name, file_data: FileUrl(file) } }
    }
}

fn build_assistant_message<'a>(parts: &'a [AssistantPart<'a>], dialect: &ChatDialect) -> WireMessage<'a> {
    let text = concat_texts(parts.iter().filter_map(AssistantPart::as_text));
    let tool_calls: Vec<_> = parts
        .iter()
        .filter_map(AssistantPart::as_call)
        .map(|call| WireCall {
            id: call.get_wire_id(),
            function: FunctionCall { name: call.get_wire_name(), arguments: call.get_arguments().as_str() },
            extra_content: call.metadata,
        })
        .collect();
    let received_reasoning = parts.iter().find_map(|part| match part {
        AssistantPart::Reasoning { text, metadata: Some(_) } => Some(text.as_ref()),
        _ => None,
    });
    let reasoning_content = match dialect.reasoning_echo {
        _ if tool_calls.is_empty() => None,
        ReasoningEcho::Never => None,
        ReasoningEcho::IfReceived => received_reasoning,
        ReasoningEcho::Always => received_reasoning.or(Some("")),
    };
    WireMessage::Assistant {
        content: (!text.is_empty()).then_some(text),
        reasoning_content,
        reasoning_details: parts.iter().find_map(AssistantPart::as_item),
        tool_calls,
    }
}

impl WireMessage<'_> {
    fn add_cache_breakpoint(&mut self) {
        let (Self::System { content } | Self::User { content } | Self::Tool { content, .. }) = self else { return };
        if let Content::Text(text) = *content {
            *content = Content::Parts(vec![ContentPart::Text { text, cache_control: None }]);
        }
        if let Content::Parts(parts) = content
            && let Some(ContentPart::Text { cache_control, .. }) = parts.last_mut()
        {
            *cache_control = Some(CacheControl {});
        }
    }
}
