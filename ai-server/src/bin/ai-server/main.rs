//! An assistant for any Postgres database, in one command.

mod app;
mod ask;
mod database_url;
mod options;
mod serve;

use std::{io, process::ExitCode};

use clap::Parser;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, prelude::*};

use crate::options::{Command, Options};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[tokio::main]
async fn main() -> ExitCode {
    let options = match Options::try_parse() {
        Ok(options) => options,
        // clap's message would quote the URL, including its password.
        Err(error) if error.use_stderr() && error.to_string().contains("://") => {
            eprintln!("ai-server: give the database's URL as DATABASE_URL or with --database-url");
            return ExitCode::FAILURE;
        }
        Err(error) => error.exit(),
    };
    let level = if options.command.is_some() { LevelFilter::ERROR } else { LevelFilter::INFO };
    // sqlx would log users' statements, and parts of a URL that it cannot parse.
    let targets = Targets::new().with_default(level).with_target("sqlx", LevelFilter::OFF);
    tracing_subscriber::registry().with(tracing_subscriber::fmt::layer().with_writer(io::stderr)).with(targets).init();

    let result = match &options.command {
        Some(Command::Ask(ask_options)) => ask::run(&options, ask_options).await,
        None => serve::run(&options).await,
    };
    if let Err(error) = result {
        eprintln!("ai-server: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

/// Returns a future that completes on Ctrl+C or SIGTERM. The handlers are installed by this call, before the first poll.
fn listen_for_shutdown_signal() -> impl Future<Output = ()> {
    #[cfg(unix)]
    let signals = {
        use tokio::signal::unix::{SignalKind, signal};
        signal(SignalKind::terminate()).ok().zip(signal(SignalKind::interrupt()).ok())
    };
    async {
        #[cfg(unix)]
        if let Some((mut terminate, mut interrupt)) = signals {
            return tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} };
        }
        tokio::signal::ctrl_c().await.ok();
    }
}
