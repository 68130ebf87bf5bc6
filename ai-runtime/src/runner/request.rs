//! A client's request for a run, independent of its protocol.

use serde_json::Value;

use crate::{
    attachment::AttachmentInput,
    conversation::{ConversationRef, is_valid_id, validate_id},
    error::{Error, Result},
    limits,
    schema::exceeds_max_depth,
    types::{Json, Log, StepCall},
};

pub(crate) struct RunRequest {
    pub(crate) agent_id: String,
    pub(crate) conversation: ConversationRef,
    pub(crate) input: RunInput,
    /// The user's decisions on earlier proposals.
    pub(crate) decisions: Vec<ApprovalDecision>,
    pub(crate) page_context: Option<Value>,
    /// Text that the client adds to a new message's context.
    pub(crate) client_context: Option<String>,
    pub(crate) model: Option<String>,
}

pub(crate) enum RunInput {
    Message(NewMessage),
    /// Continues the answer with this id, or else the latest.
    Resume {
        reply_id: Option<String>,
    },
}

#[derive(Default)]
pub(crate) struct NewMessage {
    pub(crate) id: Option<String>,
    pub(crate) text: String,
    pub(crate) files: Vec<AttachmentInput>,
    /// Whether it replaces the earlier message with its id, and all that followed.
    pub(crate) is_replacement: bool,
    /// Whether it inherits the files that such a message named in `attachmentIds`.
    pub(crate) inherits_files: bool,
}

pub(crate) struct ApprovalDecision {
    pub(crate) action_id: String,
    pub(crate) is_approved: bool,
    pub(crate) reason: Option<String>,
}

impl RunInput {
    pub(crate) fn from_message(text: String, files: Vec<AttachmentInput>) -> Self {
        Self::Message(NewMessage { text, files, ..NewMessage::default() })
    }
}

impl ApprovalDecision {
    /// Whether it is on the action that `call` proposed, or on a revision of it.
    pub(super) fn applies_to(&self, log: &Log, call: &StepCall) -> bool {
        call.action_id() == Some(&self.action_id) || log.revisions(call).any(|action| action.id == self.action_id)
    }
}

impl RunRequest {
    pub(crate) fn new(agent_id: String, conversation: ConversationRef, input: RunInput) -> Self {
        Self {
            agent_id,
            conversation,
            input,
            decisions: Vec::new(),
            page_context: None,
            client_context: None,
            model: None,
        }
    }

    /// The checks that need no I/O.
    pub(super) fn validate(&self) -> Result<()> {
        match &self.conversation {
            ConversationRef::Named(id) => validate_id("The conversation's id", id)?,
            ConversationRef::Existing(id) => is_valid_id(id).ok_or_else(Error::conversation_not_found)?,
            ConversationRef::New | ConversationRef::Ephemeral => {}
        }
        match &self.input {
            RunInput::Message(message) => validate_message(message, &self.decisions)?,
            RunInput::Resume { .. } if matches!(self.conversation, ConversationRef::New) => {
                return Err(Error::invalid("Send a message, or name the conversation to continue"));
            }
            RunInput::Resume { .. } => {}
        }
        if self.client_context.as_ref().is_some_and(|context| context.len() > limits::MAX_PAGE_CONTEXT_BYTES) {
            return Err(Error::too_large("The context", limits::MAX_PAGE_CONTEXT_BYTES));
        }
        self.page_context.as_ref().map_or(Ok(()), validate_page_context)
    }
}

fn validate_message(message: &NewMessage, decisions: &[ApprovalDecision]) -> Result<()> {
    if message.text.len() > limits::MAX_MESSAGE_BYTES {
        return Err(Error::too_large("The message", limits::MAX_MESSAGE_BYTES));
    }
    if message.text.trim().is_empty() && message.files.is_empty() {
        return Err(Error::invalid("The message is empty"));
    }
    if let Some(id) = &message.id {
        validate_id("The message's id", id)?;
    }
    let mut reasons = decisions.iter().filter_map(|decision| decision.reason.as_ref());
    if reasons.any(|reason| reason.len() > limits::MAX_REASON_BYTES) {
        return Err(Error::too_large("The reason", limits::MAX_REASON_BYTES));
    }
    Ok(())
}

fn validate_page_context(page_context: &Value) -> Result<()> {
    if exceeds_max_depth(page_context) {
        let max_depth = limits::MAX_NESTING_DEPTH;
        return Err(Error::invalid(format!("The page context is nested more than {max_depth} levels deep")));
    }
    if Json::serialize_infallible(page_context).as_str().len() > limits::MAX_PAGE_CONTEXT_BYTES {
        return Err(Error::too_large("The page context", limits::MAX_PAGE_CONTEXT_BYTES));
    }
    Ok(())
}
