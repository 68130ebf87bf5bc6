//! Erasure of users and tenants, and the retention period.

use std::time::Duration;

use ai_runtime::{
    Builder,
    prelude::*,
    testing::{Client, Reply},
};

use super::{attachment::uploads::archivist, bank::*, test_app::TestApp};
use crate::support::{assert_contains, create_owner, create_user, wait_until};

/// Tables without user or tenant data. `populate_tables` must fill every other table, and erasure must empty it.
const SHARED_TABLES: [&str; 3] = ["ai_migrations", "ai_stops", "ai_subscribers"];
/// Tables with tenant data that belongs to no single user.
const TENANT_TABLES: [&str; 4] = ["ai_overrides", "ai_prompt_versions", "ai_tenant_settings", "ai_usage"];
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// Adds a subscriber that always fails, so its events stay in the outbox.
fn add_failing_subscriber(builder: Builder) -> Builder {
    builder
        .agent::<archivist>()
        .secret_key("a secret of some length")
        .subscribe("down", |_| async { Err("down".into()) })
}

async fn populate_tables(app: &TestApp, caller: Caller) {
    if caller.user() == "owner" {
        let admin = Client::admin(&app.ai, caller.clone());
        admin.put("/settings", json!({ "enabled": true })).await;
        admin.put("/agents/bank.teller/prompt-override", json!({ "sections": { "Tone": "Kind" } })).await;
    }
    let client = Client::new(&app.ai, caller);
    app.enqueue_replies([Reply::call(deposit::ID, build_input(1)).and_call(deposit::ID, build_input(2))]);
    let turn = client.chat(teller::ID, "Go").await.unwrap();
    client.confirm(&turn.actions[0].id).await.unwrap();
    let file = client.upload("a.txt", "A").await.unwrap();
    client.run(archivist::ID, json!({ "attachmentIds": [file.id] })).await.unwrap();
    client.reply(&turn, "That makes a digest").await.unwrap();
    app.wait_for_fan_out().await;
}

async fn count_rows_by_table(app: &TestApp) -> Vec<(String, usize)> {
    let query = if app.database.is_postgres() {
        "SELECT CAST(tablename AS TEXT) FROM pg_tables WHERE tablename LIKE 'ai%' ORDER BY 1"
    } else {
        "SELECT name FROM sqlite_schema WHERE type = 'table' AND name LIKE 'ai%' ORDER BY 1"
    };
    let mut rows = Vec::new();
    for table in
        app.database.query_strings(query).await.into_iter().filter(|table| !SHARED_TABLES.contains(&table.as_str()))
    {
        // A process drains its own outbox rows at any time, so they are not counted.
        let source = if table == "ai_outbox" { "ai_outbox WHERE subscriber = 'down'" } else { &table };
        rows.push((table.clone(), app.database.count_rows(source).await));
    }
    rows
}

async fn is_user_data_erased(app: &TestApp) -> bool {
    count_rows_by_table(app).await.iter().all(|(table, rows)| *rows == 0 || TENANT_TABLES.contains(&table.as_str()))
}

#[tokio::test]
async fn erasure_removes_exactly_the_rows_of_its_user_or_tenant() {
    let app = TestApp::with_config(add_failing_subscriber).await;
    populate_tables(&app, create_user("globex", "owner")).await;
    let single_user_counts = count_rows_by_table(&app).await;
    assert!(single_user_counts.len() >= 4, "a table is unused: {single_user_counts:?}");
    assert!(
        single_user_counts.iter().all(|(_, row_count)| *row_count > 0),
        "a table is unused: {single_user_counts:?}"
    );
    let compute_expected_counts = |user_count: usize, tenant_count: usize| {
        let get_multiplier = |table: &str| if TENANT_TABLES.contains(&table) { tenant_count } else { user_count };
        single_user_counts
            .iter()
            .map(|(table, row_count)| (table.clone(), row_count * get_multiplier(table)))
            .collect::<Vec<_>>()
    };

    for name in ["owner", "colleague", "third"] {
        populate_tables(&app, create_user("acme", name)).await;
    }
    app.ai.erase_user("acme", "owner").await.unwrap();
    assert_eq!(count_rows_by_table(&app).await, compute_expected_counts(3, 2));
    assert_eq!(app.client.get("/actions").await.body["items"], json!([]));
    app.ai.erase_tenant("acme").await.unwrap();
    assert_eq!(count_rows_by_table(&app).await, compute_expected_counts(1, 1));
    app.ai.erase_user("globex", "owner").await.unwrap();
    assert_eq!(count_rows_by_table(&app).await, compute_expected_counts(0, 1));
    app.ai.erase_tenant("globex").await.unwrap();
    assert_eq!(count_rows_by_table(&app).await, compute_expected_counts(0, 0));
    assert_eq!(app.database.count_rows("ai_outbox").await, 0);
}

