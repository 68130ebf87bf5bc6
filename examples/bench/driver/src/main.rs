//! Mock provider and verifying load generator. See `docs/performance.md` for the method.

mod http;
mod load;
mod process_stats;
mod provider;
mod script;

use std::str::FromStr;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage:
  driver provider [--port N] [--min-tools N] [--min-system-bytes N]
  driver load --url http://127.0.0.1:PORT/PATH --prompt SCRIPT [--pgid N]
              [--concurrency N] [--turns N] [--seconds S] [--ramp-ms N] [--chat-turns N]
              [--timeout S] [--header 'Name: value']... [--no-verify]
scripts: text:N | bulk:N | paced:N:MS | tools:K:N";

/// Command-line flags. Each is removed when read, so any that remain are unknown.
struct Flags(Vec<String>);

impl Flags {
    fn take_switch(&mut self, name: &str) -> bool {
        let index = self.0.iter().position(|argument| argument == name);
        index.map(|index| self.0.remove(index)).is_some()
    }

    fn take_value<T: FromStr>(&mut self, name: &str) -> Result<Option<T>> {
        let Some(index) = self.0.iter().position(|argument| argument == name) else {
            return Ok(None);
        };
        let value = self.0.get(index + 1).and_then(|value| value.parse().ok());
        let value = value.ok_or_else(|| format!("{name}: missing or invalid value"))?;
        self.0.drain(index..index + 2);
        Ok(Some(value))
    }

    fn reject_remaining(self) -> Result<()> {
        match self.0.first() {
            Some(flag) => Err(format!("unexpected argument {flag}\n{USAGE}").into()),
            None => Ok(()),
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let mut args = std::env::args().skip(1);
    let command = args.next();
    let flags = Flags(args.collect());
    let run_command = async {
        match command.as_deref() {
            Some("provider") => provider::run(flags).await,
            Some("load") => load::run(flags).await,
            _ => Err(USAGE.into()),
        }
    };
    if let Err(error) = tokio::task::LocalSet::new().run_until(run_command).await {
        eprintln!("{error}");
        std::process::exit(1);
    }
}
