//! The default store: a SQLite file in `AI_DATA_DIR`.

use ai_runtime::{
    Builder,
    prelude::*,
    testing::{self, Client, Reply, ScriptedModel},
};

use crate::support::{assert_contains, create_owner, get_history_lines, get_transcript_path, log, wait_until};

/// Look.
#[ai_tool(read, module = "office")]
async fn look() {}

/// Touch.
#[ai_tool(mutation, module = "office")]
async fn touch() {}

/// Works.
#[ai_agent(module = "office", tools = [look, touch], mutations = confirm)]
fn worker() -> &'static str {
    ""
}

fn create_builder(directory: &std::path::Path) -> Builder {
    log::start_capture();
    testing::builder().environment([("AI_DATA_DIR", directory)]).agent::<worker>()
}

#[tokio::test]
async fn the_default_store_persists_across_restarts() {
    let directory = tempfile::tempdir().unwrap();
    let data_directory = directory.path().join("new directory?/data");
    let build_ai =
        async || create_builder(&data_directory).provider(ScriptedModel::new([Reply::text("Hello")])).build().await;
    let turn = Client::new(&build_ai().await.unwrap(), create_owner()).chat(worker::ID, "Go").await.unwrap();
    let transcript =
        Client::new(&build_ai().await.unwrap(), create_owner()).get(&get_transcript_path(&turn)).await.body;
    assert_eq!(transcript["messages"][1]["parts"][1]["text"], "Hello");

    let options = sqlx::sqlite::SqliteConnectOptions::new().filename(data_directory.join("assistant.db"));
    let pool = SqlitePool::connect_with(options).await.unwrap();
    sqlx::query("INSERT INTO ai_migrations VALUES (999)").execute(&pool).await.unwrap();
    assert_contains(build_ai().await.unwrap_err(), "a newer release");
    assert_contains(create_builder(&data_directory).replicated().build().await.unwrap_err(), "the default store in");
}

#[tokio::test(flavor = "multi_thread")]
async fn several_runtimes_create_the_default_store_concurrently() {
    for _ in 0..10 {
        let directory = tempfile::tempdir().unwrap();
        for ai in futures_util::future::join_all((0..8).map(|_| create_builder(directory.path()).build())).await {
            assert!(ai.unwrap().health().await.history);
        }
    }
}

#[tokio::test]
async fn with_a_secret_key_chats_fail_while_the_store_is_unavailable() {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("assistant.db"), "This is no database, and must not be replaced by one.")
        .unwrap();
    let model = ScriptedModel::new([]);
    let key_path = directory.path().join("new/secret.key");
    let build_ai = async || {
        create_builder(directory.path()).provider(model.clone()).secret_key_file(&key_path).build().await.unwrap()
    };
    let rejection = Client::new(&build_ai().await, create_owner()).chat(worker::ID, "Go").await.unwrap_err();
    assert_eq!(rejection.code(), "store_unavailable");
    assert_eq!(model.requests().len(), 0);

    let generated_key = std::fs::read(&key_path).unwrap();
    build_ai().await;
    assert_eq!(generated_key.len(), 44);
    assert_eq!(std::fs::read(&key_path).unwrap(), generated_key);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&key_path.metadata().unwrap()) & 0o777, 0o600);
}

#[tokio::test]
async fn while_the_store_cannot_be_opened_chats_have_no_history_and_no_mutations() {
    let directory = tempfile::tempdir().unwrap();
    let database_path = directory.path().join("assistant.db");
    std::fs::write(&database_path, "This is no database, and must not be replaced by one.").unwrap();
    let model = ScriptedModel::new([
        Reply::call(look::ID, json!({})).and_call(touch::ID, json!({})),
        Reply::text("One"),
        Reply::text("Two"),
    ]);
    let ai = create_builder(directory.path()).provider(model.clone()).build().await.unwrap();
    let client = Client::new(&ai, create_owner());
    assert_eq!(client.get("/health").await.body, json!({ "configured": true, "history": false }));
    assert!(log::contains(&format!("`{}` (AI_DATA_DIR) cannot be opened", directory.path().display())));

    let turn = client.chat(worker::ID, "Go").await.unwrap();
    assert_eq!(turn.text, "One");
    assert_eq!(turn.errors.len(), 1);
    assert_eq!(turn.actions.len(), 0);
    assert_eq!(client.reply(&turn, "Next").await.unwrap().text, "Two");
    assert_eq!(get_history_lines(&model), ["user: Next"]);
    assert_eq!(client.get("/agents").await.body["agents"][0]["tools"], json!([look::ID]));
    for path in ["/actions", "/events", &get_transcript_path(&turn)] {
        assert_eq!(client.get(path).await.code(), "store_unavailable");
    }

    assert!(std::fs::read_to_string(&database_path).unwrap().starts_with("This is no database"));
    std::fs::remove_file(database_path).unwrap();
    wait_until("the store to open", async || ai.health().await.is_ready()).await;
    assert_eq!(client.get("/agents").await.body["agents"][0]["tools"], json!([look::ID, touch::ID]));
}

#[tokio::test]
async fn a_configured_store_must_open_and_its_password_is_redacted() {
    let directory = tempfile::tempdir().unwrap();
    let missing_socket_url = format!("postgres:///shop?host={}&user=app&password=hunter2", directory.path().display());
    let urls = [
        (missing_socket_url.as_str(), "No such file"),
        ("mysql://app:hunter2@db/shop", "`postgres://`"),
        ("postgres://app:hunter2@db:port/x", "port"),
    ];
    for (url, expected_cause) in urls {
        let builder = testing::builder().environment([("AI_DATABASE_URL", url)]).agent::<worker>();
        let report = builder.build().await.unwrap_err().to_string();
        assert!(report.contains("AI_DATABASE_URL"), "{report}");
        assert!(report.contains(expected_cause), "{report}");
        assert!(!report.contains("hunter2"), "{report}");
    }
}
