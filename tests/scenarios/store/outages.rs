//! During a store outage requests fail with the cause, no data is lost, and the runtime recovers without a restart.

#![expect(clippy::async_yields_async, reason = "the recovery is awaited later")]

use std::time::Duration;

use ai_runtime::{
    prelude::*,
    testing::{self, Client, ModelMessage, Reply, ScriptedModel},
};
use sqlx::{
    Connection, SqliteConnection,
    sqlite::{SqliteConnectOptions, SqlitePoolOptions},
};
use tests::Database;

use crate::support::{assert_contains, create_owner};

/// Note.
#[ai_tool(mutation, module = "ink")]
async fn add_note(tx: &mut Transaction<'_, Sqlite>) -> ToolResult<()> {
    sqlx::query("INSERT INTO notes VALUES (zeroblob(100000))").execute(&mut **tx).await?;
    Ok(())
}

/// Notes.
#[ai_agent(module = "ink", tools = [add_note], mutations = confirm)]
fn scribe() -> &'static str {
    ""
}

/// `start_outage` returns a future that ends the outage.
async fn assert_recovers<Recovery: Future>(
    expected_cause: &str,
    start_outage: impl AsyncFnOnce(SqlitePool, &Database) -> Recovery,
) {
    let database = Database::sqlite().await;
    database.execute("CREATE TABLE notes (body)").await;
    let options = database.url.parse::<SqliteConnectOptions>().unwrap().busy_timeout(Duration::from_millis(50));
    let pool =
        SqlitePoolOptions::new().max_connections(1).acquire_timeout(Duration::from_secs(3)).connect_lazy_with(options);
    let model = ScriptedModel::from_fn(|request| match request.messages.last() {
        Some(ModelMessage::User(text)) if text == "Note" => Reply::call(add_note::ID, json!({})),
        _ => Reply::text("Done"),
    });
    let client = Client::new(
        &testing::builder().module("ink").store(pool.clone()).provider(model).build().await.unwrap(),
        create_owner(),
    );
    let turn = client.chat(scribe::ID, "Note").await.unwrap();
    let long_message = "word ".repeat(20_000);

    let recovery = start_outage(pool, &database).await;
    let (chat_result, confirm_result) =
        tokio::join!(client.reply(&turn, &long_message), client.confirm(&turn.actions[0].id));
    let chat_error = chat_result.unwrap_err();
    let confirm_error = confirm_result.unwrap_err();
    assert_eq!([chat_error.code(), confirm_error.code()], ["store_unavailable"; 2]);
    assert_contains(chat_error, expected_cause);
    recovery.await;

    assert_eq!(client.confirm(&turn.actions[0].id).await.unwrap().status, ai_runtime::ActionStatus::Confirmed);
    assert_eq!(client.reply(&turn, &long_message).await.unwrap().text, "Done");
    assert_eq!(database.count_rows("notes").await, 1);
}

#[tokio::test]
async fn the_store_recovers_from_a_full_disk() {
    assert_recovers("disk is full", async |pool, _| {
        sqlx::query("PRAGMA max_page_count = 1").execute(&pool).await.unwrap();
        async move { sqlx::query("PRAGMA max_page_count = 1000000").execute(&pool).await.unwrap() }
    })
    .await;
}

#[tokio::test]
async fn the_store_recovers_from_a_lock_of_another_process() {
    assert_recovers("locked", async |_, database| {
        let mut other_connection = SqliteConnection::connect(&database.url).await.unwrap();
        sqlx::query("BEGIN IMMEDIATE").execute(&mut other_connection).await.unwrap();
        async { other_connection.close().await.unwrap() }
    })
    .await;
}

#[tokio::test]
async fn the_store_recovers_from_an_exhausted_pool() {
    assert_recovers("no free connection", async |pool, _| {
        let connection = pool.acquire().await.unwrap();
        async { drop(connection) }
    })
    .await;
}
