//! The `ai-server` binary, run as a child process.

use std::{fs, os::unix::fs::PermissionsExt};

use ai_server::Algorithm;
use axum::{Json, Router, http::Method};
use serde_json::{Value, json};
use tempfile::TempDir;
use tests::{Database, Postgres, Server};
use tokio::process::Command;

use crate::{
    sign_in::{JWT_SECRET, sign_token},
    support::{BLOG_SCHEMA, TestInspector, assert_contains, expect_ok, serve},
};

fn build_command(url: &str, data_directory: &TempDir) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ai-server"));
    command
        .env_clear()
        .env("DATABASE_URL", url)
        .env("PORT", "0")
        .env("AI_DATA_DIR", data_directory.path())
        .kill_on_drop(true);
    command
}

/// Starts a model that runs the question as SQL and then replies with the rows. Returns its base URL.
async fn start_mock_model() -> String {
    let handler = async |Json(request): Json<Value>| {
        let last_message = request["messages"].as_array().unwrap().last().unwrap().clone();
        let content = last_message["content"].as_str().unwrap();
        let call = json!({ "name": "postgres__run_select", "arguments": json!({ "sql": content }).to_string() });
        let choice = match serde_json::from_str::<Value>(content) {
            Ok(result) => {
                json!({ "delta": { "content": format!("\u{1b}[2J{}", result["rows"]) }, "finish_reason": "stop" })
            }
            Err(_) => {
                json!({ "delta": { "tool_calls": [{ "index": 0, "id": "c", "function": call }] }, "finish_reason": "tool_calls" })
            }
        };
        format!("data: {}\n\nDATA: [DONE]\n\n", json!({ "choices": [choice] }))
    };
    serve(Router::new().fallback(handler)).await
}

struct AskOutput {
    is_success: bool,
    stdout: String,
    stderr: String,
}

