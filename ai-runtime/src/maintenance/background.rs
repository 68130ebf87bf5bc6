//! Starts the background tasks, and stops them at shutdown.

use std::{future::pending, sync::Arc, time::Duration};

use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{OutboxPoller, Sweeper};
use crate::{
    conversation::RunRegistry,
    error::Result,
    polling::{FAILED_POLL_INTERVAL, FAST_POLL_INTERVAL, wait_for_next_poll},
    shutdown::Shutdown,
    store::Store,
    tenant::TenantService,
};

/// How long shutdown waits to remove this process's subscription from a database that may be unreachable.
const UNSUBSCRIBE_TIMEOUT: Duration = Duration::from_secs(1);

/// What runs in the background.
pub(crate) struct BackgroundWorkers {
    pub(crate) store: Arc<Store>,
    pub(crate) tenants: Arc<TenantService>,
    pub(crate) sweeper: Arc<Sweeper>,
    pub(crate) outbox: Arc<OutboxPoller>,
    pub(crate) runs: Arc<RunRegistry>,
}

/// Dropping it cancels the background tasks.
pub(crate) struct BackgroundTasks {
    outbox: Arc<OutboxPoller>,
    shutdown: Arc<Shutdown>,
    cancellation: CancellationToken,
}

impl BackgroundTasks {
    /// Fails if the store is open and cannot be written to. If it is not open, the tasks start once it is.
    pub(crate) async fn start(workers: BackgroundWorkers, shutdown: Arc<Shutdown>) -> Result<Self> {
        let is_initialized = workers.store.is_open();
        if is_initialized {
            workers.initialize_store().await?;
        }
        let cancellation = CancellationToken::new();
        let tasks =
            Self { outbox: workers.outbox.clone(), shutdown: shutdown.clone(), cancellation: cancellation.clone() };
        tokio::spawn(cancellation.clone().run_until_cancelled_owned(async move {
            if !is_initialized {
                workers.wait_for_store().await;
            }
            workers.outbox.spawn_subscribers(&shutdown, &cancellation);
            tokio::join!(
                workers.sweeper.sweep_periodically(),
                workers.outbox.poll_outbox(),
                workers.poll_stop_requests()
            );
        }));
        Ok(tasks)
    }

    /// Returns whether all work in flight finished within `grace_period`.
    pub(crate) async fn shut_down(&self, grace_period: Duration) -> bool {
        let is_drained = self.shutdown.drain_tasks(grace_period).await;
        self.cancellation.cancel();
        timeout(UNSUBSCRIBE_TIMEOUT, self.outbox.unregister_process()).await.ok();
        is_drained
    }
}

impl Drop for BackgroundTasks {
    fn drop(&mut self) {
        self.cancellation.cancel();
    }
}

impl BackgroundWorkers {
    async fn initialize_store(&self) -> Result<()> {
        self.outbox.register_subscribers().await?;
        self.tenants.reseal_keys().await
    }

    async fn wait_for_store(&self) {
        while !self.store.retry_open().await || self.initialize_store().await.is_err() {
            sleep(FAILED_POLL_INTERVAL).await;
        }
    }

    async fn poll_stop_requests(&self) -> ! {
        loop {
            let result = self.runs.poll_stop_requests().await;
            wait_for_next_poll(&result, FAST_POLL_INTERVAL, pending::<()>()).await;
        }
    }
}
