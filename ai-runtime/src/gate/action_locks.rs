use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError, Weak},
};

use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard};

use crate::types::Owner;

type ActionKey = (Owner, String);

/// Per-action mutexes, so that concurrent confirms of one action use one pooled connection.
#[derive(Default)]
pub(super) struct ActionLocks(Mutex<HashMap<ActionKey, Weak<AsyncMutex<()>>>>);

impl ActionLocks {
    pub(super) async fn lock_action(&self, owner: &Owner, action_id: &str) -> OwnedMutexGuard<()> {
        self.get_or_create_lock((owner.clone(), action_id.to_owned())).lock_owned().await
    }

    fn get_or_create_lock(&self, key: ActionKey) -> Arc<AsyncMutex<()>> {
        let mut locks = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // Evicting only when the map would grow keeps the amortized cost constant.
        if locks.len() == locks.capacity() {
            locks.retain(|_, lock| lock.strong_count() > 0);
        }
        let entry = locks.entry(key).or_default();
        entry.upgrade().unwrap_or_else(|| {
            let lock = Arc::default();
            *entry = Arc::downgrade(&lock);
            lock
        })
    }
}
