//! Programs that need npm packages.

use std::{
    path::{Path, PathBuf},
    sync::Once,
};

use tokio::process::Command;

/// The stdout and stderr of a command that failed.
#[derive(Debug)]
pub(crate) struct CommandError(String);

impl std::fmt::Display for CommandError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

pub(crate) fn get_clients_directory() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("clients")
}

pub(crate) fn install_packages(directory: &Path) {
    let mut npm = std::process::Command::new("npm");
    npm.args(["ci", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund"]).current_dir(directory);
    let output = npm.output().expect("these tests need Node.js 26 or newer, with npm");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// Runs `command` in `tests/clients`, after installing its packages.
pub(crate) async fn run_in_clients(command: &mut Command) -> Result<(), CommandError> {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| install_packages(&get_clients_directory()));
    run_command(command.current_dir(get_clients_directory())).await
}

/// Runs the Node.js test file `file` in `tests/clients`.
pub(crate) async fn run_test_file(file: &str, variables: &[(&str, &str)]) {
    let mut command = Command::new("node");
    command.args(["--test", "--test-timeout=60000", file]).envs(variables.iter().copied());
    run_in_clients(&mut command).await.unwrap_or_else(|output| panic!("{variables:?}: {output}"));
}

/// Runs `command` to completion, and fails if its exit status is not zero.
pub(crate) async fn run_command(command: &mut Command) -> Result<(), CommandError> {
    let output = command.output().await.unwrap();
    if output.status.success() {
        Ok(())
    } else {
        Err(CommandError(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()))
    }
}
