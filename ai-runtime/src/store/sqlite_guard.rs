//! SQLite hooks that are active while a tool has the connection.
//!
//! On some errors SQLite rolls back the transaction itself, and then autocommits each later statement. It also keeps
//! running a statement after the future that started it is dropped.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use sqlx::SqliteConnection;

/// The number of virtual machine instructions between two checks of `is_interrupted`.
const PROGRESS_HANDLER_INTERVAL: i32 = 10_000;

/// Blocks commits until it is dropped. The hooks then stay on the pooled connection, with no effect.
pub(super) struct SqliteGuard {
    flags: Arc<HookFlags>,
}

struct HookFlags {
    is_commit_blocked: AtomicBool,
    is_interrupted: AtomicBool,
}

impl SqliteGuard {
    pub(super) async fn install_hooks(connection: &mut SqliteConnection) -> sqlx::Result<Self> {
        let mut handle = connection.lock_handle().await?;
        let flags = Arc::new(HookFlags { is_commit_blocked: true.into(), is_interrupted: false.into() });
        let commit_flags = flags.clone();
        handle.set_commit_hook(move || !commit_flags.is_commit_blocked.load(SeqCst));
        let progress_flags = flags.clone();
        handle.set_progress_handler(PROGRESS_HANDLER_INTERVAL, move || !progress_flags.is_interrupted.load(SeqCst));
        Ok(Self { flags })
    }

    /// Returns once no statement is running.
    pub(super) async fn interrupt_statement(&self, connection: &mut SqliteConnection) -> sqlx::Result<()> {
        self.flags.is_interrupted.store(true, SeqCst);
        let lock_result = connection.lock_handle().await.map(drop);
        self.flags.is_interrupted.store(false, SeqCst);
        lock_result
    }
}

impl Drop for SqliteGuard {
    fn drop(&mut self) {
        self.flags.is_commit_blocked.store(false, SeqCst);
        self.flags.is_interrupted.store(false, SeqCst);
    }
}
