//! The tables of the `ledger` host, and their audit.
//!
//! Each execution of a tool adds a row to `ledger`, and each delivery of an event adds one to `received`. Neither table
//! has a unique key, so duplicates are detectable.

use std::{ffi::OsStr, fmt};

use serde_json::{Value, json};
use tokio::process::Command;

use crate::Database;

/// The number of accounts. Their ids start at 1.
pub const ACCOUNT_COUNT: u32 = 500;
/// The outbox rows that the host's subscriber has not received, for [`Database::count_rows`].
pub const UNDELIVERED_EVENTS: &str = "ai_outbox WHERE subscriber IN ('', 'books')";
/// The route that accepts the result of [`build_chat_body`].
pub const CHAT_PATH: &str = "/ai/chat/events?agent=ledger.bookkeeper";

/// Creates the host's own tables.
pub async fn create_tables(database: &Database) {
    let schema = format!(
        "CREATE TABLE accounts (id BIGINT PRIMARY KEY, balance BIGINT NOT NULL, version BIGINT NOT NULL);
         CREATE TABLE ledger (action_id TEXT NOT NULL, amount BIGINT NOT NULL);
         CREATE TABLE received (event_id TEXT NOT NULL, action_id TEXT NOT NULL, kind TEXT NOT NULL);
         WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {ACCOUNT_COUNT})
         INSERT INTO accounts SELECT n, 0, 1 FROM numbers"
    );
    database.execute(&schema).await;
}

/// Creates the command that serves `database`. `program` is the path of the `ledger` binary.
pub fn create_serve_command(program: impl AsRef<OsStr>, database: &Database) -> Command {
    let mut command = Command::new(program);
    command.arg("serve").env_clear().env("DATABASE_URL", &database.url);
    command
}

/// Builds a chat that proposes `tool`: `credit` uses the gate's transaction, and `credit_apart` commits its own.
pub fn build_chat_body(tool: &str, account: u32, amount: u32) -> Value {
    json!({ "message": format!("ledger.{tool} {}", json!({ "account": account, "amount": amount })) })
}

/// Returns the id of the action that a chat's `events` propose.
pub fn find_proposal_id(events: &Value) -> Option<String> {
    events.as_array()?.iter().find_map(|event| event["action"]["id"].as_str()).map(str::to_owned)
}

/// The number of violations of each guarantee. All must be zero.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Audit {
    double_writes: usize,
    writes_without_a_confirmed_record: usize,
    confirmed_records_without_their_write: usize,
    lost_events: usize,
    false_events: usize,
    balance_mismatches: usize,
}

impl Audit {
    /// Audits `database`. Call it after the subscriber has received every event.
    pub async fn run(database: &Database) -> Self {
        let duplicate_writes = "(SELECT action_id FROM ledger GROUP BY action_id HAVING count(*) > 1) AS twice";
        // A self-committing tool may have written without reporting a result. Its action is then `outcome_unknown`.
        let unrecorded_writes = "ledger WHERE action_id NOT IN (SELECT id FROM ai_actions WHERE status = 'confirmed'
                          OR (tool_id = 'ledger.credit_apart' AND resolution LIKE '%outcome_unknown%'))";
        let missing_writes = "ai_actions WHERE status = 'confirmed' AND id NOT IN (SELECT action_id FROM ledger)";
        let lost_events = "ai_actions WHERE resolution IS NOT NULL AND id NOT IN (SELECT action_id FROM received)";
        let false_events = "received LEFT JOIN ai_actions a ON a.id = action_id
                      WHERE a.id IS NULL OR kind <> 'ai.action.' || a.status OR event_id <> replace(a.id, 'act_', 'evt_')";
        let balance_mismatches = "(SELECT sum(balance) AS total FROM accounts) AS books
                          WHERE total <> (SELECT coalesce(sum(amount), 0) FROM ledger)";
        Self {
            double_writes: database.count_rows(duplicate_writes).await,
            writes_without_a_confirmed_record: database.count_rows(unrecorded_writes).await,
            confirmed_records_without_their_write: database.count_rows(missing_writes).await,
            lost_events: database.count_rows(lost_events).await,
            false_events: database.count_rows(false_events).await,
            balance_mismatches: database.count_rows(balance_mismatches).await,
        }
    }

    /// Returns whether no guarantee was violated.
    pub fn is_clean(&self) -> bool {
        *self == Self::default()
    }
}

impl fmt::Display for Audit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "  double writes: {}", self.double_writes)?;
        writeln!(formatter, "  writes without a confirmed record: {}", self.writes_without_a_confirmed_record)?;
        writeln!(formatter, "  confirmed records without their write: {}", self.confirmed_records_without_their_write)?;
        writeln!(formatter, "  lost events: {}", self.lost_events)?;
        writeln!(formatter, "  events with a wrong id or kind: {}", self.false_events)?;
        write!(formatter, "  balances differ from the ledger: {}", self.balance_mismatches > 0)
    }
}
