use std::time::{Duration, Instant};

use crate::error::{ExtractError, Result};

/// The time limit for one extractor on one file.
pub const EXTRACTION_TIMEOUT: Duration = Duration::from_secs(10);

/// A thread cannot be cancelled, so each parser checks this periodically.
#[derive(Clone, Copy)]
pub(crate) struct Deadline {
    expires_at: Instant,
}

impl Deadline {
    pub(crate) fn from_now() -> Self {
        Self { expires_at: Instant::now() + EXTRACTION_TIMEOUT }
    }

    pub(crate) fn check_expiry(self) -> Result<()> {
        if Instant::now() < self.expires_at { Ok(()) } else { Err(ExtractError::Timeout) }
    }
}
