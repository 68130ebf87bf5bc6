//! A small accounting host, and the stress tests of the gate that take too long for CI.

#![allow(clippy::duplicate_mod, reason = "a tool names its driver, so the host is compiled once for each")]

mod on_postgres;
mod on_sqlite;
mod scale;
mod serve;
mod torture;

use std::{env, process::ExitCode};

use ai_runtime::{Ai, Builder};

const USAGE: &str =
    "usage: ledger torture [ACTIONS [KILLS]]   kill hosts and Postgres under load, then audit the tables
       ledger scale [ACTIONS]             time the gate with 1,000 stored actions and with ACTIONS
       ledger serve                       run the host on DATABASE_URL";

#[tokio::main]
async fn main() -> ExitCode {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let numbers: Result<Vec<usize>, _> = arguments.iter().skip(1).map(|number| number.parse()).collect();
    let get_argument = |numbers: &[usize], index: usize, default: usize| numbers.get(index).copied().unwrap_or(default);
    match (arguments.first().map(String::as_str), numbers) {
        (Some("serve"), _) => serve::run().await,
        (Some("torture"), Ok(numbers)) => {
            torture::run(get_argument(&numbers, 0, 10_000), get_argument(&numbers, 1, 200)).await
        }
        (Some("scale"), Ok(numbers)) => scale::run(get_argument(&numbers, 0, 1_000_000)).await,
        _ => {
            eprintln!("{USAGE}");
            ExitCode::FAILURE
        }
    }
}

/// Adds the bookkeeper, its subscriber and the database at `url` to `builder`.
async fn build_host(builder: Builder, url: &str) -> Result<Ai, Box<dyn std::error::Error>> {
    if url.starts_with("postgres") {
        on_postgres::host::build_host(builder, url).await
    } else {
        on_sqlite::host::build_host(builder, url).await
    }
}
