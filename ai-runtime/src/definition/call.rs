//! The state of one tool call.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use crate::{
    limits,
    types::{Card, Clock, Preview, new_id},
};

/// The current call, which is injected into a tool as `&Call`.
///
/// Use `Call::default()` to call a tool as an ordinary function.
#[derive(Debug, Clone)]
pub struct Call(Arc<CallState>);

#[derive(Debug)]
struct CallState {
    idempotency_key: String,
    created_at: Timestamp,
    approved_preview: Option<Preview>,
    cancellation: CancellationToken,
    card_buffer: Mutex<CardBuffer>,
}

#[derive(Debug, Default)]
struct CardBuffer {
    cards: Vec<Card>,
    total_bytes: usize,
}

impl Call {
    pub(crate) fn new(idempotency_key: String, created_at: Timestamp, approved_preview: Option<Preview>) -> Self {
        Self(Arc::new(CallState {
            idempotency_key,
            created_at,
            approved_preview,
            cancellation: CancellationToken::new(),
            card_buffer: Mutex::default(),
        }))
    }

    /// Shows a [`Card`], or a reference to an [`#[ai_card]`](crate::ai_card) type, once the tool has succeeded.
    ///
    /// A card is logged and dropped if it has the reserved component id `approval`, or if the call's cards would exceed
    /// 1 MiB in total.
    pub fn show(&self, card: impl Into<Card>) {
        let card = card.into();
        if card.component_id == Card::APPROVAL {
            tracing::error!("a tool's card was dropped: the component id `{}` is reserved", Card::APPROVAL);
            return;
        }
        let mut buffer = self.lock_card_buffer();
        let total_bytes = buffer.total_bytes + card.component_id.len() + card.payload.as_str().len();
        if total_bytes > limits::MAX_CARD_BYTES {
            tracing::error!(
                card.component_id,
                "a tool's card was dropped: the cards of one call are limited to {} bytes",
                limits::MAX_CARD_BYTES
            );
            return;
        }
        buffer.total_bytes = total_bytes;
        buffer.cards.push(card);
    }

    /// The cards shown so far.
    pub fn cards(&self) -> Vec<Card> {
        self.lock_card_buffer().cards.clone()
    }

    /// The time at which the model made the call. A preview, its re-check and the mutation all get the same value.
    pub fn now(&self) -> Timestamp {
        self.0.created_at
    }

    /// A key for services that deduplicate requests. For a mutation and its preview it is the action's id.
    pub fn idempotency_key(&self) -> &str {
        &self.0.idempotency_key
    }

    /// The preview that the user confirmed, for a conditional write. Only a mutation has one.
    pub fn approved(&self) -> Option<&Preview> {
        self.0.approved_preview.as_ref()
    }

    /// Whether the call was stopped or timed out. An async tool's future is dropped then; a sync tool should poll this.
    pub fn is_cancelled(&self) -> bool {
        self.0.cancellation.is_cancelled()
    }

    /// Completes when the call is stopped or times out. Use it to cancel tasks that the tool has spawned.
    pub fn cancelled(&self) -> impl Future<Output = ()> + Send + use<> {
        self.0.cancellation.clone().cancelled_owned()
    }

    pub(crate) fn cancellation(&self) -> &CancellationToken {
        &self.0.cancellation
    }

    fn lock_card_buffer(&self) -> MutexGuard<'_, CardBuffer> {
        self.0.card_buffer.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Default for Call {
    fn default() -> Self {
        Self::new(new_id("call"), Clock::new().now(), None)
    }
}
