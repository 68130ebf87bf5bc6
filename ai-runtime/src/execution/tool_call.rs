//! The inputs and outputs of [`ToolExecutor`](super::ToolExecutor).

use std::sync::Arc;

use serde_json::Value;

use super::InvocationError;
use crate::{
    definition::ToolDef,
    error::{Error, ErrorCode},
    policy::AgentAuthorization,
    schema::{InputError, ParsedInput},
    types::{Action, Attachment, Card, Json},
};

/// The result of [`AgentHandle::call`](crate::AgentHandle::call).
#[derive(Debug, Clone)]
pub enum Called {
    /// A read tool ran.
    Read {
        /// Its whole result.
        result: Json,
        /// The cards that it showed.
        cards: Vec<Card>,
    },
    /// A mutation was staged, and waits for a person's decision.
    Staged(Box<Action>),
}

/// On whose behalf tools are called, and from where.
#[derive(Clone)]
pub(crate) struct ToolScope {
    pub(crate) authorization: AgentAuthorization,
    pub(crate) origin: CallOrigin,
    /// The conversation whose files the tools can read, and to which their proposals belong.
    pub(crate) conversation_id: Option<String>,
    /// Files that the tools can read although no conversation references them.
    pub(crate) unlinked_files: Vec<Attachment>,
}

impl ToolScope {
    pub(crate) fn new(authorization: AgentAuthorization, origin: CallOrigin) -> Self {
        Self { authorization, origin, conversation_id: None, unlinked_files: Vec::new() }
    }
}

#[derive(Clone)]
pub(crate) enum CallOrigin {
    /// `.call`, and so MCP, or a revision. It is rejected during shutdown, and gets the whole result.
    Direct,
    /// A model in a run, which can call only the tools of this offer. Its results are truncated.
    Model(Arc<ToolOffer>),
    /// A code-mode program, which can only read. A result that is too large is an error.
    #[cfg_attr(not(feature = "code-mode"), expect(dead_code))]
    Program { max_result_bytes: usize },
}

/// The strategy by which a model gets an agent's tools: directly, or through code mode.
pub(crate) struct ToolOffer {
    pub(crate) tools: Vec<Arc<ToolDef>>,
    /// Appended to the agent's instructions.
    pub(crate) instructions: String,
    /// The limit for one step.
    pub(crate) max_concurrent_reads: usize,
}

impl ToolOffer {
    /// Offers each allowed tool as itself.
    pub(crate) fn from_allowed_tools(authorization: &AgentAuthorization) -> Self {
        let tools = authorization.list_tools().cloned().collect();
        Self { tools, instructions: String::new(), max_concurrent_reads: usize::MAX }
    }
}

/// A call whose tool is allowed and whose input is valid.
pub(crate) struct ValidatedCall {
    pub(super) tool: Arc<ToolDef>,
    /// Coerced, and for a mutation with its defaults filled in.
    pub(super) input: Value,
    pub(super) parsed_input: ParsedInput,
}

impl ValidatedCall {
    pub(crate) fn tool(&self) -> &ToolDef {
        &self.tool
    }

    pub(crate) fn input(&self) -> &Value {
        &self.input
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ToolCallError {
    /// The tool does not exist, or the policy, an opt-out or shutdown forbids the call.
    #[error(transparent)]
    Denied(#[from] Error),
    #[error("The arguments are not valid: {0}")]
    InvalidInput(#[from] InputError),
    #[error(transparent)]
    Failed(#[from] InvocationError),
}

impl From<ToolCallError> for Error {
    fn from(error: ToolCallError) -> Self {
        match error {
            ToolCallError::Denied(error) => error,
            ToolCallError::InvalidInput(_) => Self::invalid(error.to_string()),
            ToolCallError::Failed(InvocationError::Database(transient)) => transient.into(),
            ToolCallError::Failed(error) => Self::new(ErrorCode::ToolFailed, error.to_string()),
        }
    }
}
