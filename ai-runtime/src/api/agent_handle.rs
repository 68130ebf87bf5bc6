use std::{marker::PhantomData, sync::Arc};

use axum::body::Bytes;
use futures_util::future::BoxFuture;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::serialize_argument;
use crate::{
    attachment::AttachmentInput,
    conversation::ConversationRef,
    definition::Outputs,
    error::{Error, Result},
    execution::Called,
    runner::{Events, RunInput, RunRequest},
    services::Services,
    types::{Answer, Caller},
};

/// One agent on behalf of one caller, from [`Ai::agent`](crate::Ai::agent).
///
/// ```
/// use ai_runtime::{prelude::*, testing::{self, Reply, ScriptedModel}};
///
/// /// Greets people.
/// #[ai_agent]
/// fn greeter() -> &'static str {
///     "Greet the user."
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let model = ScriptedModel::new([Reply::text("Hello!")]);
/// let ai = testing::builder().agent::<greeter>().provider(model).build().await?;
///
/// let answer = ai.agent::<greeter>(&Caller::new("acme", 1)).ask("Hi").await?;
/// assert_eq!(answer.text, "Hello!");
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct AgentHandle<A = AnyAgent> {
    services: Arc<Services>,
    agent_id: String,
    caller: Caller,
    conversation_id: Option<String>,
    page_context: Option<Result<Value>>,
    files: Vec<AttachmentInput>,
    agent: PhantomData<fn() -> A>,
}

/// Stands for an agent that is known only at run time, from [`Ai::agent_by_id`](crate::Ai::agent_by_id).
#[derive(Debug, Clone, Copy)]
pub enum AnyAgent {}

impl<T> Outputs<T> for AnyAgent {}

impl<A> AgentHandle<A> {
    pub(super) fn new(services: Arc<Services>, agent_id: String, caller: Caller) -> Self {
        Self {
            services,
            agent_id,
            caller,
            conversation_id: None,
            page_context: None,
            files: Vec::new(),
            agent: PhantomData,
        }
    }

    /// Continues one of the caller's conversations. Without this, each message starts a new one.
    pub fn conversation(self, id: impl Into<String>) -> Self {
        Self { conversation_id: Some(id.into()), ..self }
    }

    /// Sets the page context that the agent's function gets.
    pub fn page_context(self, page: impl Serialize) -> Self {
        Self { page_context: Some(serialize_argument("The page context", page)), ..self }
    }

    /// Sends this file with each message of this handle, as an upload of the caller's.
    pub fn attach(mut self, file_name: impl Into<String>, bytes: impl Into<Bytes>) -> Self {
        self.files.push(AttachmentInput::Bytes { name: file_name.into(), bytes: bytes.into() });
        self
    }

    /// Sends a message and waits for the whole answer.
    pub async fn ask(&self, message: impl Into<String>) -> Result<Answer, Error> {
        self.stream(message).await?.collect_answer().await
    }

    /// Sends a message and returns the run's events as they happen.
    pub async fn stream(&self, message: impl Into<String>) -> Result<Events, Error> {
        self.start_chat(RunInput::from_message(message.into(), self.files.clone())).await
    }

    /// Lets the model continue once the [`conversation`](Self::conversation)'s proposals are decided.
    pub async fn resume(&self) -> Result<Answer, Error> {
        self.stream_resume().await?.collect_answer().await
    }

    /// Like [`resume`](Self::resume), and returns the run's events as they happen.
    pub async fn stream_resume(&self) -> Result<Events, Error> {
        self.start_chat(RunInput::Resume { reply_id: None }).await
    }

    /// Asks one question, and returns the answer as the agent's `output` type.
    ///
    /// The model gets the agent's read tools alone, and one chance to repair an answer that does not fit the type. No
    /// conversation is read or kept.
    ///
    /// ```
    /// use ai_runtime::{prelude::*, testing::{self, Reply, ScriptedModel}};
    ///
    /// #[derive(Deserialize, JsonSchema)]
    /// struct Verdict {
    ///     urgent: bool,
    /// }
    ///
    /// /// Sorts the mail.
    /// #[ai_agent(output = Verdict)]
    /// fn triage() -> &'static str {
    ///     "Decide whether the message is urgent."
    /// }
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let model = ScriptedModel::new([Reply::text(r#"{"urgent": true}"#)]);
    /// let ai = testing::builder().agent::<triage>().provider(model).build().await?;
    ///
    /// let verdict = ai.agent::<triage>(&Caller::new("acme", 1)).object("The shop is on fire").await?;
    /// assert!(verdict.urgent);
    /// # Ok(()) }
    /// ```
    // Boxed, since an `async fn` reports a missing `output` once for each use of its future.
    pub fn object<T: DeserializeOwned>(&self, message: impl Into<String>) -> BoxFuture<'_, Result<T, Error>>
    where
        A: Outputs<T>,
    {
        let request =
            self.build_request(ConversationRef::Ephemeral, RunInput::from_message(message.into(), self.files.clone()));
        Box::pin(async {
            let object = self.services.runner.generate_object(&self.caller, request?).await?.object;
            T::deserialize(object)
                .map_err(|error| Error::invalid(format!("The agent's output is of another type: {error}")))
        })
    }

    /// Calls one of the agent's tools by its id, without a model. A read runs; a mutation is only ever staged.
    pub async fn call(&self, tool_id: &str, input: impl Serialize) -> Result<Called, Error> {
        let input = serialize_argument("The input", input)?;
        self.services.approvals.read_or_propose(&self.caller, &self.agent_id, tool_id, input).await
    }

    async fn start_chat(&self, input: RunInput) -> Result<Events> {
        let conversation = self.conversation_id.clone().map_or(ConversationRef::New, ConversationRef::Existing);
        self.services.runner.start_chat(&self.caller, self.build_request(conversation, input)?).await
    }

    fn build_request(&self, conversation: ConversationRef, input: RunInput) -> Result<RunRequest> {
        let page_context = self.page_context.clone().transpose()?;
        Ok(RunRequest { page_context, ..RunRequest::new(self.agent_id.clone(), conversation, input) })
    }
}
