//! A store that an earlier release wrote is fully usable in this one. `tests/formats/README.md` describes the fixtures.

use std::{
    collections::BTreeMap,
    fs,
    net::Ipv4Addr,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::Duration,
};

use ai_runtime::{
    ActionStatus, Builder, Timestamp,
    prelude::*,
    testing::{self, Client, Clock, Reply, ScriptedModel},
};
use tempfile::TempDir;
use tests::Database;

use super::{Db, Pool};
use crate::support::{
    create_owner, create_user, get_history_lines,
    mock_provider::{DONE, MockProvider, format_text_delta},
    wait_until,
};

/// The `secret_key` under which format 2's API key is sealed.
const SECRET_KEY: &str = "the secret key of the format 2 fixture";
const TENANT_API_KEY: &str = "fixture-key-0123456789";
/// The sealed key is bound to this URL, so the mock provider, whose port varies, acts as the proxy.
const TENANT_BASE_URL: &str = "http://models.test/v1";

/// Replaces the shop's agent, which wrote format 1.
#[ai_agent(module = "orders")]
fn support() -> &'static str {
    ""
}

// The definitions that wrote format 2. Stored actions and recorded requests depend on their ids, inputs and prompts.

/// Read the statement of an account.
#[ai_tool(read, module = "archive")]
fn get_statement(call: &Call, id: i64, line_count: usize) -> ToolResult<String> {
    if id > 3 {
        return Err(ToolError::new(format!("There is no account {id}.")));
    }
    call.show(Card::new("statement", json!({ "id": id })));
    Ok("A statement line. ".repeat(line_count))
}

/// Pay into an account.
#[ai_tool(mutation, module = "archive", preview = preview_deposit)]
async fn deposit(transaction: &mut Transaction<'_, Db>, id: i64, amount: i64) -> ToolResult<i64> {
    if amount < 0 {
        return Err(ToolError::new("The amount is negative."));
    }
    let update = sqlx::query_scalar("UPDATE accounts SET balance = balance + $2 WHERE id = $1 RETURNING balance");
    Ok(update.bind(id).bind(amount).fetch_one(&mut **transaction).await?)
}

#[ai_preview]
async fn preview_deposit(transaction: &mut Transaction<'_, Db>, id: i64, amount: i64) -> ToolResult<Preview> {
    let query = sqlx::query_scalar("SELECT balance FROM accounts WHERE id = $1");
    let balance: i64 = query.bind(id).fetch_one(&mut **transaction).await?;
    Ok(Preview::new("Deposit").record(Record::new("account", id).change("balance", balance, balance + amount)))
}

/// Close an account through a service that never responds.
#[ai_tool(mutation, destructive, module = "archive")]
async fn close_account(_id: i64) {
    std::future::pending().await
}

/// Manages accounts.
#[ai_agent(
    module = "archive",
    tools = [get_statement, deposit, close_account],
    mutations = confirm,
    accepts = [image, pdf, file],
)]
fn manager() -> Prompt {
    Prompt::new("You manage accounts.").section("Tone", "Be brief.")
}

/// Has a policy override.
#[ai_agent(module = "archive", tools = [deposit], mutations = confirm)]
fn trainee() -> &'static str {
    "You are a trainee."
}

/// Returns `tests/formats/{relative_path}`.
fn get_fixture_path(relative_path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("formats").join(relative_path)
}

fn read_fixture(relative_path: &str) -> String {
    fs::read_to_string(get_fixture_path(relative_path)).unwrap()
}

fn get_dialect(database: &Database) -> &'static str {
    if database.is_postgres() { "postgres" } else { "sqlite" }
}

async fn assert_responses(client: &Client, expected_bodies: &BTreeMap<String, Value>) {
    for (path, expected) in expected_bodies {
        assert_eq!(client.get(path).await.body, *expected, "{path}");
    }
}