async fn run_ask(command: &mut Command, arguments: &[&str]) -> AskOutput {
    command.env("AI_BASE_URL", start_mock_model().await).env("AI_MODEL", "mock").arg("ask").args(arguments);
    let output = command.output().await.unwrap();
    AskOutput {
        is_success: output.status.success(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

#[tokio::test]
async fn default_server_requires_a_token_accepts_model_settings_and_shuts_down_gracefully() {
    let blog = TestInspector::new(BLOG_SCHEMA).await;
    let data_directory = tempfile::tempdir().unwrap();
    let mut server = Server::start(&mut build_command(&blog.database.url, &data_directory)).await.unwrap();
    let sign_in_url = server.next_line().await.rsplit(' ').next().unwrap().to_owned();
    let token = sign_in_url.split_once("token=").unwrap().1;
    assert!(server.url.starts_with("http://127.0.0.1:"));
    for path in ["/api/admin/tables", "/api/ai/agents", "/api/admin/ai/settings", "/sign-in?token=guess"] {
        assert_eq!(server.get("guess", path).await.status, 401, "{path}");
    }
    let browser = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build().unwrap();
    let sign_in_response = browser.get(&sign_in_url).send().await.unwrap();
    let cookie = sign_in_response.headers()["set-cookie"].to_str().unwrap();
    assert_contains(cookie, "HttpOnly");
    let tables_request =
        browser.get(format!("{}/api/admin/tables", server.url)).header("cookie", cookie.split(';').next().unwrap());
    assert_eq!(tables_request.send().await.unwrap().status(), 200);

    let question = json!({ "message": "SELECT name FROM authors" });
    assert_eq!(server.post(token, "/api/admin/ai/chat", question.clone()).await.code(), "not_configured");
    let settings = json!({ "enabled": true, "provider": "compatible", "baseUrl": start_mock_model().await, "model": "mock", "apiKey": "key" });
    expect_ok(server.send(token, Method::PUT, "/api/admin/ai/settings", settings).await);
    assert_contains(
        expect_ok(server.post(token, "/api/admin/ai/chat", question).await),
        r#"[[\"first\"],[\"second\"]]"#,
    );
    assert_contains(fs::read_to_string(data_directory.path().join("audit.jsonl")).unwrap(), "SELECT name FROM authors");
    assert_eq!(blog.database.count_rows("pg_tables WHERE schemaname !~ '^(pg_|information)'").await, 2);
    assert!(server.terminate().await.success());
}

#[tokio::test]
async fn jwt_users_have_their_own_permissions_and_cannot_set_a_private_base_url() {
    let blog = TestInspector::new(BLOG_SCHEMA).await;
    let data_directory = tempfile::tempdir().unwrap();
    let mut command = build_command(&blog.database.url, &data_directory);
    let server = Server::start(command.env("AI_SERVER_JWT_SECRET", JWT_SECRET).args(["--jwt-audience", "assistant"]))
        .await
        .unwrap();
    let token = sign_token(Algorithm::HS256, JWT_SECRET, json!({ "features": "db.schema ai.*" }));
    expect_ok(server.get(&token, "/api/admin/tables").await);
    assert_eq!(server.post(&token, "/api/admin/sql/readonly", json!({ "sql": "SELECT 1" })).await.status, 403);
    let settings =
        json!({ "enabled": true, "provider": "compatible", "baseUrl": start_mock_model().await, "model": "mock" });
    assert_contains(server.send(&token, Method::PUT, "/api/admin/ai/settings", settings).await.body, "baseUrl");
}

#[tokio::test]
async fn ask_logs_tool_calls_and_replaces_control_characters_or_prints_json() {
    let blog = TestInspector::new(BLOG_SCHEMA).await;
    let data_directory = tempfile::tempdir().unwrap();
    let output =
        run_ask(&mut build_command(&blog.database.url, &data_directory), &["SELECT count(*) FROM posts"]).await;
    let expected_log = "→ run_select {\"sql\":\"SELECT count(*) FROM posts\"}\n  rows: 1\n";
    assert!(output.is_success);
    assert_eq!(output.stdout, "\u{fffd}[2J[[2]]\n");
    assert_eq!(output.stderr, expected_log);

    let output =
        run_ask(&mut build_command(&blog.database.url, &data_directory), &["--json", "DROP TABLE posts"]).await;
    let report: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!((&report["toolCalls"][0]["isError"], &report["stopReason"]), (&json!(true), &json!("end_turn")));

    let unconfigured_output =
        build_command(&blog.database.url, &data_directory).args(["ask", "Hello"]).output().await.unwrap();
    assert!(!unconfigured_output.status.success());
    assert_contains(String::from_utf8_lossy(&unconfigured_output.stderr), "AI_PROVIDER");
}

#[tokio::test]
async fn tls_connects_and_no_error_contains_the_password() {
    let data_directory = tempfile::tempdir().unwrap();
    let certified_key = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let server = Postgres::start("");
    Database::postgres(&server).await.execute("ALTER ROLE postgres PASSWORD 'hunter2@'").await;
    let certificate = server.write_data_file("server.crt", &certified_key.cert.pem());
    fs::set_permissions(
        server.write_data_file("server.key", &certified_key.signing_key.serialize_pem()),
        PermissionsExt::from_mode(0o600),
    )
    .unwrap();
    server.write_data_file("pg_hba.conf", "hostssl all all 127.0.0.1/32 md5");
    server
        .write_data_file("postgresql.auto.conf", &format!("ssl = on\nlisten_addresses = '127.0.0.1'\nport = {port}\n"));
    server.crash_and_restart();

    let verify_full_url = format!("postgres://postgres:hunter2%40@localhost:{port}/postgres?sslmode=verify-full");
    let trusted_url = format!("{verify_full_url}&sslrootcert={}", certificate.display());
    assert_contains(
        run_ask(&mut build_command(&trusted_url, &data_directory), &["SELECT 6 * 7"]).await.stdout,
        "[[42]]",
    );
    for (url, expected_error) in [
        (trusted_url.replace("sslmode", "sslmod"), "`sslmod`, which is not known"),
        (verify_full_url, "certificate"),
        (trusted_url.replace("%40", "x"), "password authentication failed"),
        (trusted_url.replace("/postgres?", "/nothing?"), "\"nothing\" does not exist"),
        (trusted_url.replace("postgres:hunter2%40", "localhost:1/hunter2"), "percent-encoded"),
        (trusted_url.replace("postgres://", "mysql://"), "DATABASE_URL must be"),
        ("host=localhost password=hunter2".to_owned(), "DATABASE_URL must be"),
    ] {
        let output = run_ask(&mut build_command(&url, &data_directory), &["Hello"]).await;
        assert_contains(&output.stderr, expected_error);
        assert!(!output.is_success && !(output.stdout + &output.stderr).contains("hunter2"), "{}", output.stderr);
    }
}
