use std::{fmt, sync::Arc};

use serde::Serialize;
use serde_json::Value;

use super::serialize_argument;
use crate::{
    definition::ToolDef, error::Error, execution::Called, policy::AgentAuthorization, services::Services, types::Json,
};

/// A tool that one caller may use, from [`Ai::tools`](crate::Ai::tools).
#[derive(Clone)]
pub struct ToolHandle {
    services: Arc<Services>,
    authorization: AgentAuthorization,
    tool: Arc<ToolDef>,
}

impl ToolHandle {
    pub(super) fn new(services: Arc<Services>, authorization: AgentAuthorization, tool: Arc<ToolDef>) -> Self {
        Self { services, authorization, tool }
    }

    /// Its id: `module.function`.
    pub fn id(&self) -> &str {
        &self.tool.id
    }

    /// Its id in a form that every vendor takes.
    pub fn wire_name(&self) -> &str {
        &self.tool.wire_name
    }

    /// Its doc comment.
    pub fn description(&self) -> &str {
        &self.tool.description
    }

    /// Whether it changes anything.
    pub fn is_mutation(&self) -> bool {
        self.tool.is_mutation
    }

    /// Whether it is marked `destructive`.
    pub fn is_destructive(&self) -> bool {
        self.tool.is_destructive
    }

    /// The JSON Schema of its arguments, as models get it.
    pub fn input_schema(&self) -> &Json {
        &self.tool.parameters
    }

    /// The JSON Schema of its result, if that type derives `JsonSchema`.
    pub fn output_schema(&self) -> Option<&Value> {
        self.tool.output_schema()
    }

    /// Like [`AgentHandle::call`](crate::AgentHandle::call), through the first agent that allows it.
    pub async fn call(&self, input: impl Serialize) -> Result<Called, Error> {
        let input = serialize_argument("The input", input)?;
        let agent_id = &self.authorization.agent().id;
        self.services.approvals.read_or_propose(self.authorization.caller(), agent_id, &self.tool.id, input).await
    }
}

impl fmt::Debug for ToolHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolHandle").field("id", &self.tool.id).finish_non_exhaustive()
    }
}
