//! Compares the gate's latency and throughput with few and with many stored actions. It fails if an operation takes
//! more than twice as long with many.

use std::{
    process::ExitCode,
    time::{Duration, Instant},
};

use ai_runtime::{
    Ai, Called, Caller,
    testing::{self, Client, Clock},
};
use futures_util::{StreamExt, stream};
use serde_json::json;
use tests::{
    Database, Postgres,
    ledger::{self, ACCOUNT_COUNT},
};

const SMALL_ACTION_COUNT: usize = 1_000;
const ROUND_COUNT: u32 = 15;
const CALLS_PER_ROUND: u32 = 20;
const ACTION_TTL: Duration = Duration::from_secs(20);
const OPERATIONS: [&str; 4] = ["confirm", "inbox, 50 newest", "inbox, pending", "sweep, 20 overdue"];

pub(crate) async fn run(large_action_count: usize) -> ExitCode {
    let server = Postgres::start("");
    let mut is_within_limit = true;
    for backend in ["SQLite", "Postgres"] {
        let create_database =
            async || if backend == "SQLite" { Database::sqlite().await } else { Database::postgres(&server).await };
        let stores = [
            SeededStore::new(create_database().await, SMALL_ACTION_COUNT).await,
            SeededStore::new(create_database().await, large_action_count).await,
        ];
        let mut times = [(); 2].map(|()| OPERATIONS.map(|_| Vec::new()));
        for _ in 0..ROUND_COUNT {
            for (store, times) in stores.iter().zip(&mut times) {
                store.run_round(times).await;
            }
        }

        println!(
            "\n| {backend}, median ms | {SMALL_ACTION_COUNT} actions | {large_action_count} actions | ratio |\n|---|---:|---:|---:|"
        );
        let [small_ms, large_ms] = times.map(|times| times.map(compute_median_ms));
        for ((operation, small), large) in OPERATIONS.iter().zip(small_ms).zip(large_ms) {
            println!("| {operation} | {small:.2} | {large:.2} | {:.2} |", large / small);
            is_within_limit &= large <= 2.0 * small;
        }
        for concurrency in [1, 8] {
            let small = stores[0].measure_confirm_rate(concurrency).await;
            let large = stores[1].measure_confirm_rate(concurrency).await;
            println!("| confirms a second, {concurrency} at a time | {small:.0} | {large:.0} | {:.2} |", large / small);
        }
    }
    if is_within_limit { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

struct SeededStore {
    ai: Ai,
    client: Client,
    clock: Clock,
    database: Database,
}

fn create_user() -> Caller {
    Caller::new("acme", "user0")
}

impl SeededStore {
    /// Half of the actions belong to the measured user. One in 100 is another user's, pending and not yet due, and one
    /// in 10 has an undelivered event for an offline subscriber.
    async fn new(database: Database, action_count: usize) -> Self {
        ledger::create_tables(&database).await;
        let clock = Clock::new();
        let ai = crate::build_host(testing::builder().clock(clock.clone()).action_ttl(ACTION_TTL), &database.url)
            .await
            .unwrap();
        let preview = r#"{"summary":"Credit","records":[{"entity":"account","id":"1","changes":[{"field":"balance","before":0,"after":1}]}]}"#;
        let seed = format!(
            r#"WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {action_count})
               INSERT INTO ai_actions (id, tenant, user_id, status, due_at, resolution, conversation_id, agent_id, tool_id,
                                       destructive, created_at, expires_at, input, preview)
               SELECT 'act_0000000000000000000000' || (1000000000 + n), 'acme', 'user' || (n % 2) * (n % 1000),
                      CASE WHEN n % 100 = 1 THEN 'pending' ELSE 'confirmed' END,
                      CASE WHEN n % 100 = 1 THEN 99999999999999 END,
                      CASE WHEN n % 100 <> 1 THEN '{{"confirmed":{{"result":null,"cards":[]}}}}' END,
                      'chat_' || n, 'ledger.bookkeeper', 'ledger.credit', 0, n, n, '{{"account":1,"amount":1}}', '{preview}'
               FROM numbers"#
        );
        database.execute(&seed).await;
        let backlog = "INSERT INTO ai_outbox (subscriber, action_id, tenant, user_id)
                       SELECT 'away', id, tenant, user_id FROM ai_actions WHERE created_at % 10 = 0";
        database.execute(backlog).await;
        if database.is_postgres() {
            database.execute("VACUUM ANALYZE").await;
            database.execute("CHECKPOINT").await;
        }
        Self { client: Client::new(&ai, create_user()), ai, clock, database }
    }

    async fn propose_actions(&self, count: u32) -> Vec<String> {
        let agent = self.ai.agent_by_id("ledger.bookkeeper", &create_user());
        let mut ids = Vec::new();
        for account in 1..=count {
            let called = agent.call("ledger.credit", json!({ "account": account, "amount": 1 })).await.unwrap();
            if let Called::Staged(action) = called {
                ids.push(action.id);
            }
        }
        ids
    }

    async fn run_round(&self, times: &mut [Vec<Duration>; 4]) {
        let [confirm, inbox, pending, sweep] = times;
        for id in self.propose_actions(CALLS_PER_ROUND).await {
            confirm.push(measure_duration(async { drop(self.client.confirm(&id).await.unwrap()) }).await);
        }
        self.propose_actions(CALLS_PER_ROUND).await;
        self.wait_for_delivery().await;
        for _ in 0..CALLS_PER_ROUND {
            inbox.push(measure_duration(async { assert_eq!(self.client.get("/actions").await.status, 200) }).await);
            pending.push(
                measure_duration(async { assert_eq!(self.client.get("/actions?status=pending").await.status, 200) })
                    .await,
            );
        }
        self.clock.advance(ACTION_TTL);
        sweep.push(measure_duration(async { self.ai.sweep().await.unwrap() }).await);
        self.wait_for_delivery().await;
    }

    /// Returns confirms per second, including the delivery of each event to a subscriber that stores it.
    async fn measure_confirm_rate(&self, concurrency: usize) -> f64 {
        let mut elapsed = Duration::ZERO;
        for _ in 0..4 {
            let confirms = stream::iter(self.propose_actions(ACCOUNT_COUNT).await);
            elapsed += measure_duration(async {
                confirms
                    .for_each_concurrent(concurrency, async |id| drop(self.client.confirm(&id).await.unwrap()))
                    .await;
                self.wait_for_delivery().await;
            })
            .await;
        }
        f64::from(4 * ACCOUNT_COUNT) / elapsed.as_secs_f64()
    }

    async fn wait_for_delivery(&self) {
        while self.database.count_rows(ledger::UNDELIVERED_EVENTS).await > 0 {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }
}

async fn measure_duration(operation: impl Future<Output = ()>) -> Duration {
    let start = Instant::now();
    operation.await;
    start.elapsed()
}

fn compute_median_ms(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1000.0
}
