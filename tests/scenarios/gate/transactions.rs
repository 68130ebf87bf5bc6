//! How the database's own behaviour affects the gate's transaction.

use std::time::Duration;

use ai_runtime::{Action, Called, prelude::*, testing::Client};
use futures_util::future::join_all;

use super::{Db, bank::*, test_app::TestApp};
use crate::support::{create_owner, wait_until};

/// Run these statements and ignore their errors.
#[ai_tool(mutation, module = "bank")]
async fn run_statements(tx: &mut Transaction<'_, Db>, statements: Vec<String>) {
    for statement in statements {
        sqlx::raw_sql(sqlx::AssertSqlSafe(statement)).execute(&mut **tx).await.ok();
    }
}

/// Runs statements.
#[ai_agent(module = "bank", tools = [run_statements], mutations = confirm)]
fn operator() -> &'static str {
    ""
}

async fn propose_statements(ai: &Ai, statements: &[&str]) -> Box<Action> {
    let called =
        ai.agent::<operator>(&create_owner()).call(run_statements::ID, json!({ "statements": statements })).await;
    let Ok(Called::Staged(action)) = called else { panic!("{called:?}") };
    action
}

#[tokio::test]
async fn an_edit_between_the_recheck_and_the_write_is_never_overwritten() {
    let app = TestApp::new().await;
    let action = app.propose(deposit::ID, json!({ "id": 1, "amount": 5, "behavior": "wait_before_write" })).await;
    let edit_task = async {
        app.spy.entered.notified().await;
        let release_task = async {
            tokio::time::sleep(Duration::from_millis(100)).await;
            if app.database.is_postgres() {
                wait_until("the edit", async || app.get_balances().await[0] == 200).await;
            }
            app.spy.proceed.notify_one();
        };
        tokio::join!(app.execute_sql("UPDATE accounts SET balance = balance * 2 WHERE id = 1"), release_task);
    };
    tokio::join!(app.client.confirm(&action.id), edit_task).0.ok();

    // SQLite blocks the edit. Postgres allows it, and the confirm retries and detects it.
    let expected = if app.database.is_postgres() { ("failed stale_version", 200) } else { ("confirmed", 210) };
    assert_eq!((app.get_status(&action).await.as_str(), app.get_balances().await[0]), expected);
}

#[tokio::test(flavor = "multi_thread")]
async fn one_of_several_concurrent_changes_to_a_record_is_written() {
    let app = TestApp::new().await;
    let mut actions = Vec::new();
    for _ in 0..8 {
        actions.push(app.propose(deposit::ID, build_input(1)).await);
    }
    let responses = join_all(actions.iter().map(|action| app.client.confirm(&action.id))).await;
    let mut statuses: Vec<_> = responses
        .iter()
        .map(|response| response.as_ref().map_or_else(|response| response.status.as_u16(), |_| 200))
        .collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [vec![200], vec![412; 7]].concat());
    assert_eq!(app.get_balances().await[0], 105);
}

#[tokio::test]
async fn a_write_that_violates_a_deferred_constraint_is_recorded_as_failed() {
    let app = TestApp::new().await;
    let action = app.propose(deposit::ID, build_input(1)).await;
    let deferred_constraint = "CREATE UNIQUE INDEX by_version ON accounts (id, version);
                  CREATE TABLE pins (id BIGINT, version BIGINT,
                      FOREIGN KEY (id, version) REFERENCES accounts (id, version) DEFERRABLE INITIALLY DEFERRED);
                  INSERT INTO pins VALUES (1, 1)";
    app.execute_sql(deferred_constraint).await;
    app.client.confirm(&action.id).await.unwrap();
    assert_eq!(app.get_status(&action).await, "failed tool_failed");
    assert_eq!(app.get_balances().await[0], 100);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_tool_that_ignores_an_aborted_transaction_writes_nothing() {
    let app = TestApp::new().await;
    let hosts = [app.restart_with::<operator>().await, app.restart_with::<operator>().await];
    let aborting_statement =
        if app.database.is_postgres() { "SELECT 1 / 0" } else { "INSERT OR ROLLBACK INTO accounts VALUES (1, 0, 0)" };
    let update_statement = "UPDATE accounts SET balance = balance + 5";
    let action = propose_statements(&hosts[0], &[update_statement, aborting_statement, update_statement]).await;
    let clients = hosts.map(|ai| Client::new(&ai, create_owner()));
    join_all((0..8).map(|index| clients[index % 2].confirm(&action.id))).await;
    assert_eq!(app.get_status(&action).await, "failed tool_failed");
    assert_eq!(app.get_balances().await, vec![100; 3]);

    // The pooled connections are still usable.
    join_all((0..10).map(|_| app.execute_sql("UPDATE accounts SET balance = balance + 1"))).await;
    assert_eq!(app.get_balances().await, [110; 3]);
}

#[tokio::test]
async fn an_infinite_statement_is_interrupted_at_the_tool_timeout() {
    let app =
        TestApp::with_config(|builder| builder.agent::<operator>().tool_timeout(Duration::from_millis(200))).await;
    let infinite_query = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n";
    let action = propose_statements(&app.ai, &["UPDATE accounts SET balance = 0", infinite_query]).await;
    let failed_action = app.client.confirm(&action.id).await.unwrap();
    assert_eq!(failed_action.error.unwrap().message, "The tool did not finish within 200ms.");
    assert_eq!(app.get_balances().await, [100; 3]);
}

#[tokio::test]
async fn a_store_from_a_newer_release_is_rejected() {
    let app = TestApp::new().await;
    app.execute_sql("INSERT INTO ai_migrations VALUES (999)").await;
    let build_error =
        ai_runtime::testing::builder().agent::<operator>().store(app.pool.clone()).build().await.unwrap_err();
    for report in [build_error, ai_runtime::migrate_url(&app.database.url).await.unwrap_err()] {
        crate::support::assert_contains(
            report,
            "a newer release has written it in format 999, and this one reads up to 3",
        );
    }
}
