use std::{
    num::NonZeroU32,
    sync::atomic::{AtomicU32, Ordering},
};

use governor::{DefaultKeyedRateLimiter, Quota, clock::Clock};

use crate::{
    error::{Error, ErrorCode, Result},
    types::Owner,
};

/// The number of checks between two evictions of idle users.
const CHECKS_PER_EVICTION: u32 = 4096;

/// Limits the chats of each user, in this process.
pub(crate) struct RateLimiter {
    limiter: Option<DefaultKeyedRateLimiter<Owner>>,
    chats_per_minute: u32,
    check_count: AtomicU32,
}

impl RateLimiter {
    /// Zero disables the limit.
    pub(crate) fn new(chats_per_minute: u32) -> Self {
        let limiter = NonZeroU32::new(chats_per_minute).map(Quota::per_minute).map(governor::RateLimiter::keyed);
        Self { limiter, chats_per_minute, check_count: AtomicU32::new(0) }
    }

    /// Counts one chat, or fails if `owner` has reached the limit.
    pub(crate) fn check_rate(&self, owner: &Owner) -> Result<()> {
        let Some(limiter) = &self.limiter else { return Ok(()) };
        if self.check_count.fetch_add(1, Ordering::Relaxed).is_multiple_of(CHECKS_PER_EVICTION) {
            limiter.retain_recent();
        }
        limiter.check_key(owner).map_err(|denial| {
            let message = format!("Too many chats: the limit is {} a minute", self.chats_per_minute);
            Error::new(ErrorCode::RateLimited, message).with_retry_after(denial.wait_time_from(limiter.clock().now()))
        })
    }
}
