//! Measurements of a host. Most run it in a child process, with a mock provider in this one. They require Linux.

mod adapters;
mod agents;
mod calls;
mod history;
mod host;
mod limits;
mod routes;
mod soak;
mod streams;
mod uploads;

use std::{env, process::ExitCode, time::Instant};

const USAGE: &str = "usage: measure adapters       CPU for each token in each protocol
       measure history        the request and the cost of a turn as a conversation grows, and the list as it grows
       measure uploads        memory during twenty uploads of 25 MiB, to a directory or to AI_FILES_URL
       measure calls          one call of a tool, through each entry point
       measure routes         every route and the in-process API, on both databases, at three sizes
       measure refusals       time and memory for input over each limit
       measure streams [N]    10,000 open streams, a tenth of them never read; it needs 2 N + 100 open files
       measure soak [MINUTES] 30 minutes of mixed work on a provider that fails, and the resources that leak";

#[tokio::main]
async fn main() -> ExitCode {
    let parse_count = |default| env::args().nth(2).map_or(default, |count| count.parse().expect(USAGE));
    match env::args().nth(1).as_deref() {
        Some("adapters") => adapters::run().await,
        Some("history") => history::run().await,
        Some("uploads") => uploads::run().await,
        Some("calls") => calls::run().await,
        Some("routes") => routes::run().await,
        Some("refusals") => limits::run().await,
        Some("streams") => streams::run(parse_count(10_000)).await,
        Some("soak") => soak::run(parse_count(30)).await,
        Some("host") => host::serve().await,
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

fn compute_median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Returns the duration of `operation` in milliseconds, and its output.
async fn measure_ms<T>(operation: impl Future<Output = T>) -> (f64, T) {
    let start_time = Instant::now();
    let output = operation.await;
    (start_time.elapsed().as_secs_f64() * 1000.0, output)
}
