//! Graceful shutdown: the signals, and the tasks that must finish before the process exits.

use std::time::Duration;

use tokio::{task::JoinHandle, time::timeout};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::Instrument;

use crate::error::{Error, ErrorCode, Result};

/// How long runs that are stopped at the end of the grace period have to save their text.
const SAVE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct Shutdown {
    tasks: TaskTracker,
    started: CancellationToken,
    grace_period_expired: CancellationToken,
}

impl Shutdown {
    pub(crate) fn build_error() -> Error {
        Error::new(ErrorCode::ShuttingDown, "The server is restarting; try again").with_retry_after(Duration::ZERO)
    }

    /// Cancelled when shutdown begins.
    pub(crate) fn started(&self) -> &CancellationToken {
        &self.started
    }

    /// Cancelled when the grace period ends, which stops the remaining runs.
    pub(crate) fn grace_period_expired(&self) -> &CancellationToken {
        &self.grace_period_expired
    }

    /// Rejects new work once shutdown has begun.
    pub(crate) fn check_running(&self) -> Result<()> {
        (!self.started.is_cancelled()).ok_or_else(Self::build_error)
    }

    /// Spawns a task that outlives its request, and that shutdown waits for.
    pub(crate) fn spawn_tracked<T: Send + 'static>(
        &self,
        task: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        self.tasks.spawn(task.in_current_span())
    }

    /// Begins shutdown, and returns whether all tracked tasks finished within `grace_period`.
    pub(crate) async fn drain_tasks(&self, grace_period: Duration) -> bool {
        self.started.cancel();
        self.tasks.close();
        let is_drained = timeout(grace_period, self.tasks.wait()).await.is_ok();
        self.grace_period_expired.cancel();
        timeout(SAVE_TIMEOUT, self.tasks.wait()).await.ok();
        is_drained
    }
}
