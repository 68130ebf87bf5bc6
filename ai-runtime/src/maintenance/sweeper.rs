use std::{future::pending, sync::Arc, time::Duration};

use jiff::Timestamp;

use crate::{
    attachment::AttachmentService,
    error::Result,
    gate::ActionReader,
    polling::{FAST_POLL_INTERVAL, wait_for_next_poll},
    store::{DeletionScope, Store},
    tenant::TenantService,
    types::Clock,
};

const SWEEP_INTERVAL: Duration = Duration::from_mins(5);

/// Expires overdue actions, subscribers and uploads, rotates keys, and applies the retention period.
pub(crate) struct Sweeper {
    store: Arc<Store>,
    actions: Arc<ActionReader>,
    tenants: Arc<TenantService>,
    attachments: Arc<AttachmentService>,
    clock: Clock,
    retention: Option<Duration>,
}

impl Sweeper {
    pub(crate) fn new(
        store: Arc<Store>,
        actions: Arc<ActionReader>,
        tenants: Arc<TenantService>,
        attachments: Arc<AttachmentService>,
        clock: Clock,
        retention: Option<Duration>,
    ) -> Self {
        Self { store, actions, tenants, attachments, clock, retention }
    }

    pub(crate) async fn sweep_once(&self) -> Result<()> {
        self.actions.expire_overdue_actions(None).await?;
        self.store.remove_expired_subscribers(&self.clock).await?;
        self.tenants.reseal_keys().await?;
        if let Some(retention) = self.retention {
            self.store.erase_data(DeletionScope::OlderThan(self.clock.before(retention))).await?;
        }
        self.attachments.remove_expired_files().await
    }

    /// Sweeps first at start-up, when a crash may have left work behind. It polls the clock, since tests advance that.
    pub(super) async fn sweep_periodically(&self) -> ! {
        let mut next_sweep_at = Timestamp::MIN;
        loop {
            let now = self.clock.now();
            let mut result = Ok(());
            if now >= next_sweep_at {
                result = self.sweep_once().await;
                if result.is_ok() {
                    next_sweep_at = now.checked_add(SWEEP_INTERVAL).unwrap_or(Timestamp::MAX);
                }
            }
            wait_for_next_poll(&result, FAST_POLL_INTERVAL, pending::<()>()).await;
        }
    }
}
