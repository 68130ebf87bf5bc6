use std::{collections::HashSet, fmt, sync::Arc, time::Duration};

use axum::{
    Extension, Router,
    http::{HeaderMap, Request},
    routing::MethodRouter,
};
use serde::Serialize;
use tower_http::csrf::CsrfLayer;

use super::{AgentHandle, Builder, ToolHandle, serialize_argument};
use crate::{
    definition::{Agent, ToolDef},
    error::Error,
    execution::{HostRouter, HostRules},
    http,
    maintenance::Health,
    runner::Events,
    services::Services,
    types::{Action, ActionQuery, Caller, Conversation, ConversationQuery, Owner, Page, Transcript, TranscriptQuery},
};

/// The assistant: every linked agent, with its provider, store and gate. Clones share it.
#[derive(Clone)]
pub struct Ai {
    services: Arc<Services>,
    csrf_layer: CsrfLayer,
    host_rules: Arc<HostRules>,
}

/// Setup and routes.
impl Ai {
    pub(super) fn new(services: Services, csrf_layer: CsrfLayer, host_rules: HostRules) -> Self {
        Self { services: Arc::new(services), csrf_layer, host_rules: Arc::new(host_rules) }
    }

    /// Starts from the `AI_*` environment variables, which anything set on the builder overrides.
    pub fn builder() -> Builder {
        Builder::new()
    }

    /// The routes for chats and approvals, to nest under any prefix, by convention `/api/ai`.
    ///
    /// Each requires a [`Caller`] in the request's extensions, inserted by the host's own middleware.
    pub fn router<S: Clone + Send + Sync + 'static>(&self) -> Router<S> {
        http::build_user_router(self.services.clone(), self.csrf_layer.clone())
    }

    /// The routes for a tenant's settings, overrides and usage, by convention at `/api/admin/ai`.
    ///
    /// Each requires a [`Caller`] with the permission `ai.manage`, and acts on that caller's tenant alone.
    pub fn admin_router<S: Clone + Send + Sync + 'static>(&self) -> Router<S> {
        http::build_admin_router(self.services.clone(), self.csrf_layer.clone())
    }

    /// `POST /chat/events` for one agent, as a route to mount at any path.
    pub fn chat_route<S: Clone + Send + Sync + 'static>(&self, agent_id: impl Into<String>) -> MethodRouter<S> {
        http::build_chat_route(self.services.clone(), self.csrf_layer.clone(), agent_id.into())
    }

    /// Lets tools call the routes of `app` through [`HostApi`](crate::HostApi).
    ///
    /// Pass the finished router, with its sign-in and other layers, and serve the one that is returned.
    pub fn with_host(&self, app: Router) -> Router {
        // Resolving the state now saves each call from building the routes again.
        let app: Router = app.with_state(());
        app.clone().layer(Extension(HostRouter { router: app, rules: self.host_rules.clone() }))
    }

    /// Lets a caller without a request, such as a job's or a terminal's, use tools that depend on
    /// [`HostApi`](crate::HostApi). They call `app` with these credentials.
    pub fn with_credentials(&self, caller: Caller, app: Router, credentials: HeaderMap) -> Caller {
        let (mut request, ()) = Request::new(()).into_parts();
        request.headers = credentials;
        HostRouter { router: app, rules: self.host_rules.clone() }.link_caller(caller, &request)
    }
}

/// Agents and tools.
impl Ai {
    /// An agent, for use in process on behalf of `caller`, under the same policy and gate as over HTTP.
    pub fn agent<A: Agent>(&self, caller: &Caller) -> AgentHandle<A> {
        AgentHandle::new(self.services.clone(), A::ID.to_owned(), caller.clone())
    }

    /// Like [`agent`](Self::agent), for an id that is known only at run time.
    pub fn agent_by_id(&self, id: impl Into<String>, caller: &Caller) -> AgentHandle {
        AgentHandle::new(self.services.clone(), id.into(), caller.clone())
    }

    /// Each tool that any of the caller's agents allows, once. A tenant that has turned the assistant off has none.
    pub async fn tools(&self, caller: &Caller) -> Result<Vec<ToolHandle>, Error> {
        let mut listed_tools = HashSet::new();
        self.list_matching_tools(caller, |tool| listed_tools.insert(Arc::as_ptr(tool).addr())).await
    }

    /// The one of [`tools`](Self::tools) that has this id or [wire name](ToolHandle::wire_name).
    pub async fn tool(&self, caller: &Caller, name: &str) -> Result<Option<ToolHandle>, Error> {
        let handles = self.list_matching_tools(caller, |tool| tool.id == name || tool.wire_name == name).await?;
        Ok(handles.into_iter().next())
    }

    async fn list_matching_tools(
        &self,
        caller: &Caller,
        mut is_match: impl FnMut(&Arc<ToolDef>) -> bool,
    ) -> Result<Vec<ToolHandle>, Error> {
        let mut handles = Vec::new();
        for authorization in self.services.authorizer.authorize_all_agents(caller).await? {
            if authorization.tenant().check_enabled().is_ok() {
                for tool in authorization.list_tools().filter(|tool| is_match(tool)) {
                    handles.push(ToolHandle::new(self.services.clone(), authorization.clone(), tool.clone()));
                }
            }
        }
        Ok(handles)
    }
}