#[tokio::test]
async fn format_1_returns_the_recorded_responses_and_its_conversation_continues() {
    let database = super::create_database().await;
    database.execute(&read_fixture(&format!("1/{}.sql", get_dialect(&database)))).await;
    database.execute(&read_fixture("1/rows.sql")).await;

    let model = ScriptedModel::new([Reply::text("Welcome back")]);
    let ai =
        testing::builder().agent::<support>().store_url(&database.url).provider(model.clone()).build().await.unwrap();
    let client = Client::new(&ai, create_user("acme", "acme-admin"));
    assert_responses(&client, &serde_json::from_str(&read_fixture("1/responses.json")).unwrap()).await;
    let turn = client.run(support::ID, json!({ "threadId": "orders", "message": "Hello" })).await.unwrap();
    assert_eq!(turn.text, "Welcome back");
    assert_eq!(get_history_lines(&model).len(), 11);
}

/// What the release that wrote format 2 did with it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Expected {
    dumped_at: Timestamp,
    /// Action ids by status.
    action_ids: BTreeMap<String, String>,
    /// Attachment ids by file name.
    attachment_ids: BTreeMap<String, String>,
    /// The sorted ids of the events that the subscriber `audit` has not received.
    undelivered_event_ids: Vec<String>,
    /// Response bodies by path.
    responses: BTreeMap<String, Value>,
    admin_responses: BTreeMap<String, Value>,
    /// By conversation id, the messages that the provider received after the user message "Continue".
    provider_messages: BTreeMap<String, Vec<Value>>,
}

/// A copy of the fixture of format 2, with a clock at the time of its dump.
struct Format2Store {
    database: Database,
    data_directory: TempDir,
    clock: Clock,
    provider: MockProvider,
    expected: Expected,
}

impl Format2Store {
    async fn load() -> Self {
        let database = super::create_database().await;
        let fixture = format!("2/{}", get_dialect(&database));
        database.execute(&read_fixture(&format!("{fixture}/store.sql"))).await;

        let data_directory = tempfile::tempdir().unwrap();
        let files_directory = data_directory.path().join("files");
        fs::create_dir(&files_directory).unwrap();
        for entry in fs::read_dir(get_fixture_path(&format!("{fixture}/files"))).unwrap() {
            let entry = entry.unwrap();
            fs::copy(entry.path(), files_directory.join(entry.file_name())).unwrap();
        }

        let expected: Expected = serde_json::from_str(&read_fixture(&format!("{fixture}/expected.json"))).unwrap();
        let clock = Clock::new();
        clock.advance(expected.dumped_at.duration_since(clock.now()).try_into().unwrap());
        Self { database, data_directory, clock, provider: MockProvider::start().await, expected }
    }

    async fn create_builder(&self) -> Builder {
        let pool = Pool::connect(&self.database.url).await.unwrap();
        testing::builder()
            .environment([("AI_DATA_DIR", self.data_directory.path().to_str().unwrap()), ("AI_CHATS_PER_MINUTE", "0")])
            .agent::<manager>()
            .agent::<trainee>()
            .provide(pool.clone())
            .store(pool)
            .clock(self.clock.clone())
            .history_tokens(3000)
            .secret_key(SECRET_KEY)
            .allow_private_base_urls(true)
            .resolver(async |_| Ok(vec![Ipv4Addr::LOCALHOST.into()]))
            .proxy(&self.provider.url)
    }

    async fn start_client(&self) -> Client {
        Client::new(&self.create_builder().await.build().await.unwrap(), create_owner())
    }

    async fn get_balances(&self) -> Vec<String> {
        self.database.query_strings("SELECT CAST(balance AS TEXT) FROM accounts ORDER BY id").await
    }
}

#[tokio::test]
async fn format_2_returns_the_recorded_responses() {
    let store = Format2Store::load().await;
    let ai = store.create_builder().await.build().await.unwrap();
    assert_responses(&Client::new(&ai, create_owner()), &store.expected.responses).await;
    assert_responses(&Client::admin(&ai, create_owner()), &store.expected.admin_responses).await;
}

