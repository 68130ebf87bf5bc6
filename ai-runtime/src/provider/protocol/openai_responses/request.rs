use serde::Serialize;
use serde_json::json;

use crate::{
    provider::{
        FileContent, ModelFile, Request,
        history::{AssistantPart, Message},
        protocol::{
            body::{FileUrl, RequestBody},
            model_family::get_openai_temperature,
            schema,
        },
    },
    types::Json,
};

/// The API rejects a lower `max_output_tokens`.
const MIN_OUTPUT_TOKENS: u32 = 16;

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Json,
    /// Defaults to `true` on the server, which rejects optional arguments.
    strict: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum InputItem<'a> {
    Message {
        role: &'static str,
        #[serde(flatten)]
        identity: Option<MessageIdentity<'a>>,
        content: Vec<ContentPart<'a>>,
    },
    FunctionCall {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a Json>,
        call_id: &'a str,
        name: String,
        arguments: &'a str,
    },
    FunctionCallOutput {
        call_id: &'a str,
        output: &'a str,
    },
    #[serde(untagged)]
    Reasoning(&'a Json),
}

/// Links an assistant message to the reasoning item before it.
#[derive(Serialize)]
struct MessageIdentity<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    phase: Option<&'a Json>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ContentPart<'a> {
    InputText {
        text: &'a str,
    },
    OutputText {
        text: &'a str,
        annotations: [(); 0],
    },
    InputImage {
        image_url: FileUrl<'a>,
        detail: &'static str,
    },
    InputFile {
        filename: &'a str,
        file_data: FileUrl<'a>,
    },
    #[serde(rename = "input_file")]
    LinkedFile {
        file_url: &'a str,
    },
}

pub(in crate::provider::protocol) fn write_request(request: &Request<'_>, body: &mut RequestBody<'_>) {
    body.set_field("model", request.model);
    body.set_field("stream", true);
    body.set_field("store", false);
    if !request.disabled_options.echo {
        body.set_field("include", ["reasoning.encrypted_content"]);
    }
    body.set_optional("temperature", get_openai_temperature(request));
    body.set_optional("max_output_tokens", request.options.max_output_tokens.map(|limit| limit.max(MIN_OUTPUT_TOKENS)));
    let reasoning = request.options.reasoning.map(|effort| match effort {
        "none" => json!({ "effort": effort }),
        _ => json!({ "effort": effort, "summary": "auto" }),
    });
    body.set_optional("reasoning", reasoning);

    let (tools, output_schema) = request.select_tools_and_schema(true);
    if let Some(output_schema) = output_schema {
        let mut output_format = schema::build_openai_output_schema(output_schema);
        output_format["type"] = "json_schema".into();
        body.set_field("text", json!({ "format": output_format }));
    }
    let tools = tools.iter().map(|tool| Tool {
        name: &tool.wire_name,
        description: &tool.description,
        parameters: &tool.parameters,
        strict: false,
    });
    body.set_list("tools", tools);
    if !request.instructions.is_empty() {
        body.set_field("instructions", request.instructions);
    }
    body.set_field("input", build_input(request));
}

fn build_input<'a>(request: &'a Request<'a>) -> Vec<InputItem<'a>> {
    let mut input = Vec::new();
    for message in request.history.messages() {
        match message {
            Message::User { text, files } => {
                let content = files.iter().map(build_file_part).chain([ContentPart::InputText { text }]).collect();
                input.push(InputItem::Message { role: "user", identity: None, content });
            }
            Message::Assistant { parts, .. } => {
                input.extend(parts.iter().filter_map(build_assistant_item));
                // The API rejects a reasoning item without the item that followed it.
                while let Some(InputItem::Reasoning(_)) = input.last() {
                    input.pop();
                }
                for call in parts.iter().filter_map(AssistantPart::as_call) {
                    input.push(InputItem::FunctionCallOutput {
                        call_id: call.get_wire_id(),
                        output: call.result.as_str(),
                    });
                }
            }
        }
    }
    input
}

fn build_assistant_item<'a>(part: &'a AssistantPart<'a>) -> Option<InputItem<'a>> {
    match part {
        AssistantPart::Item(reasoning) => Some(InputItem::Reasoning(reasoning)),
        AssistantPart::Reasoning { .. } => None,
        AssistantPart::Text { text, id, metadata } => {
            let has_identity = id.is_some() || metadata.is_some();
            Some(InputItem::Message {
                role: "assistant",
                identity: has_identity.then_some(MessageIdentity { id: *id, status: "completed", phase: *metadata }),
                content: vec![ContentPart::OutputText { text, annotations: [] }],
            })
        }
        AssistantPart::Call(call) => Some(InputItem::FunctionCall {
            // The item id belongs to the vendor's call id, so it is sent only with that.
            id: call.vendor_id.and(call.metadata),
            call_id: call.get_wire_id(),
            name: call.get_wire_name(),
            arguments: call.get_arguments().as_str(),
        }),
    }
}

fn build_file_part(file: &ModelFile) -> ContentPart<'_> {
    match &file.content {
        _ if file.is_image() => ContentPart::InputImage { image_url: FileUrl(file), detail: "auto" },
        FileContent::Base64(_) => ContentPart::InputFile { filename: &file.name, file_data: FileUrl(file) },
        FileContent::Url(file_url) => ContentPart::LinkedFile { file_url },
    }
}
