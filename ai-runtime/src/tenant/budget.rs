//! The daily token budget.

use std::sync::Arc;

use super::EffectiveSettings;
use crate::{
    error::{Error, ErrorCode, Result},
    store::{Day, Store},
    types::Clock,
};

pub(crate) struct TokenBudget {
    store: Arc<Store>,
    clock: Clock,
}

impl TokenBudget {
    pub(crate) fn new(store: Arc<Store>, clock: Clock) -> Self {
        Self { store, clock }
    }

    /// Steps in flight are not counted yet, so the day's total can end slightly above the budget.
    pub(crate) async fn check_remaining_tokens(&self, tenant_id: &str, settings: &EffectiveSettings<'_>) -> Result<()> {
        let Some(budget) = settings.daily_token_budget() else { return Ok(()) };
        let now = self.clock.now();
        let used_tokens = Box::pin(self.store.get_daily_token_count(tenant_id, Day::from_timestamp(now))).await?;
        (used_tokens < budget).ok_or_else(|| {
            let message = format!("Today's budget of {budget} tokens is used up; it starts again at midnight UTC");
            Error::new(ErrorCode::BudgetExceeded, message).with_retry_after(Day::compute_time_until_midnight(now))
        })
    }
}