#[tokio::test]
async fn format_2_conversations_continue_with_the_recorded_history_and_the_sealed_key() {
    let store = Format2Store::load().await;
    let client = store.start_client().await;
    for (conversation_id, expected_messages) in &store.expected.provider_messages {
        store.provider.enqueue_response(format_text_delta("Welcome back") + DONE);
        let body = json!({ "threadId": conversation_id, "message": "Continue" });
        assert_eq!(client.run(manager::ID, body).await.unwrap().text, "Welcome back", "{conversation_id}");
        assert_eq!(store.provider.get_last_messages(), *expected_messages, "{conversation_id}");

        let request = store.provider.requests().pop().unwrap();
        assert_eq!(request.uri.to_string(), format!("{TENANT_BASE_URL}/chat/completions"));
        assert_eq!(request.headers["authorization"], format!("Bearer {TENANT_API_KEY}"));
    }
}

#[tokio::test]
async fn format_2_pending_action_executes_once() {
    let store = Format2Store::load().await;
    let client = store.start_client().await;
    assert_eq!(store.get_balances().await, ["105", "107", "100"]);
    for _ in 0..2 {
        let action = client.confirm(&store.expected.action_ids["pending"]).await.unwrap();
        assert_eq!(action.status, ActionStatus::Confirmed);
        assert_eq!(json!(action.result), json!(111));
    }
    client.confirm(&store.expected.action_ids["confirmed"]).await.unwrap();
    assert_eq!(store.get_balances().await, ["105", "107", "111"]);
}

#[tokio::test]
async fn format_2_open_actions_end_at_their_deadlines() {
    let store = Format2Store::load().await;
    let client = store.start_client().await;
    store.clock.advance(Duration::from_hours(2));
    let executing_action = client.get(&format!("/actions/{}", store.expected.action_ids["executing"])).await.body;
    assert_eq!([&executing_action["status"], &executing_action["error"]["code"]], ["failed", "outcome_unknown"]);
    assert_eq!(client.confirm(&store.expected.action_ids["pending"]).await.unwrap_err().code(), "expired");
}

#[tokio::test]
async fn format_2_undelivered_events_reach_their_subscriber() {
    let store = Format2Store::load().await;
    let event_ids = Arc::new(Mutex::new(Vec::new()));
    let subscriber_event_ids = event_ids.clone();
    let builder = store.create_builder().await.subscribe("audit", move |event| {
        subscriber_event_ids.lock().unwrap().push(event.id);
        async { Ok(()) }
    });
    let _ai = builder.build().await.unwrap();
    let expected_ids = &store.expected.undelivered_event_ids;
    wait_until("the events", async || event_ids.lock().unwrap().len() >= expected_ids.len()).await;
    let mut event_ids = event_ids.lock().unwrap().clone();
    event_ids.sort();
    assert_eq!(event_ids, *expected_ids);
}

#[tokio::test]
async fn format_2_attachments_download() {
    let store = Format2Store::load().await;
    let client = store.start_client().await;
    let fixture = format!("2/{}", get_dialect(&store.database));
    for (file_name, id) in &store.expected.attachment_ids {
        let response = client.open(axum::http::Method::GET, &format!("/attachments/{id}"), "").await;
        assert_eq!(response.status(), 200, "{file_name}");
        let bytes = axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap();
        assert_eq!(bytes, fs::read(get_fixture_path(&format!("{fixture}/files/{id}"))).unwrap(), "{file_name}");
    }
}

#[tokio::test]
async fn format_2_user_message_that_is_posted_again_is_not_appended_twice() {
    let store = Format2Store::load().await;
    let client = store.start_client().await;
    let list_user_message_ids = |transcript: &Value| -> Vec<Value> {
        let messages = transcript["messages"].as_array().unwrap().iter();
        messages.filter(|message| message["role"] == "user").map(|message| message["id"].clone()).collect()
    };
    for conversation_id in ["tools", "edited", "long"] {
        let path = format!("/conversations/{conversation_id}");
        let transcript = &store.expected.responses[&path];
        let last_user_message =
            transcript["messages"].as_array().unwrap().iter().rfind(|message| message["role"] == "user").unwrap();
        store.provider.enqueue_response(format_text_delta("Again") + DONE);
        let body = json!({ "id": conversation_id, "messages": [last_user_message] });
        assert_eq!(client.post("/chat?agent=archive.manager", body).await.status, 200);
        assert_eq!(list_user_message_ids(&client.get(&path).await.body), list_user_message_ids(transcript), "{path}");
    }
}