/// Actions.
impl Ai {
    /// A page of the caller's actions, newest first.
    ///
    /// ```
    /// use ai_runtime::{ActionQuery, ActionStatus, prelude::*};
    ///
    /// async fn print_inbox(ai: &Ai, caller: &Caller) -> Result<(), ai_runtime::Error> {
    ///     for action in ai.actions(caller, ActionQuery::default().status(ActionStatus::Pending)).await?.items {
    ///         println!("{}", action.preview.summary);
    ///     }
    ///     Ok(())
    /// }
    /// ```
    pub async fn actions(&self, caller: &Caller, query: ActionQuery) -> Result<Page<Action>, Error> {
        self.services.approvals.list_actions(caller, query).await
    }

    /// One of the caller's actions, in its current status.
    pub async fn action(&self, caller: &Caller, id: &str) -> Result<Action, Error> {
        self.services.approvals.get_action(caller, id).await
    }

    /// Runs a pending action. Call it only once the person has seen its preview and agreed.
    ///
    /// A repeat returns the stored outcome. A tool that fails is `Ok`, with
    /// [`ActionStatus::Failed`](crate::ActionStatus).
    pub async fn confirm(&self, caller: &Caller, id: &str) -> Result<Action, Error> {
        self.services.approvals.confirm_action(caller, id).await
    }

    /// Declines a pending action. The model gets the reason.
    pub async fn cancel(&self, caller: &Caller, id: &str, reason: Option<&str>) -> Result<Action, Error> {
        self.services.approvals.cancel_action(caller, id, reason.map(str::to_owned)).await
    }

    /// Replaces a pending action with one that has other input and its own preview. The model gets the new input.
    pub async fn revise(&self, caller: &Caller, id: &str, input: impl Serialize) -> Result<Action, Error> {
        self.services.approvals.revise_action(caller, id, serialize_argument("The input", input)?).await
    }
}

/// Conversations.
impl Ai {
    /// A page of the caller's conversations, most recently updated first.
    pub async fn conversations(&self, caller: &Caller, query: ConversationQuery) -> Result<Page<Conversation>, Error> {
        self.services.conversations.list_conversations(caller, query).await
    }

    /// The latest messages of one of the caller's conversations.
    pub async fn transcript(&self, caller: &Caller, id: &str, query: TranscriptQuery) -> Result<Transcript, Error> {
        self.services.conversations.get_transcript(caller, id, query).await
    }

    /// Sets a conversation's title, of 1 to 500 bytes.
    pub async fn rename_conversation(&self, caller: &Caller, id: &str, title: &str) -> Result<Conversation, Error> {
        self.services.conversations.rename_conversation(caller, id, title).await
    }

    /// Stops a conversation's run, in any process, and waits up to five seconds for it to save its text.
    pub async fn stop_conversation(&self, caller: &Caller, id: &str) -> Result<(), Error> {
        self.services.conversations.stop_run(caller, id).await
    }

    /// Replays and then follows the answer that a `detached` agent is writing in this process, if there is one.
    pub fn rejoin_conversation(&self, caller: &Caller, id: &str) -> Option<Events> {
        self.services.runner.rejoin_chat(caller, id)
    }

    /// Stops a conversation's run, deletes its messages and files, and cancels its proposals. Its actions remain.
    pub async fn delete_conversation(&self, caller: &Caller, id: &str) -> Result<(), Error> {
        self.services.conversations.delete_conversation(caller, id).await
    }
}

/// Operations.
impl Ai {
    /// For the host's readiness probe.
    pub async fn health(&self) -> Health {
        self.services.health.check_process().await
    }

    /// Rejects new chats, calls and confirms with 503, closes the `/events` streams, and gives the work in flight `grace`
    /// to finish.
    ///
    /// The remaining runs are then stopped, and get two more seconds to save their text. A mutation is never
    /// interrupted: if the process exits first, that is a crash like any other. Returns whether all finished within
    /// `grace`.
    pub async fn shutdown(&self, grace: Duration) -> bool {
        self.services.background_tasks.shut_down(grace).await
    }

    /// Removes one user's conversations, files, actions and undelivered events. A run of theirs that is in flight saves
    /// nothing more.
    pub async fn erase_user(&self, tenant: impl ToString, user: impl ToString) -> Result<(), Error> {
        self.services.eraser.erase_user(Owner::new(tenant, user)).await
    }

    /// Like [`erase_user`](Self::erase_user), for all users of a tenant, and its settings, key, overrides and usage.
    pub async fn erase_tenant(&self, tenant: impl ToString) -> Result<(), Error> {
        self.services.eraser.erase_tenant(&tenant.to_string()).await
    }

    /// Does now what each process does every five minutes: expires overdue actions, removes the uploads that no message
    /// references, and applies the [retention](crate::Builder::retention) period.
    pub async fn sweep(&self) -> Result<(), Error> {
        self.services.sweeper.sweep_once().await
    }

    /// Removes a [subscriber](crate::Builder::subscribe) that no process has any more, and its undelivered events.
    pub async fn unsubscribe(&self, name: &str) -> Result<(), Error> {
        self.services.outbox.remove_subscriber(name).await
    }
}

impl fmt::Debug for Ai {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let agent_ids: Vec<_> = self.services.authorizer.agents().iter().map(|agent| &agent.id).collect();
        f.debug_struct("Ai").field("agents", &agent_ids).finish_non_exhaustive()
    }
}
