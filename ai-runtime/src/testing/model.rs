use std::{
    collections::VecDeque,
    fmt,
    sync::{Arc, Mutex, PoisonError},
};

use serde_json::Value;

use super::{Reply, sample::generate_sample};
use crate::provider::{Adapter, ModelMessage, ModelRequest, Provider, ReplyStream};

/// A demo can run for days, so older requests are evicted.
const MAX_STORED_REQUESTS: usize = 64;

/// A model that replies from a script. Pass it, or a clone, to [`Builder::provider`](crate::Builder::provider).
#[derive(Clone)]
pub struct ScriptedModel(Arc<Script>);

struct Script {
    create_reply: Box<dyn Fn(&ModelRequest) -> Reply + Send + Sync>,
    requests: Mutex<VecDeque<ModelRequest>>,
}

impl ScriptedModel {
    /// Returns `replies` in order, one for each step. Any further request fails.
    pub fn new(replies: impl IntoIterator<Item = Reply>) -> Self {
        let replies = Mutex::new(VecDeque::from_iter(replies));
        Self::from_fn(move |_| {
            let next_reply = replies.lock().unwrap_or_else(PoisonError::into_inner).pop_front();
            next_reply.unwrap_or_else(|| Reply::default().then_fail("The scripted model has no reply left"))
        })
    }

    /// Computes each reply from the request.
    pub fn from_fn(reply: impl Fn(&ModelRequest) -> Reply + Send + Sync + 'static) -> Self {
        Self(Arc::new(Script { create_reply: Box::new(reply), requests: Mutex::default() }))
    }

    /// Answers each message by calling every offered tool once, with arguments generated from its schema, and then
    /// replies with a fixed text.
    ///
    /// It uses a value from the schema's `examples` if there is one. Otherwise it uses the simplest valid value, and
    /// omits optional arguments. It cannot satisfy a `pattern` without an example.
    pub fn calling_every_tool() -> Self {
        Self::from_fn(|request| match request.messages.last() {
            Some(ModelMessage::User(_)) if !request.tools.is_empty() => {
                request.tools.iter().fold(Reply::default(), |reply, tool| {
                    let schema: Value = tool.parameters.parse().unwrap_or_default();
                    reply.and_call(&tool.id, generate_sample(&schema))
                })
            }
            _ => Reply::text("I called every tool."),
        })
    }

    /// The latest 64 requests, oldest first.
    pub fn requests(&self) -> Vec<ModelRequest> {
        self.0.requests.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }
}

impl fmt::Debug for ScriptedModel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ScriptedModel").finish_non_exhaustive()
    }
}

impl From<ScriptedModel> for Provider {
    fn from(model: ScriptedModel) -> Self {
        Self::custom("scripted", "scripted", model)
    }
}

impl Adapter for ScriptedModel {
    fn reply(&self, request: ModelRequest) -> ReplyStream {
        let reply = (self.0.create_reply)(&request);
        let mut requests = self.0.requests.lock().unwrap_or_else(PoisonError::into_inner);
        if requests.len() == MAX_STORED_REQUESTS {
            requests.pop_front();
        }
        requests.push_back(request);
        reply.into_events()
    }
}
