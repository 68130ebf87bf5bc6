use serde_json::Value;

use super::{InvocationContext, InvocationError, Invoker};
use crate::{
    definition::{Call, Prompt, TransactionSlot},
    error::{Error, Result},
    policy::AgentAuthorization,
    schema::ParsedInput,
    types::Clock,
};

/// Invokes agents' prompt functions.
pub(crate) struct PromptBuilder {
    invoker: Invoker,
    clock: Clock,
}

impl PromptBuilder {
    pub(crate) fn new(invoker: Invoker, clock: Clock) -> Self {
        Self { invoker, clock }
    }

    /// The agent's prompt with the tenant's override appended.
    pub(crate) async fn build_prompt(
        &self,
        authorization: &AgentAuthorization,
        page_context: Option<Value>,
    ) -> Result<Prompt> {
        let mut prompt = self.build_declared_prompt(authorization, page_context).await?;
        if let Some(agent_override) = authorization.tenant().find_override(&authorization.agent().id) {
            for (name, text) in &agent_override.sections {
                prompt.append_to_section(name, text);
            }
        }
        Ok(prompt)
    }

    /// The prompt as the agent's function returns it.
    pub(crate) async fn build_declared_prompt(
        &self,
        authorization: &AgentAuthorization,
        page_context: Option<Value>,
    ) -> Result<Prompt> {
        let agent = authorization.agent();
        let input = match &agent.page {
            Some(schema) => schema.parse_page_context(page_context),
            None => Ok(ParsedInput::empty()),
        };
        let input = input.map_err(|error| Error::invalid(format!("The page context is not valid: {error}")))?;
        let call = Call::new(String::new(), self.clock.now(), None);
        let context = InvocationContext::new(authorization.caller().clone(), call);
        let result = self.invoker.invoke(&agent.id, &agent.prompt, context, TransactionSlot::empty(), input).await;
        result.map_err(InvocationError::into_request_error)
    }
}
