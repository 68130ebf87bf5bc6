//! The detached runs of this process that a client can rejoin.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use super::replay::{ReplayReader, ReplayWriter};
use crate::{conversation::OpenConversation, runner::admission::Run, types::Owner};

type ConversationKey = (Owner, String);

#[derive(Clone)]
pub(in crate::runner) struct Replay {
    pub(in crate::runner) agent_id: String,
    pub(in crate::runner) reader: ReplayReader,
    lease_token: String,
}

#[derive(Default)]
pub(in crate::runner) struct ReplayRegistry(Mutex<HashMap<ConversationKey, Replay>>);

/// Unregisters its run when dropped.
pub(in crate::runner) struct ReplayGuard<'a> {
    registry: &'a ReplayRegistry,
    key: ConversationKey,
    lease_token: String,
}

impl ReplayRegistry {
    /// `resumed_index` is the index of the turn that the run resumes, whose earlier steps are replayed too.
    pub(in crate::runner) fn register_run(
        &self,
        run: &Run,
        conversation: &OpenConversation,
        writer: &ReplayWriter,
        resumed_index: Option<usize>,
    ) -> ReplayGuard<'_> {
        let log = conversation.log();
        if let Some(turn) = resumed_index.and_then(|index| log.turns.get(index)) {
            writer.set_earlier_steps(log, turn);
        }
        let key = (run.caller().owner().clone(), conversation.id().to_owned());
        let lease_token = run.guard.lease_token().to_owned();
        let agent_id = run.authorization().agent().id.clone();
        let replay = Replay { agent_id, reader: writer.create_reader(), lease_token: lease_token.clone() };
        self.lock().insert(key.clone(), replay);
        ReplayGuard { registry: self, key, lease_token }
    }

    pub(in crate::runner) fn find_replay(&self, owner: &Owner, conversation_id: &str) -> Option<Replay> {
        self.lock().get(&(owner.clone(), conversation_id.to_owned())).cloned()
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<ConversationKey, Replay>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for ReplayGuard<'_> {
    fn drop(&mut self) {
        let mut replays = self.registry.lock();
        // The lease has been released, so the entry may already be the next run's.
        if replays.get(&self.key).is_some_and(|replay| replay.lease_token == self.lease_token) {
            replays.remove(&self.key);
        }
    }
}
