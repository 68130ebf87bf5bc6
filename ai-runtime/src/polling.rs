//! The intervals at which background tasks poll the database.

use std::time::Duration;

use tokio::time::{sleep, timeout};

use crate::error::Result;

/// The maximum delay before a process sees another's stop request or browser event.
pub(crate) const FAST_POLL_INTERVAL: Duration = Duration::from_millis(250);
pub(crate) const SLOW_POLL_INTERVAL: Duration = Duration::from_secs(1);
/// Longer than the others, because the store logs the cause of each failed poll.
pub(crate) const FAILED_POLL_INTERVAL: Duration = Duration::from_secs(3);

/// Waits for `interval` or until `wakeup` completes. After a failed poll it waits for [`FAILED_POLL_INTERVAL`].
pub(crate) async fn wait_for_next_poll<T>(last_result: &Result<T>, interval: Duration, wakeup: impl Future) {
    match last_result {
        Ok(_) => drop(timeout(interval, wakeup).await),
        Err(_) => sleep(FAILED_POLL_INTERVAL).await,
    }
}
