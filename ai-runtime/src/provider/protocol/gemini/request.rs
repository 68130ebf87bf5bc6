use std::{ops::Not, sync::LazyLock};

use reqwest::Url;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    definition::ToolDef,
    provider::{
        FileContent, ModelFile, Request,
        history::{AssistantPart, Message, ToolCallWithResult},
        protocol::{
            body::RequestBody,
            model_family::{get_thinking_budget, parse_model_version},
            schema,
        },
    },
    types::Json,
};

/// The signature for a call that another model made.
static PLACEHOLDER_SIGNATURE: LazyLock<Json> =
    LazyLock::new(|| Json::serialize_infallible("skip_thought_signature_validator"));

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ToolSet<'a> {
    function_declarations: Vec<FunctionDeclaration<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct FunctionDeclaration<'a> {
    name: &'a str,
    description: &'a str,
    parameters_json_schema: &'a Json,
}

#[derive(Serialize)]
struct Content<'a> {
    role: &'static str,
    parts: Vec<Part<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Part<'a> {
    #[serde(flatten)]
    data: PartData<'a>,
    #[serde(skip_serializing_if = "Not::not")]
    thought: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    thought_signature: Option<&'a Json>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum PartData<'a> {
    Text(&'a str),
    InlineData {
        mime_type: &'a str,
        data: &'a str,
    },
    FileData {
        mime_type: &'a str,
        file_uri: &'a str,
    },
    FunctionCall {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        name: String,
        args: &'a Json,
    },
    FunctionResponse {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        name: String,
        response: ToolResult<'a>,
    },
}

#[derive(Serialize)]
#[serde(untagged)]
enum ToolResult<'a> {
    Object(&'a Json),
    Wrapped { output: &'a Json },
    Quoted { output: &'a str },
}

impl<'a> From<PartData<'a>> for Part<'a> {
    fn from(data: PartData<'a>) -> Self {
        Self { data, thought: false, thought_signature: None }
    }
}

pub(in crate::provider::protocol) fn write_request(request: &Request<'_>, url: &mut Url, body: &mut RequestBody<'_>) {
    let model = request.model.trim_prefix("models/");
    if let Ok(mut path) = url.path_segments_mut() {
        path.push(&format!("{model}:streamGenerateContent"));
    }
    url.query_pairs_mut().append_pair("alt", "sse");

    let is_before_gemini_3 = parse_model_version(model, "gemini-").is_some_and(|(major, _)| major < 3);
    let thinking = request.options.reasoning.map(|effort| build_thinking_config(effort, is_before_gemini_3));
    let (tools, output_schema) = request.select_tools_and_schema(!is_before_gemini_3);
    if !tools.is_empty() {
        let function_declarations = tools.iter().map(|tool| build_declaration(tool)).collect();
        body.set_field("tools", [ToolSet { function_declarations }]);
    }
    let generation_config = [
        ("temperature", Value::from(request.options.temperature)),
        ("maxOutputTokens", Value::from(request.options.max_output_tokens)),
        ("thinkingConfig", Value::from(thinking)),
        ("responseMimeType", Value::from(output_schema.is_some().then_some("application/json"))),
        ("responseJsonSchema", Value::from(output_schema.map(schema::build_gemini_schema))),
    ];
    body.set_object("generationConfig", generation_config);
    if !request.instructions.is_empty() {
        let parts = vec![PartData::Text(request.instructions).into()];
        body.set_field("systemInstruction", Content { role: "user", parts });
    }
    body.set_field("contents", build_contents(request));
}

fn build_thinking_config(effort: &str, is_before_gemini_3: bool) -> Value {
    if is_before_gemini_3 {
        json!({ "thinkingBudget": get_thinking_budget(effort), "includeThoughts": effort != "none" })
    } else if effort == "none" {
        // Since Gemini 3, thinking cannot be disabled.
        json!({ "thinkingLevel": "MINIMAL" })
    } else {
        json!({ "thinkingLevel": effort.to_ascii_uppercase(), "includeThoughts": true })
    }
}

fn build_declaration(tool: &ToolDef) -> FunctionDeclaration<'_> {
    let parameters_json_schema = tool.narrowed_parameters.get_or_init(|| {
        let parameters = tool.parameters.parse().unwrap_or_default();
        Json::serialize_infallible(&schema::build_gemini_schema(parameters))
    });
    FunctionDeclaration { name: &tool.wire_name, description: &tool.description, parameters_json_schema }
}

fn build_contents<'a>(request: &'a Request<'a>) -> Vec<Content<'a>> {
    let mut contents = Vec::new();
    for message in request.history.messages() {
        match message {
            Message::User { text, files } => {
                let parts = files.iter().map(build_file_data).chain([PartData::Text(text)]).map(Part::from).collect();
                contents.push(Content { role: "user", parts });
            }
            Message::Assistant { parts, has_echo } => {
                let mut model_parts: Vec<_> = parts.iter().filter_map(build_model_part).collect();
                if !has_echo
                    && let Some(first_call) =
                        model_parts.iter_mut().find(|part| matches!(part.data, PartData::FunctionCall { .. }))
                {
                    first_call.thought_signature = Some(&PLACEHOLDER_SIGNATURE);
                }
                contents.push(Content { role: "model", parts: model_parts });
                let results: Vec<_> = parts.iter().filter_map(AssistantPart::as_call).map(build_result_part).collect();
                if !results.is_empty() {
                    contents.push(Content { role: "user", parts: results });
                }
            }
        }
    }
    contents
}

fn build_model_part<'a>(part: &'a AssistantPart<'a>) -> Option<Part<'a>> {
    match part {
        AssistantPart::Text { text, metadata, .. } => {
            Some(Part { data: PartData::Text(text), thought: false, thought_signature: *metadata })
        }
        AssistantPart::Reasoning { text, metadata } => {
            Some(Part { data: PartData::Text(text), thought: true, thought_signature: *metadata })
        }
        AssistantPart::Call(call) => {
            let data =
                PartData::FunctionCall { id: call.vendor_id, name: call.get_wire_name(), args: call.get_arguments() };
            Some(Part { data, thought: false, thought_signature: call.metadata })
        }
        AssistantPart::Item(_) => None,
    }
}

fn build_result_part<'a>(call: &'a ToolCallWithResult<'a>) -> Part<'a> {
    let response = match call.result.as_str() {
        // Gemini reads `$ref` as a reference to a file, and rejects the request.
        json if json.contains(r#""$ref""#) => ToolResult::Quoted { output: json },
        json if json.starts_with('{') => ToolResult::Object(&call.result),
        _ => ToolResult::Wrapped { output: &call.result },
    };
    PartData::FunctionResponse { id: call.vendor_id, name: call.get_wire_name(), response }.into()
}

fn build_file_data(file: &ModelFile) -> PartData<'_> {
    match &file.content {
        FileContent::Base64(data) => PartData::InlineData { mime_type: file.media_type, data },
        FileContent::Url(file_uri) => PartData::FileData { mime_type: file.media_type, file_uri },
    }
}
