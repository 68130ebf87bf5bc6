use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::Duration,
};

use jiff::Timestamp;

/// The time by which actions and leases expire: the system time, plus an offset that tests can advance.
///
/// Give a clone to [`Builder::clock`](crate::Builder::clock).
#[derive(Debug, Clone, Default)]
pub struct Clock {
    offset_ms: Arc<AtomicI64>,
}

impl Clock {
    /// A clock that shows the system's time.
    pub fn new() -> Self {
        Self::default()
    }

    /// Advances this clock and all of its clones.
    pub fn advance(&self, by: Duration) {
        self.offset_ms.fetch_add(i64::try_from(by.as_millis()).unwrap_or(i64::MAX), Ordering::Relaxed);
    }

    /// The current time in whole milliseconds, as the store keeps it.
    pub fn now(&self) -> Timestamp {
        let millis = Timestamp::now().as_millisecond().saturating_add(self.offset_ms.load(Ordering::Relaxed));
        Timestamp::from_millisecond(millis).unwrap_or(Timestamp::MAX)
    }

    pub(crate) fn before(&self, age: Duration) -> Timestamp {
        self.now().checked_sub(age).unwrap_or(Timestamp::MIN)
    }

    pub(crate) fn compute_deadline(&self, delay: Duration) -> Timestamp {
        self.now().checked_add(delay).unwrap_or(Timestamp::MAX)
    }
}

/// The schema of a [`Timestamp`].
#[derive(schemars::JsonSchema)]
#[schemars(inline, description = "", extend("format" = "date-time"))]
pub(crate) struct TimestampSchema(#[expect(dead_code)] String);
