//! Roles, row-level security and restarts, which only Postgres has.

use ai_runtime::{
    ActionStatus, Builder, Called,
    prelude::*,
    testing::{self, Client},
};
use sqlx::postgres::PgPoolOptions;
use tests::Database;

use crate::support::{assert_contains, create_user, wait_until};

/// Mark every note that can be seen. It has no `WHERE` at all.
#[ai_tool(mutation, module = "vault", preview = preview_mark)]
async fn mark_all(tx: &mut Transaction<'_, Postgres>) -> ToolResult<u64> {
    Ok(sqlx::query("UPDATE notes SET marked = true").execute(&mut **tx).await?.rows_affected())
}

#[ai_preview]
async fn preview_mark(tx: &mut Transaction<'_, Postgres>) -> ToolResult<Preview> {
    let visible_tenants: Vec<String> =
        sqlx::query_scalar("SELECT tenant FROM notes ORDER BY 1 FOR SHARE").fetch_all(&mut **tx).await?;
    Ok(Preview::new("Mark").records(visible_tenants.iter().map(|tenant| Record::new("note", tenant))))
}

/// Keeps notes.
#[ai_agent(module = "vault", tools = [mark_all], mutations = confirm)]
fn keeper() -> &'static str {
    ""
}

const CREATE_NOTES: &str =
    "CREATE TABLE notes (tenant TEXT, marked BOOL DEFAULT false); INSERT INTO notes VALUES ('acme'), ('o''; --')";

fn create_builder(pool: &PgPool) -> Builder {
    testing::builder().agent::<keeper>().store(pool.clone())
}

async fn propose_mark_all(ai: &Ai, caller: &Caller) -> Box<ai_runtime::Action> {
    let Called::Staged(action) = ai.agent::<keeper>(caller).call(mark_all::ID, json!({})).await.unwrap() else {
        panic!()
    };
    action
}

#[tokio::test]
async fn row_level_security_applies_to_a_tool_and_its_preview_but_not_to_the_gate() {
    let database = Database::postgres(tests::Postgres::shared()).await;
    // One connection, so that any setting left on it is detected.
    let pool = PgPoolOptions::new().max_connections(1).connect(&database.url).await.unwrap();
    let get_settings =
        |caller: &Caller| [("role", caller.user().to_owned()), ("app.tenant", caller.tenant().to_owned())];
    let ai = create_builder(&pool).on_transaction(get_settings).build().await.unwrap();
    database.execute(CREATE_NOTES).await;
    let security_schema = "
        CREATE ROLE confined; GRANT SELECT, UPDATE ON notes TO confined;
        ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own ON notes USING (tenant = current_setting('app.tenant'));
        ALTER TABLE ai_actions ADD CHECK (coalesce(current_setting('app.tenant', true), '') = '');
        CREATE FUNCTION still_confined() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN ASSERT current_user = 'confined'; RETURN NULL; END $$;
        CREATE CONSTRAINT TRIGGER late AFTER UPDATE ON notes INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION still_confined()";
    database.execute(security_schema).await;

    for (marked_count, tenant) in [(1, "acme"), (2, "o'; --")] {
        let caller = create_user(tenant, "confined");
        let action = propose_mark_all(&ai, &caller).await;
        assert_eq!(action.preview.records.iter().map(|record| &record.id).collect::<Vec<_>>(), [tenant]);
        assert_eq!(ai.confirm(&caller, &action.id).await.unwrap().result.unwrap(), json!(1));
        assert_eq!(database.count_rows("notes WHERE marked").await, marked_count);
    }
    let session_settings = sqlx::query_as(
        "SELECT current_user::text, current_setting('app.tenant'), current_setting('statement_timeout')",
    );
    assert_eq!(
        session_settings.fetch_one(&pool).await.ok(),
        Some(("postgres".to_owned(), String::new(), "0".to_owned()))
    );

    for role in ["none", "missing"] {
        ai.agent::<keeper>(&create_user("acme", role)).call(mark_all::ID, json!({})).await.unwrap_err();
    }
}

#[tokio::test]
async fn a_pool_of_another_driver_fails_the_build() {
    let builder = testing::builder().agent::<keeper>().store(SqlitePool::connect("sqlite::memory:").await.unwrap());
    let report = builder.on_transaction(|_| [("role", String::new())]).build().await.unwrap_err();
    assert_contains(&report, "the pool given to `.store(pool)` is of another driver");
    assert_contains(&report, "`on_transaction` needs the host's own Postgres");
}

#[tokio::test]
async fn a_role_without_schema_privileges_starts_after_another_role_has_migrated() {
    let database = Database::postgres(tests::Postgres::shared()).await;
    database
        .execute(&format!("CREATE ROLE app LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC; {CREATE_NOTES}"))
        .await;
    let pool = PgPool::connect(&database.url.replace("user=postgres", "user=app")).await.unwrap();
    assert_contains(
        create_builder(&pool).build().await.unwrap_err(),
        "Run `ai_runtime::migrate` as a role that may change the schema",
    );

    for _ in 0..2 {
        ai_runtime::migrate(PgPool::connect(&database.url).await.unwrap()).await.unwrap();
    }
    database.execute("GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO app").await;
    let model = testing::ScriptedModel::calling_every_tool();
    let client =
        Client::new(&create_builder(&pool).provider(model).build().await.unwrap(), create_user("acme", "owner"));
    let turn = client.chat(keeper::ID, "Go").await.unwrap();
    assert_eq!(client.confirm(&turn.actions[0].id).await.unwrap().status, ActionStatus::Confirmed);
}

#[tokio::test]
async fn the_host_survives_a_postgres_crash() {
    let server = tests::Postgres::start("fsync = off");
    let database = Database::postgres(&server).await;
    database.execute(CREATE_NOTES).await;
    let ai = create_builder(&PgPool::connect(&database.url).await.unwrap()).build().await.unwrap();
    let caller = create_user("acme", "owner");
    let action = propose_mark_all(&ai, &caller).await;
    server.crash_and_restart();
    wait_until("the confirm", async || ai.confirm(&caller, &action.id).await.is_ok()).await;
    assert_eq!(database.count_rows("notes WHERE marked").await, 2);
}

#[tokio::test]
async fn a_preview_that_conflicts_with_a_concurrent_edit_is_retried() {
    let database = Database::postgres(tests::Postgres::shared()).await;
    database.execute(CREATE_NOTES).await;
    let pool = PgPool::connect(&database.url).await.unwrap();
    let ai = create_builder(&pool).build().await.unwrap();
    let caller = create_user("acme", "owner");
    let mut edit_transaction = pool.begin().await.unwrap();
    sqlx::query("UPDATE notes SET tenant = 'edited' WHERE tenant = 'acme'")
        .execute(&mut *edit_transaction)
        .await
        .unwrap();
    let commit_task = async {
        let blocked_sessions = "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
        wait_until("the preview to wait", async || database.count_rows(blocked_sessions).await == 1).await;
        edit_transaction.commit().await.unwrap();
    };
    assert_eq!(tokio::join!(propose_mark_all(&ai, &caller), commit_task).0.preview.records[0].id, "edited");
}
