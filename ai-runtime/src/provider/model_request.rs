//! The owned form of a request, which an [`Adapter`](super::Adapter) receives.

use super::{
    DisabledOptions, ModelFile, Request,
    history::{AssistantPart, Message},
};
use crate::{
    definition::ToolDef,
    types::{Json, ToolCall},
};

/// The input of one step.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ModelRequest {
    /// The model's name.
    pub model: String,
    /// The system prompt.
    pub instructions: String,
    /// The tools that the policy allows.
    pub tools: Vec<OfferedTool>,
    /// The conversation as a flat list, oldest first.
    pub messages: Vec<ModelMessage>,
    /// The same conversation grouped into steps, with their reasoning and each result's `is_error`.
    pub history: Vec<HistoryEntry>,
    /// In object mode, the JSON Schema of the answer. The instructions also contain it.
    pub output: Option<Json>,
    /// Whether the model has finished calling tools. If the API accepts only one of `tools` and `output`, send `output`
    /// when this is set or `tools` is empty, and `tools` otherwise.
    pub output_overrides_tools: bool,
    /// The agent's `temperature`.
    pub temperature: Option<f64>,
    /// The agent's `max_output_tokens`.
    pub max_output_tokens: Option<u32>,
    /// The agent's `reasoning`.
    pub reasoning: Option<&'static str>,
    /// What the model has rejected during this run. The runtime has already removed those options, echoes and files from
    /// the request. The adapter applies `output_schema` and `token_limit_name`.
    pub disabled_options: DisabledOptions,
}

/// A tool that the model can call.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct OfferedTool {
    /// Its id.
    pub id: String,
    /// Its id in a form that every vendor accepts.
    pub wire_name: String,
    /// Its doc comment.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Json,
    /// The same schema without a union at its root, which vendors reject. The built-in providers send this one.
    pub wire_parameters: Json,
}

/// One message of a [`ModelRequest`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum ModelMessage {
    /// The user's text, preceded by any page context and the text of any files.
    User(String),
    /// An image or a PDF that belongs to the next [`User`](Self::User) message.
    File(ModelFile),
    /// The [`Echo`](super::Echo) that this provider emitted for the step whose text and calls follow.
    Echo(Json),
    /// The model's text.
    Assistant(String),
    /// A call that the model made, and its result.
    Tool {
        /// The call.
        call: ToolCall,
        /// Its result.
        result: Json,
    },
}

/// One entry of [`ModelRequest::history`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum HistoryEntry {
    /// A message from the user.
    #[non_exhaustive]
    User {
        /// The user's text, preceded by any page context and the text of any files.
        text: String,
        /// The message's images and PDFs.
        files: Vec<ModelFile>,
    },
    /// One reply from the model, with the results of its calls.
    Step(ModelStep),
}

/// One reply from the model. It has text or calls.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ModelStep {
    /// The data of its [`Echo`](super::Echo), if this provider and model emitted one.
    pub echo: Option<Json>,
    /// Its reasoning. Empty if another provider or model produced the step.
    pub reasoning: String,
    /// Its text, which may be empty.
    pub text: String,
    /// The calls that the model made together, in order.
    pub calls: Vec<CompletedCall>,
}

/// A call and its result.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CompletedCall {
    /// The call, with the runtime's id. To send back a vendor's ids, store them in the step's [`Echo`](super::Echo).
    pub call: ToolCall,
    /// The tool's name in a form that every vendor accepts, even if the tool is no longer offered.
    pub wire_name: String,
    /// Its result.
    pub result: Json,
    /// Whether `result` reports a failure.
    pub is_error: bool,
}

impl From<&Request<'_>> for ModelRequest {
    fn from(request: &Request<'_>) -> Self {
        Self {
            model: request.model.to_owned(),
            instructions: request.instructions.to_owned(),
            tools: request.tools.iter().map(|tool| OfferedTool::from_definition(tool)).collect(),
            messages: request.history.to_model_messages(),
            history: request.history.messages().iter().map(HistoryEntry::from_message).collect(),
            output: request.output.map(|output| output.schema.clone()),
            output_overrides_tools: request.output.is_some_and(|output| output.overrides_tools),
            temperature: request.options.temperature,
            max_output_tokens: request.options.max_output_tokens,
            reasoning: request.options.reasoning,
            disabled_options: request.disabled_options,
        }
    }
}

impl OfferedTool {
    fn from_definition(tool: &ToolDef) -> Self {
        Self {
            id: tool.id.clone(),
            wire_name: tool.wire_name.clone(),
            description: tool.description.clone(),
            parameters: tool.schema.clone(),
            wire_parameters: tool.parameters.clone(),
        }
    }
}

impl HistoryEntry {
    fn from_message(message: &Message<'_>) -> Self {
        match message {
            Message::User { text, files } => Self::User { text: text.to_string(), files: files.to_vec() },
            Message::Assistant { parts, .. } => Self::Step(ModelStep::from_parts(parts)),
        }
    }
}

impl ModelStep {
    fn from_parts(parts: &[AssistantPart<'_>]) -> Self {
        let mut step = Self::default();
        for part in parts {
            match part {
                AssistantPart::Item(data) => step.echo = Some(Json::clone(data)),
                AssistantPart::Reasoning { text, .. } => step.reasoning.push_str(text),
                AssistantPart::Text { text, .. } => step.text.push_str(text),
                AssistantPart::Call(call) => step.calls.push(CompletedCall {
                    call: call.call.clone(),
                    wire_name: call.get_wire_name(),
                    result: call.result.clone(),
                    is_error: call.is_error,
                }),
            }
        }
        step
    }
}