/// Ids whose JSON contains escapes, or resembles the delimiter that migration 3 searches for.
const ESCAPED_MESSAGE_IDS: [&str; 7] =
    ["plain", r#"a "quoted" id"#, r"backslash\", r#"x","reply_id":"y"#, "comma,", r"it's \u0000", "é😀%_"];
const TEXT_WITH_NUL: &str = "Before \0 after";

/// Inserts a conversation with one user message, using only the columns of format 1.
async fn insert_legacy_conversation(database: &Database, conversation_id: &str, message_id: &str) {
    let body =
        format!(r#"{{"user":{{"id":{},"reply_id":"reply","text":{}}}}}"#, json!(message_id), json!(TEXT_WITH_NUL));
    let escaped_body = body.replace('\'', "''");
    let statements = format!(
        "INSERT INTO ai_conversations (tenant, user_id, id, agent_id, title, created_at, updated_at, lease_until)
         VALUES ('legacy', 'owner', '{conversation_id}', 'orders.support', 'Title', 1, 1, 1);
         INSERT INTO ai_entries (conversation, seq, body)
         SELECT key, 0, '{escaped_body}' FROM ai_conversations WHERE id = '{conversation_id}'"
    );
    database.execute(&statements).await;
}

/// Posts a user message, and returns the number of user messages that the conversation's log then contains.
async fn post_and_count_user_entries(
    client: &Client,
    database: &Database,
    conversation_id: &str,
    message_id: &str,
    text: &str,
) -> usize {
    let message = json!({ "id": message_id, "role": "user", "parts": [{ "type": "text", "text": text }] });
    let body = json!({ "id": conversation_id, "messages": [message] });
    assert_eq!(client.post("/chat?agent=orders.support", body).await.status, 200);
    let user_entries = format!(
        r#"ai_entries JOIN ai_conversations ON key = conversation
           WHERE id = '{conversation_id}' AND body LIKE '{{"user"%' AND body NOT LIKE '%rewinds_to%'"#
    );
    database.count_rows(&user_entries).await
}

async fn assert_repeated_messages_are_detected(database: &Database) {
    for (index, message_id) in ESCAPED_MESSAGE_IDS.into_iter().enumerate() {
        insert_legacy_conversation(database, &format!("legacy{index}"), message_id).await;
    }
    // A malformed body must not fail the migration.
    database.execute(r#"INSERT INTO ai_entries (conversation, seq, body) VALUES (9999, 0, '{"user":{"id":')"#).await;

    let model = ScriptedModel::new((0..100).map(|_| Reply::text("Done")));
    let builder = testing::builder().environment([("AI_CHATS_PER_MINUTE", "0")]).agent::<support>();
    let ai = builder.store_url(&database.url).provider(model).build().await.unwrap();
    let client = Client::new(&ai, create_user("legacy", "owner"));
    for (index, message_id) in ESCAPED_MESSAGE_IDS.into_iter().enumerate() {
        let post_message = async |conversation_id: &str, text| {
            post_and_count_user_entries(&client, database, conversation_id, message_id, text).await
        };
        let new_conversation_id = format!("new{index}");
        post_message(&new_conversation_id, TEXT_WITH_NUL).await;
        for conversation_id in [format!("legacy{index}"), new_conversation_id] {
            assert_eq!(post_message(&conversation_id, TEXT_WITH_NUL).await, 1, "{conversation_id}: {message_id}");
            assert_eq!(post_message(&conversation_id, "Other text").await, 2, "{conversation_id}: {message_id}");
        }
    }
}

#[tokio::test]
async fn format_1_repeated_message_is_detected_with_escapes_in_its_id_and_text() {
    let database = super::create_database().await;
    database.execute(&read_fixture(&format!("1/{}.sql", get_dialect(&database)))).await;
    assert_repeated_messages_are_detected(&database).await;
}

#[tokio::test]
async fn format_2_repeated_message_is_detected_with_escapes_in_its_id_and_text() {
    assert_repeated_messages_are_detected(&Format2Store::load().await.database).await;
}
