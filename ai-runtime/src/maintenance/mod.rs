//! Operating a process: background tasks, the sweeper, erasure, the health check and graceful shutdown.
//!
//! Any number of processes can run these on one database concurrently.

mod background;
mod erasure;
mod health;
mod outbox_poller;
mod sweeper;

pub use self::health::Health;
pub(crate) use self::{
    background::{BackgroundTasks, BackgroundWorkers},
    erasure::Eraser,
    health::{HealthChecker, TenantHealth},
    outbox_poller::OutboxPoller,
    sweeper::Sweeper,
};
