//! A program's CPU time, and its time slices on the shared cores.

use std::{
    cell::Cell,
    num::NonZero,
    sync::LazyLock,
    thread::available_parallelism,
    time::{Duration, Instant},
};

use tokio::{
    runtime::Handle,
    sync::{Semaphore, SemaphorePermit},
};

use crate::limits;

/// How long a program runs before it yields to the next in the queue.
const TIME_SLICE: Duration = Duration::from_millis(10);

/// Half of the cores are always left to the rest of the host.
static CPU_PERMITS: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new((available_parallelism().map_or(1, NonZero::get) / 2).max(1)));

pub(super) struct CpuBudget {
    runtime: Handle,
    permit: Cell<Option<SemaphorePermit<'static>>>,
    slice_started_at: Cell<Instant>,
    /// The total of the completed slices.
    used_time: Cell<Duration>,
}

impl CpuBudget {
    pub(super) fn new(runtime: Handle) -> Self {
        Self {
            runtime,
            permit: Cell::default(),
            slice_started_at: Cell::new(Instant::now()),
            used_time: Cell::default(),
        }
    }

    /// Blocks until a CPU permit is available.
    pub(super) fn acquire_permit(&self) {
        self.permit.set(self.runtime.block_on(CPU_PERMITS.acquire()).ok());
        self.slice_started_at.set(Instant::now());
    }

    pub(super) fn release_permit(&self) {
        self.permit.take();
        self.used_time.set(self.used_time.get() + self.slice_started_at.get().elapsed());
    }

    pub(super) fn yield_if_slice_expired(&self) {
        if self.slice_started_at.get().elapsed() > TIME_SLICE {
            self.release_permit();
            self.acquire_permit();
        }
    }

    pub(super) fn is_exhausted(&self) -> bool {
        self.used_time.get() + self.slice_started_at.get().elapsed() > limits::MAX_CODE_CPU_TIME
    }
}
