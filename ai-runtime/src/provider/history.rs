//! A conversation's messages for one provider and model, borrowed from the log.

use std::{borrow::Cow, collections::HashSet, mem};

use super::{ModelFile, ModelMessage};
use crate::{
    definition::to_wire_name,
    types::{EchoPart, EchoPartKind, Json, Log, Step, StepCall, ToolCall},
};

#[derive(Default)]
pub(crate) struct History<'a> {
    messages: Vec<Message<'a>>,
    /// Only echoes with this source are included.
    echo_source: Option<&'a str>,
    used_vendor_ids: HashSet<&'a str>,
}

pub(super) enum Message<'a> {
    User {
        text: Cow<'a, str>,
        files: &'a [ModelFile],
    },
    /// One step. It has text or calls.
    Assistant {
        parts: Vec<AssistantPart<'a>>,
        /// Whether this provider and model produced the step, so that `parts` has the original order and metadata.
        has_echo: bool,
    },
}

/// `id` and `metadata` are the values that the protocol's decoder stored in the echo.
pub(super) enum AssistantPart<'a> {
    Text { text: Cow<'a, str>, id: Option<&'a str>, metadata: Option<&'a Json> },
    Reasoning { text: Cow<'a, str>, metadata: Option<&'a Json> },
    Item(&'a Json),
    Call(ToolCallWithResult<'a>),
}

pub(super) struct ToolCallWithResult<'a> {
    pub(super) call: &'a ToolCall,
    /// The vendor's id for the call, unless an earlier call in the history has the same one.
    pub(super) vendor_id: Option<&'a str>,
    pub(super) metadata: Option<&'a Json>,
    pub(super) result: Json,
    pub(super) is_error: bool,
}

impl<'a> ToolCallWithResult<'a> {
    pub(super) fn get_wire_id(&self) -> &'a str {
        self.vendor_id.unwrap_or(&self.call.id)
    }

    pub(super) fn get_wire_name(&self) -> String {
        to_wire_name(&self.call.name)
    }

    /// Replaces a non-object with `{}`. Servers parse the arguments in a history, and reject the request otherwise.
    pub(super) fn get_arguments(&self) -> &'a Json {
        if self.call.input.as_str().starts_with('{') { &self.call.input } else { Json::empty_object() }
    }
}

impl<'a> AssistantPart<'a> {
    pub(super) fn as_text(&self) -> Option<&str> {
        if let Self::Text { text, .. } = self { Some(text) } else { None }
    }

    pub(super) fn as_item(&self) -> Option<&'a Json> {
        if let Self::Item(item) = self { Some(item) } else { None }
    }

    pub(super) fn as_call(&self) -> Option<&ToolCallWithResult<'a>> {
        if let Self::Call(call) = self { Some(call) } else { None }
    }

    fn to_model_message(&self) -> Option<ModelMessage> {
        match self {
            Self::Text { text, .. } => Some(ModelMessage::Assistant(text.to_string())),
            Self::Reasoning { .. } => None,
            Self::Item(item) => Some(ModelMessage::Echo(Json::clone(item))),
            Self::Call(call) => Some(ModelMessage::Tool { call: call.call.clone(), result: call.result.clone() }),
        }
    }
}

impl<'a> History<'a> {
    /// With no `echo_source`, no echo is included.
    pub(crate) fn new(echo_source: Option<&'a str>) -> Self {
        Self { echo_source, ..Self::default() }
    }

    pub(super) fn messages(&self) -> &[Message<'a>] {
        &self.messages
    }

    pub(super) fn has_echo(&self) -> bool {
        self.messages.iter().any(|message| matches!(message, Message::Assistant { has_echo: true, .. }))
    }

    pub(super) fn count_messages_with_files(&self) -> usize {
        self.messages.iter().filter(|message| matches!(message, Message::User { files: [_, ..], .. })).count()
    }

    pub(crate) fn push_user_message(&mut self, text: Cow<'a, str>, files: &'a [ModelFile]) {
        self.messages.push(Message::User { text, files });
    }

