//! When a failed model request is retried, and when the next fallback model is used.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};

use crate::provider::{ProviderError, ProviderErrorKind};

/// Doubled for each retry. Jitter adds up to as much again.
const INITIAL_DELAY: Duration = Duration::from_millis(250);
/// The sum of all delays for one model. A user is waiting, and is better served by an error.
const MAX_TOTAL_BACKOFF: Duration = Duration::from_secs(30);

pub(super) enum Recovery {
    RetryAfter(Duration),
    UseFallback,
    Fail,
}

pub(super) struct RetryPolicy {
    max_retries: u32,
    /// The remaining delays for the current model. It is built at the first failure.
    delays: Option<ExponentialBackoff>,
    total_backoff: Duration,
}

impl RetryPolicy {
    pub(super) fn new(max_retries: u32) -> Self {
        Self { max_retries, delays: None, total_backoff: Duration::ZERO }
    }

    /// Each fallback model starts with all of its retries.
    pub(super) fn choose_recovery(&mut self, error: &ProviderError, has_fallback: bool) -> Recovery {
        if let Some(delay) = self.take_next_delay(error) {
            return Recovery::RetryAfter(delay);
        }
        if !has_fallback || error.kind() == ProviderErrorKind::BadRequest {
            return Recovery::Fail;
        }
        *self = Self::new(self.max_retries);
        Recovery::UseFallback
    }

    /// The provider's `Retry-After` takes precedence over the exponential backoff.
    fn take_next_delay(&mut self, error: &ProviderError) -> Option<Duration> {
        if !error.is_retryable() {
            return None;
        }
        let backoff = ExponentialBuilder::new().with_min_delay(INITIAL_DELAY).with_jitter();
        let delays = self.delays.get_or_insert_with(|| backoff.with_max_times(self.max_retries as usize).build());
        let default_delay = delays.next()?;
        let delay = error.retry_after().unwrap_or(default_delay);
        self.total_backoff = self.total_backoff.saturating_add(delay);
        (self.total_backoff <= MAX_TOTAL_BACKOFF).then_some(delay)
    }
}
