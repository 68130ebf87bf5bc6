//! The events of a detached run, buffered while it lasts. Each client reads at its own pace, without backpressure.

use futures_util::{Stream, StreamExt, future::BoxFuture, stream};
use tokio::sync::watch;

use crate::{
    execution::EventSink,
    types::{AgentEvent, Log, Part, Turn},
};

const MAX_DELTA_BYTES: usize = 16 * 1024;

#[derive(Default)]
struct ReplayBuffer {
    /// Adjacent deltas are merged.
    events: Vec<AgentEvent>,
    /// The content of the assistant's message from before this run.
    earlier_events: Vec<AgentEvent>,
}

pub(in crate::runner) struct ReplayWriter(watch::Sender<ReplayBuffer>);

#[derive(Clone)]
pub(in crate::runner) struct ReplayReader(watch::Receiver<ReplayBuffer>);

impl ReplayWriter {
    pub(super) fn new() -> Self {
        Self(watch::Sender::default())
    }

    pub(super) fn create_reader(&self) -> ReplayReader {
        ReplayReader(self.0.subscribe())
    }

    /// For a run that resumes `turn`.
    pub(super) fn set_earlier_steps(&self, log: &Log, turn: &Turn) {
        let mut events = Vec::new();
        for step in &turn.steps {
            events.extend(step.parts.iter().map(|part| match part {
                Part::Text(text) => AgentEvent::TextDelta { text: text.clone() },
                Part::Reasoning(text) => AgentEvent::ReasoningDelta { text: text.clone() },
                Part::Call(step_call) => AgentEvent::ToolCall { call: step_call.call.clone() },
            }));
            events.push(AgentEvent::Usage { usage: step.usage });
            events.extend(step.calls().flat_map(|step_call| log.build_status_events(step_call)));
        }
        self.0.send_modify(|buffer| buffer.earlier_events = events);
    }
}

impl EventSink for ReplayWriter {
    fn emit(&self, event: AgentEvent) -> BoxFuture<'_, ()> {
        self.0.send_modify(|buffer| match (buffer.events.last_mut(), event) {
            (Some(AgentEvent::TextDelta { text }), AgentEvent::TextDelta { text: delta })
            | (Some(AgentEvent::ReasoningDelta { text }), AgentEvent::ReasoningDelta { text: delta }) => {
                text.push_str(&delta);
            }
            (_, event) => buffer.events.push(event),
        });
        Box::pin(async {})
    }
}

impl ReplayReader {
    /// The run's own events.
    pub(super) fn follow_run(self) -> impl Stream<Item = AgentEvent> + Send + use<> {
        stream::unfold((self.0, ReplayCursor::default()), async |(mut buffer, mut cursor)| {
            loop {
                let next_event = cursor.read_next(&buffer.borrow_and_update().events);
                match next_event {
                    Some(event) => return Some((event, (buffer, cursor))),
                    None => buffer.changed().await.ok()?,
                }
            }
        })
    }

    /// The whole of the assistant's message, including the steps of earlier runs.
    pub(in crate::runner) fn replay_message(self) -> impl Stream<Item = AgentEvent> + Send + use<> {
        let mut earlier_events = self.0.borrow().earlier_events.clone();
        // They follow `thread`, which is always the first event.
        self.follow_run()
            .flat_map(move |event| stream::iter([event].into_iter().chain(std::mem::take(&mut earlier_events))))
    }
}

#[derive(Default)]
struct ReplayCursor {
    event_index: usize,
    /// The bytes of that event's text that have been read.
    text_offset: usize,
}

impl ReplayCursor {
    fn read_next(&mut self, events: &[AgentEvent]) -> Option<AgentEvent> {
        loop {
            let event = events.get(self.event_index)?;
            let (AgentEvent::TextDelta { text: full_text } | AgentEvent::ReasoningDelta { text: full_text }) = event
            else {
                self.event_index += 1;
                return Some(event.clone());
            };
            let end_offset = full_text.floor_char_boundary(self.text_offset + MAX_DELTA_BYTES);
            let text = full_text[self.text_offset..end_offset].to_owned();
            self.text_offset = end_offset;
            match event {
                // The last delta can still grow.
                _ if text.is_empty() && self.event_index + 1 == events.len() => return None,
                _ if text.is_empty() => *self = Self { event_index: self.event_index + 1, text_offset: 0 },
                AgentEvent::TextDelta { .. } => return Some(AgentEvent::TextDelta { text }),
                _ => return Some(AgentEvent::ReasoningDelta { text }),
            }
        }
    }
}
