//! Runs concurrent clients while hosts are killed and the database crashes, and then audits the result.

use std::{
    collections::HashSet,
    env,
    process::ExitCode,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use ai_runtime::testing::Response;
use axum::http::Method;
use fastrand::Rng;
use futures_util::future::join_all;
use serde_json::{Value, json};
use tests::{
    Database, Postgres, Server,
    ledger::{self, ACCOUNT_COUNT, Audit, CHAT_PATH},
};
use tokio::time::{sleep, timeout};

const CLIENT_COUNT: u64 = 16;
const KILLS_PER_DATABASE_CRASH: usize = 20;
/// A confirm of an action that a dead process was executing waits for its deadline. A client times out sooner.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_RUN_DURATION: Duration = Duration::from_secs(20 * 60);

pub(crate) async fn run(min_actions: usize, min_kills: usize) -> ExitCode {
    let server = Arc::new(Postgres::start(""));
    let postgres_passed = run_trial(&Database::postgres(&server).await, Some(&server), 3, min_actions, min_kills).await;
    let sqlite_passed = run_trial(&Database::sqlite().await, None, 2, min_actions, min_kills).await;
    if postgres_passed && sqlite_passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

struct Trial<'a> {
    database: &'a Database,
    urls: Mutex<Vec<String>>,
    proposal_count: AtomicUsize,
    kill_count: AtomicUsize,
    /// The ids of the actions that a client saw as confirmed.
    acknowledged_ids: Mutex<HashSet<String>>,
}

/// Returns whether the trial reached both minimums and passed its audit.
async fn run_trial(
    database: &Database,
    server: Option<&Arc<Postgres>>,
    process_count: usize,
    min_actions: usize,
    min_kills: usize,
) -> bool {
    ledger::create_tables(database).await;
    let mut hosts = join_all((0..process_count).map(|_| start_host(database))).await;
    let urls = Mutex::new(hosts.iter().map(|host| host.url.clone()).collect());
    let trial =
        Trial { database, urls, proposal_count: 0.into(), kill_count: 0.into(), acknowledged_ids: Mutex::default() };
    let start_time = Instant::now();
    let has_reached_targets =
        || trial.proposal_count.load(Relaxed) >= min_actions && trial.kill_count.load(Relaxed) >= min_kills;
    let should_continue = || !has_reached_targets() && start_time.elapsed() < MAX_RUN_DURATION;

    let clients = join_all((0..CLIENT_COUNT).map(async |seed| {
        let mut rng = Rng::with_seed(seed);
        while should_continue() {
            trial.run_action(&format!("user{}", seed % 4), &mut rng).await;
        }
    }));
    let kill_task = async {
        let mut rng = Rng::with_seed(CLIENT_COUNT);
        let mut crash_count = 0;
        while should_continue() {
            sleep(Duration::from_millis(rng.u64(20..400))).await;
            let host_index = rng.usize(..process_count);
            hosts.remove(host_index).kill().await;
            hosts.insert(host_index, start_host(database).await);
            trial.urls.lock().unwrap()[host_index] = hosts[host_index].url.clone();
            let kill_count = trial.kill_count.fetch_add(1, Relaxed) + 1;
            if let Some(server) = server
                && kill_count.is_multiple_of(KILLS_PER_DATABASE_CRASH)
            {
                let server = server.clone();
                tokio::task::spawn_blocking(move || server.crash_and_restart()).await.unwrap();
                crash_count += 1;
            }
        }
        crash_count
    };
    let (_, crash_count) = tokio::join!(clients, kill_task);

    let backend = if database.is_postgres() { "Postgres" } else { "SQLite" };
    let seconds = start_time.elapsed().as_secs();
    let kill_count = trial.kill_count.load(Relaxed);
    println!(
        "{backend}: {process_count} processes, {kill_count} kills, {crash_count} crashes of the database, {seconds} s"
    );
    let is_settled = trial.wait_until_settled(&hosts).await;
    trial.audit_and_report().await && is_settled && has_reached_targets()
}

async fn start_host(database: &Database) -> Server {
    for _ in 0..100 {
        if let Some(host) =
            Server::start(ledger::create_serve_command(env::current_exe().unwrap(), database).env("JITTER", "1")).await
        {
            return host;
        }
        sleep(Duration::from_millis(100)).await;
    }
    panic!("the host does not start");
}

impl Trial<'_> {
    async fn post(&self, host_index: usize, user: &str, path: &str, body: Value) -> Option<Value> {
        let url = self.urls.lock().map(|urls| urls[host_index % urls.len()].clone()).ok()?;
        let exchange =
            async { Some(Response::read(Server::open(&url, user, Method::POST, path, &body).await.ok()?).await) };
        let response = timeout(REQUEST_TIMEOUT, exchange)
            .await
            .ok()
            .flatten()
            .filter(|response| !response.status.is_server_error());
        if response.is_none() {
            sleep(Duration::from_millis(20)).await;
        }
        response.map(|response| response.body)
    }

    async fn run_action(&self, user: &str, rng: &mut Rng) {
        let tool = if rng.u8(..4) == 0 { "credit_apart" } else { "credit" };
        // A few accounts are contended, so that some actions become stale or conflict.
        let account = if rng.u8(..5) == 0 { rng.u32(1..=3) } else { rng.u32(1..=ACCOUNT_COUNT) };
        let events =
            self.post(rng.usize(..), user, CHAT_PATH, ledger::build_chat_body(tool, account, rng.u32(1..100))).await;
        let Some(id) = events.as_ref().and_then(ledger::find_proposal_id) else { return };
        self.proposal_count.fetch_add(1, Relaxed);

        let revision = json!({ "input": { "account": account, "amount": rng.u32(1..100) } });
        let competing_request = match rng.u8(..20) {
            0 => return,
            1 | 2 => ("cancel", json!({})),
            3 | 4 => ("revise", revision),
            _ => ("confirm", json!({})),
        };
        let mut requests = [competing_request, ("confirm", json!({})), ("confirm", json!({}))];
        rng.shuffle(&mut requests);
        let first_host = rng.usize(..6);
        let responses = join_all(
            (first_host..)
                .zip(requests)
                .map(|(host, (decision, body))| self.post_decision(host, user, &id, decision, body)),
        )
        .await;
        for revision in responses.into_iter().flatten().filter(|response| response["status"] == "pending") {
            self.post_decision(first_host, user, revision["id"].as_str().unwrap_or_default(), "confirm", json!({}))
                .await;
        }
    }

    /// Posts a decision. Without a response, it retries on the next host.
    async fn post_decision(
        &self,
        host_index: usize,
        user: &str,
        id: &str,
        decision: &str,
        body: Value,
    ) -> Option<Value> {
        for host_index in host_index..host_index + 2 {
            if let Some(response) =
                self.post(host_index, user, &format!("/ai/actions/{id}/{decision}"), body.clone()).await
            {
                if response["status"] == "confirmed" {
                    self.acknowledged_ids.lock().unwrap().insert(id.to_owned());
                }
                return Some(response);
            }
        }
        None
    }

    /// Advances the clocks until every action is resolved and every event is delivered. Returns false on timeout.
    async fn wait_until_settled(&self, hosts: &[Server]) -> bool {
        for _ in 0..60 {
            sleep(Duration::from_secs(2)).await;
            let open_count = self.database.count_rows("ai_actions WHERE resolution IS NULL").await;
            if open_count + self.database.count_rows(ledger::UNDELIVERED_EVENTS).await == 0 {
                return true;
            }
            join_all(hosts.iter().map(|host| host.post("operator", "/skip/1000", Value::Null))).await;
        }
        println!("  some actions or events were never settled");
        false
    }

    /// Prints the audit, and returns whether every guarantee held.
    async fn audit_and_report(&self) -> bool {
        let database = self.database;
        let statuses = database
            .query_strings("SELECT count(*) || ' ' || status FROM ai_actions GROUP BY status ORDER BY status")
            .await;
        println!("  {} actions: {}", database.count_rows("ai_actions").await, statuses.join(", "));
        let unknown_outcomes = "ai_actions WHERE resolution LIKE '%outcome_unknown%'";
        let written_count =
            database.count_rows(&format!("{unknown_outcomes} AND id IN (SELECT action_id FROM ledger)")).await;
        let in_transaction_count =
            database.count_rows(&format!("{unknown_outcomes} AND tool_id = 'ledger.credit'")).await;
        let unknown_count = database.count_rows(unknown_outcomes).await;
        println!(
            "  outcome unknown: {unknown_count}, of which {written_count} had written and {in_transaction_count} had the gate's transaction"
        );
        let redelivery_count = database.count_rows("received").await
            - database.count_rows("(SELECT DISTINCT event_id FROM received) AS once").await;
        println!("  events delivered again: {redelivery_count}");

        let confirmed_ids =
            HashSet::from_iter(database.query_strings("SELECT id FROM ai_actions WHERE status = 'confirmed'").await);
        let lost_confirm_count = self.acknowledged_ids.lock().unwrap().difference(&confirmed_ids).count();
        let audit = Audit::run(database).await;
        println!("{audit}\n  confirms acknowledged and then lost: {lost_confirm_count}");
        audit.is_clean() && lost_confirm_count + in_transaction_count == 0
    }
}
