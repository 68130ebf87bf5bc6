//! The lease that gives one run exclusive access to its conversation.

use std::{sync::Arc, time::Duration};

use backon::{ExponentialBuilder, Retryable};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{OpenConversation, open_conversation::ConversationStorage, title::derive_title};
use crate::{
    attachment::AttachmentService,
    error::{ErrorCode, Result},
    gate::ActionReader,
    policy::AgentAuthorization,
    store::{AcquireLease, ConversationUpdate, LeaseAction, SaveOutcome, Store},
    types::{Clock, UserMessage, new_id},
};

/// A third of the lease's duration.
const RENEWAL_INTERVAL: Duration = Duration::from_secs(5);

/// The conversation that a run is for.
pub(crate) enum ConversationRef {
    New,
    Existing(String),
    /// A client-chosen id. The conversation is created if it does not exist.
    Named(String),
    /// One that is not stored, for structured output.
    Ephemeral,
}

pub(crate) struct LeaseRequest<'a> {
    pub(crate) authorization: &'a AgentAuthorization,
    pub(crate) conversation: ConversationRef,
    pub(crate) lease_token: &'a str,
    /// The source of a new conversation's title. Without it the conversation must exist.
    pub(crate) message: Option<&'a UserMessage>,
    /// Whether to append `message` in the same commit. It is not appended if it repeats a stored message.
    pub(crate) appends_message: bool,
}

pub(crate) struct LeaseManager {
    storage: Arc<ConversationStorage>,
    clock: Clock,
}

impl LeaseManager {
    pub(crate) fn new(
        store: Arc<Store>,
        actions: Arc<ActionReader>,
        attachments: Arc<AttachmentService>,
        clock: Clock,
        history_budget_bytes: usize,
    ) -> Self {
        Self { storage: Arc::new(ConversationStorage { store, actions, attachments, history_budget_bytes }), clock }
    }

    /// Acquires the lease and loads the context window. Also returns whether the request's message was appended.
    pub(crate) async fn open_conversation(&self, request: LeaseRequest<'_>) -> Result<(OpenConversation, bool)> {
        let caller = request.authorization.caller();
        let is_persistent = !matches!(request.conversation, ConversationRef::Ephemeral);
        let can_create = !matches!(request.conversation, ConversationRef::Existing(_));
        let id = match request.conversation {
            ConversationRef::New | ConversationRef::Ephemeral => new_id("chat"),
            ConversationRef::Named(id) | ConversationRef::Existing(id) => id,
        };
        let message_to_append = if request.appends_message { request.message } else { None };
        let acquire_lease = || {
            self.storage.store.acquire_lease(AcquireLease {
                owner: caller.owner().clone(),
                id: id.clone(),
                agent_id: request.authorization.agent().id.clone(),
                is_persistent,
                is_unattended: caller.is_unattended(),
                title: if can_create { request.message.map(derive_message_title) } else { None },
                message: message_to_append.cloned(),
                token: request.lease_token.to_owned(),
                now: self.clock.now(),
                clock: self.clock.clone(),
            })
        };
        // A run that was just stopped needs a moment to save its text, and its client may already have reconnected.
        let backoff = ExponentialBuilder::new().with_min_delay(Duration::from_millis(25)).with_factor(3.0);
        let leased = acquire_lease
            .retry(backoff.with_max_times(2))
            .when(|error| error.code() == ErrorCode::ConversationBusy)
            .await?;

        let appended_message = if leased.is_repeat { None } else { message_to_append };
        let storage = self.storage.clone();
        let conversation =
            OpenConversation::load(storage, caller.owner().clone(), id, leased, appended_message).await?;
        Ok((conversation, appended_message.is_some()))
    }

    /// Renews the lease until the handle is dropped, and cancels `stop` if another run has taken it.
    pub(crate) fn spawn_renewal(
        &self,
        conversation: &OpenConversation,
        stop: CancellationToken,
    ) -> AbortOnDropHandle<()> {
        let store = self.storage.store.clone();
        let lease = conversation.lease().clone();
        AbortOnDropHandle::new(tokio::spawn(async move {
            loop {
                tokio::time::sleep(RENEWAL_INTERVAL).await;
                let renewal = ConversationUpdate::new(&lease, LeaseAction::Renew);
                if matches!(store.update_conversation(renewal).await, Ok(SaveOutcome::LeaseLost)) {
                    stop.cancel();
                }
            }
        }))
    }
}

/// A message with files and no text is titled after its first file.
fn derive_message_title(message: &UserMessage) -> String {
    match message.files.first() {
        Some(reference) if message.text.trim().is_empty() => derive_title(&reference.file.file_name),
        _ => derive_title(&message.text),
    }
}
