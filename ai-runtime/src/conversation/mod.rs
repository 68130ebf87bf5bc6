//! Conversations: the operations of their owner, the lease under which a run appends to one, and the context window.

mod active_runs;
mod context_window;
mod edit;
mod files;
mod history;
mod import;
mod lease;
mod open_conversation;
mod service;
mod title;
mod transcript;

pub(crate) use self::{
    active_runs::{RunGuard, RunRegistry},
    edit::{MessageReplacement, replace_message},
    files::{FileService, IncomingFile},
    import::{ConversationImporter, ImportRequest, ImportResult, ImportedMessage},
    lease::{ConversationRef, LeaseManager, LeaseRequest},
    open_conversation::OpenConversation,
    service::ConversationService,
};
use crate::{
    error::{Error, Result},
    limits,
    store::ConversationRow,
    types::Conversation,
};

pub(crate) fn is_valid_id(id: &str) -> bool {
    (1..=limits::MAX_ID_BYTES).contains(&id.len()) && !id.contains(char::is_control)
}

/// Validates a client-chosen id. `subject` names it in the error.
pub(crate) fn validate_id(subject: &str, id: &str) -> Result<()> {
    is_valid_id(id).ok_or_else(|| {
        Error::invalid(format!("{subject} must be 1 to {} bytes, with no control characters", limits::MAX_ID_BYTES))
    })
}

impl From<ConversationRow> for Conversation {
    fn from(row: ConversationRow) -> Self {
        let ConversationRow { id, agent_id, title, created_at, updated_at, .. } = row;
        Self { id, agent_id, title, created_at, updated_at }
    }
}
