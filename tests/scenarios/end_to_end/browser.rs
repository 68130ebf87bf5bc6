//! The web components in Chromium, against the real shop and the real `ai-server`. The flows are in `tests/browser`.

use std::path::Path;

use tests::{Database, Postgres};
use tokio::process::Command;

use crate::support::{node, shop::PROGRAM};

#[tokio::test]
async fn every_flow_passes_and_axe_reports_no_serious_violation() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("browser");
    node::install_packages(&directory);
    node::install_packages(&directory.join("../../examples/react"));
    let database = Database::postgres(Postgres::shared()).await;
    let mut command = Command::new("node");
    command.args(["--test", "--test-concurrency=1", "--test-reporter=spec"]).current_dir(directory);
    command
        .env("SHOP", &*PROGRAM)
        .env("AI_SERVER", PROGRAM.with_file_name("ai-server"))
        .env("DATABASE_URL", &database.url);
    node::run_command(&mut command).await.unwrap_or_else(|output| panic!("{output}"));
}
