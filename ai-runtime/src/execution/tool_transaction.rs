//! The database transaction that is injected into a mutation or a preview.

use std::{sync::Arc, time::Duration};

use backon::ExponentialBuilder;

use crate::{
    error::{Error, Result},
    store::{Store, Transaction},
    types::Caller,
};

/// Returns the Postgres settings under which a caller's tools and previews run.
pub(crate) type TransactionHook = Box<dyn Fn(&Caller) -> Vec<(String, String)> + Send + Sync>;

pub(crate) struct ToolTransactions {
    store: Arc<Store>,
    hook: Option<TransactionHook>,
    tool_timeout: Duration,
}

impl ToolTransactions {
    pub(crate) fn new(store: Arc<Store>, hook: Option<TransactionHook>, tool_timeout: Duration) -> Self {
        Self { store, hook, tool_timeout }
    }

    pub(crate) async fn begin_transaction(&self) -> Result<Transaction> {
        self.store.begin_tool_transaction(self.tool_timeout).await
    }

    /// Prepares `transaction` for the host's code: applies the caller's settings and sets a savepoint.
    pub(crate) async fn apply_caller_settings(&self, transaction: &mut Transaction, caller: &Caller) -> Result<()> {
        let settings = self.hook.as_ref().map_or_default(|hook| hook(caller));
        // Where roles are named after tenants, a tenant called "none" would get the pool's own role.
        if settings.iter().any(|(name, value)| name.eq_ignore_ascii_case("role") && value == "none") {
            return Err(Error::internal("`on_transaction` gave the role `none`, which confines nothing"));
        }
        Ok(transaction.apply_settings(settings).await?)
    }
}

/// The retries of a transaction that conflicted with a concurrent one. After them the database is reported as busy.
pub(crate) fn build_conflict_backoff() -> ExponentialBuilder {
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(5)).with_jitter().with_max_times(4)
}