    /// Skips a step without content, because providers reject an empty assistant message.
    pub(crate) fn push_step(&mut self, log: &'a Log, step: &'a Step) {
        if !step.has_content() {
            return;
        }
        let echo = step.echo.as_ref().filter(|echo| Some(echo.source.as_str()) == self.echo_source);
        let mut text = concat_texts(step.texts());
        let mut calls = step.calls();
        let mut parts = Vec::new();
        if let Some(echo) = echo {
            let mut reasoning = concat_texts(step.reasoning());
            for echo_part in &echo.parts {
                let metadata = echo_part.metadata.as_ref();
                let part = match echo_part.kind {
                    EchoPartKind::Text => {
                        let text = take_prefix(&mut text, echo_part.bytes);
                        Some(AssistantPart::Text { text, id: echo_part.id.as_deref(), metadata })
                    }
                    EchoPartKind::Reasoning => {
                        Some(AssistantPart::Reasoning { text: take_prefix(&mut reasoning, echo_part.bytes), metadata })
                    }
                    EchoPartKind::Item => metadata.map(AssistantPart::Item),
                    EchoPartKind::Call => calls.next().map(|call| self.build_call_part(log, call, Some(echo_part))),
                };
                parts.extend(part);
            }
            // An adapter's echo has no reasoning parts.
            let has_reasoning_part = echo.parts.iter().any(|part| part.kind == EchoPartKind::Reasoning);
            if !has_reasoning_part && !reasoning.is_empty() {
                parts.push(AssistantPart::Reasoning { text: reasoning, metadata: None });
            }
        }
        if !text.is_empty() {
            parts.push(AssistantPart::Text { text, id: None, metadata: None });
        }
        for call in calls {
            parts.push(self.build_call_part(log, call, None));
        }
        self.messages.push(Message::Assistant { parts, has_echo: echo.is_some() });
    }

    fn build_call_part(&mut self, log: &Log, call: &'a StepCall, echo_part: Option<&'a EchoPart>) -> AssistantPart<'a> {
        let mut vendor_id = None;
        if let Some(id) = echo_part.and_then(|part| part.id.as_deref())
            && self.used_vendor_ids.insert(id)
        {
            vendor_id = Some(id);
        }
        let metadata = echo_part.and_then(|part| part.metadata.as_ref());
        let (result, is_error) = log.get_result(call);
        AssistantPart::Call(ToolCallWithResult { call: &call.call, vendor_id, metadata, result, is_error })
    }

    /// Copies the messages into the flat list of [`ModelRequest::messages`](super::ModelRequest::messages).
    pub(crate) fn to_model_messages(&self) -> Vec<ModelMessage> {
        let mut model_messages = Vec::new();
        for message in &self.messages {
            match message {
                Message::User { text, files } => {
                    model_messages.extend(files.iter().cloned().map(ModelMessage::File));
                    model_messages.push(ModelMessage::User(text.to_string()));
                }
                Message::Assistant { parts, .. } => {
                    model_messages.extend(parts.iter().filter_map(AssistantPart::to_model_message));
                }
            }
        }
        model_messages
    }
}

/// Allocates only if there is more than one text.
pub(super) fn concat_texts<'a>(texts: impl Iterator<Item = &'a str>) -> Cow<'a, str> {
    texts.map(Cow::Borrowed).reduce(|prefix, suffix| prefix + suffix).unwrap_or_default()
}

/// Removes and returns the first `bytes` of `text`, rounded down to a character boundary.
fn take_prefix<'a>(text: &mut Cow<'a, str>, bytes: usize) -> Cow<'a, str> {
    let boundary = text.floor_char_boundary(bytes);
    match text {
        Cow::Borrowed(borrowed) => {
            let (prefix, suffix) = borrowed.split_at(boundary);
            *borrowed = suffix;
            prefix.into()
        }
        Cow::Owned(owned) => {
            let suffix = owned.split_off(boundary);
            mem::replace(owned, suffix).into()
        }
    }
}
