use std::{
    fmt,
    pin::Pin,
    sync::{Arc, Mutex, OnceLock, PoisonError},
    task::{Context, Poll, ready},
};

use futures_util::{Stream, StreamExt, stream::BoxStream};

use crate::{
    error::{Error, Result},
    types::{AgentEvent, Answer},
};

/// The events of one run, as a [`Stream`]. Dropping it stops the run, unless the agent is `detached`.
pub struct Events {
    /// The mutex is never locked. It only makes this type `Sync`.
    source: Mutex<BoxStream<'static, AgentEvent>>,
    is_finished: bool,
    /// Set by the run before it emits [`AgentEvent::Error`].
    error: Arc<OnceLock<Error>>,
}

impl Events {
    pub(in crate::runner) fn new(source: impl Stream<Item = AgentEvent> + Send + 'static) -> Self {
        Self { source: Mutex::new(source.boxed()), is_finished: false, error: Arc::default() }
    }

    /// The next event, or `None` after [`AgentEvent::Done`].
    pub async fn next(&mut self) -> Option<AgentEvent> {
        StreamExt::next(self).await
    }

    /// Reads the run to its end.
    pub(crate) async fn collect_answer(mut self) -> Result<Answer> {
        let mut answer = Answer::default();
        while let Some(event) = self.next().await {
            answer.push(event);
        }
        match self.error.get() {
            Some(error) => Err(error.clone().in_conversation(answer.conversation_id)),
            None => Ok(answer),
        }
    }

    pub(super) fn error_slot(&self) -> &Arc<OnceLock<Error>> {
        &self.error
    }
}

impl Stream for Events {
    type Item = AgentEvent;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<AgentEvent>> {
        if self.is_finished {
            return Poll::Ready(None);
        }
        let event = ready!(self.source.get_mut().unwrap_or_else(PoisonError::into_inner).poll_next_unpin(cx));
        self.is_finished = matches!(event, None | Some(AgentEvent::Done { .. }));
        Poll::Ready(event)
    }
}

impl fmt::Debug for Events {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Events").finish_non_exhaustive()
    }
}
