//! The runs of this process, and stopping a run from any process.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio_util::sync::CancellationToken;

use crate::{
    error::Result,
    store::Store,
    types::{Clock, new_id},
};

/// A process that has not seen a stop request by then has lost its lease anyway.
const STOP_REQUEST_TTL: Duration = Duration::from_secs(60);

pub(crate) struct RunRegistry {
    store: Arc<Store>,
    clock: Clock,
    /// Keyed by the run's lease token.
    stop_signals: Mutex<HashMap<String, CancellationToken>>,
}

/// Unregisters its run when dropped.
pub(crate) struct RunGuard {
    registry: Arc<RunRegistry>,
    lease_token: String,
}

impl RunRegistry {
    pub(crate) fn new(store: Arc<Store>, clock: Clock) -> Self {
        Self { store, clock, stop_signals: Mutex::default() }
    }

    /// Assigns a lease token to the run that `stop` stops.
    pub(crate) fn register_run(self: &Arc<Self>, stop: CancellationToken) -> RunGuard {
        let lease_token = new_id("run");
        self.lock().insert(lease_token.clone(), stop);
        RunGuard { registry: self.clone(), lease_token }
    }

    /// Signals the run directly if it is in this process, and otherwise through the store.
    pub(super) async fn request_stop(&self, lease_token: &str) -> Result<()> {
        if let Some(stop) = self.lock().get(lease_token) {
            stop.cancel();
            return Ok(());
        }
        self.store.request_stop(lease_token, self.clock.now(), self.clock.before(STOP_REQUEST_TTL)).await
    }

    /// Stops the local runs for which another process has stored a request.
    pub(crate) async fn poll_stop_requests(&self) -> Result<()> {
        if self.lock().is_empty() {
            return Ok(());
        }
        for lease_token in self.store.list_stop_requests().await? {
            if let Some(stop) = self.lock().get(&lease_token) {
                stop.cancel();
            }
        }
        Ok(())
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, CancellationToken>> {
        self.stop_signals.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl RunGuard {
    pub(crate) fn lease_token(&self) -> &str {
        &self.lease_token
    }
}

impl Drop for RunGuard {
    fn drop(&mut self) {
        self.registry.lock().remove(&self.lease_token);
    }
}
