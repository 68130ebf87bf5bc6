//! Runs cargo from inside a test.

use std::{env, process::Command};

/// Creates a cargo command that reuses the artifacts of the outer build.
pub(crate) fn create_command() -> Command {
    let mut command = Command::new(env!("CARGO"));
    // Build scripts watch the variables that cargo sets for a test, and would rerun because of them.
    for (name, _) in env::vars() {
        if name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") {
            command.env_remove(name);
        }
    }
    command
}
