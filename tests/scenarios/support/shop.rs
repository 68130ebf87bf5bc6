//! The shop example as a real process. `ai-server` is built into the same directory.

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

use serde_json::Value;
use tests::Server;
use tokio::process::Command;

pub(crate) static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
    let output = super::cargo::create_command()
        .args(["build", "--workspace", "--bin", "shop", "--bin", "ai-server", "--message-format=json"])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let programs = messages.filter_map(|message| message.unwrap()["executable"].as_str().map(PathBuf::from));
    programs.last().unwrap().with_file_name("shop")
});

pub(crate) fn create_command(data_directory: &Path) -> Command {
    let mut command = Command::new(&*PROGRAM);
    command.env_clear().env("PORT", "0").env("AI_DATA_DIR", data_directory).kill_on_drop(true);
    command
}

pub(crate) async fn start_shop(data_directory: &Path, variables: &[(&str, &str)]) -> Server {
    Server::start(create_command(data_directory).envs(variables.iter().copied())).await.expect("the shop starts")
}