#[tokio::test]
async fn erasure_spans_batches_and_a_running_chat_restores_nothing() {
    let app = TestApp::new().await;
    for _ in 0..3 {
        futures_util::future::join_all((0..50).map(async |_| app.client.chat(teller::ID, "Go").await.unwrap())).await;
    }
    let reply = Reply::call(get_balance::ID, json!({ "id": 1, "behavior": "wait" }));
    let mut chat_stream = app.start_chat(reply.and_call(deposit::ID, build_input(1)), "usage").await;

    app.ai.erase_user("acme", "owner").await.unwrap();
    app.spy.proceed.notify_one();
    assert_contains(chat_stream.read_until("done").await, r#""type":"error""#);
    assert!(is_user_data_erased(&app).await);
}

#[tokio::test]
async fn nothing_is_removed_unless_a_retention_period_is_set() {
    let app = TestApp::with_config(add_failing_subscriber).await;
    populate_tables(&app, create_owner()).await;
    app.clock.advance(3650 * DAY);
    app.ai.sweep().await.unwrap();
    assert!(count_rows_by_table(&app).await.iter().all(|(_, rows)| *rows > 0));
}

#[tokio::test]
async fn retention_keeps_all_of_a_conversation_that_is_in_use() {
    let app = TestApp::with_config(|builder| add_failing_subscriber(builder).retention(30 * DAY)).await;
    populate_tables(&app, create_user("acme", "gone")).await;
    let turn = app.chat(Reply::call(deposit::ID, build_input(3))).await;
    app.client.confirm(&turn.actions[0].id).await.unwrap();
    app.clock.advance(DAY);
    app.ai.sweep().await.unwrap();

    app.clock.advance(20 * DAY);
    app.client.reply(&turn, "Still here").await.unwrap();
    app.clock.advance(20 * DAY);
    app.ai.sweep().await.unwrap();
    for table in ["ai_conversations", "ai_actions"] {
        assert_eq!(app.database.query_strings(&format!("SELECT user_id FROM {table}")).await, ["owner"]);
    }

    app.clock.advance(11 * DAY);
    wait_until("the sweeper", async || is_user_data_erased(&app).await).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn each_concurrent_erasure_returns_only_when_all_rows_are_deleted() {
    let app = TestApp::new().await;
    let insert_conversations = "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 1000)
                    INSERT INTO ai_conversations (tenant, user_id, id, agent_id, title, created_at, updated_at, lease_until)
                    SELECT 'acme', 'owner', 'chat' || n, '', '', 0, 0, 0 FROM numbers";
    for _ in 0..5 {
        app.execute_sql(insert_conversations).await;
        let count_remaining = async |result: Result<(), ai_runtime::Error>| {
            (result.is_ok(), app.database.count_rows("ai_conversations").await)
        };
        let user_erasure = async { count_remaining(app.ai.erase_user("acme", "owner").await).await };
        assert_eq!(
            tokio::join!(user_erasure, async { count_remaining(app.ai.erase_tenant("acme").await).await }),
            ((true, 0), (true, 0))
        );
    }
}
