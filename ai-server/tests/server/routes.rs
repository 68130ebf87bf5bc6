//! The inspector's `GET` routes, and the permissions and audit log of all routes.

use std::{
    fs, io,
    sync::{Arc, Mutex},
};

use ai_runtime::testing::Client;
use serde_json::json;
use sqlx::{Connection, PgConnection};
use tests::Postgres;

use crate::support::{BLOG_SCHEMA, TestInspector, assert_contains, collect_field, create_client, wait_until};

#[tokio::test]
async fn schemas_tables_and_columns_are_listed_searched_and_paged() {
    let blog = TestInspector::new(&format!(
        "{BLOG_SCHEMA} CREATE SCHEMA archive; CREATE VIEW archive.old_posts AS TABLE posts"
    ))
    .await;
    let schemas = blog.get_json("/schemas").await;
    assert_eq!(
        (collect_field(&schemas, "name"), collect_field(&schemas, "tables")),
        (json!(["archive", "public"]), json!([1, 2]))
    );
    for (query, expected_names) in [
        ("search=POST", json!(["public.posts", "archive.old_posts"])),
        ("search=people+wrote", json!(["public.posts"])),
        ("search=%25", json!([])),
        ("column=author&schema=public", json!(["public.posts"])),
        ("limit=2&cursor=2&search=", json!(["public.posts"])),
    ] {
        assert_eq!(collect_field(&blog.get_json(&format!("/tables?{query}")).await, "name"), expected_names, "{query}");
    }
    let first_page = blog.get_json("/tables?limit=2").await;
    assert_eq!((&first_page["total"], &first_page["nextCursor"]), (&json!(3), &json!("2")));
    assert!(first_page["items"][1]["bytes"].as_u64().unwrap() > 0);

    let posts = blog.get_json("/table?name=posts").await;
    assert_contains(&posts["table"]["constraints"], "FOREIGN KEY (author_id) REFERENCES public.authors(id)");
    let expected_column = json!({ "name": "comment", "type": "text", "nullable": true, "comment": "In Markdown" });
    assert_eq!(posts["columns"]["items"][2], expected_column);
    for path in ["/tables?cursor=x", "/tables?order=up", "/tables?serach=a", "/tables?search=%00", "/table"] {
        assert_eq!(blog.client.get(path).await.code(), "validation_error", "{path}");
    }
    assert_eq!(blog.client.get("/table?name=nothing").await.code(), "table_not_found");
}

#[tokio::test]
async fn size_order_needs_no_statistics_and_a_locked_table_blocks_no_list() {
    let blog =
        TestInspector::new(&format!("{BLOG_SCHEMA} CREATE TABLE visits AS SELECT generate_series(1, 20000) n")).await;
    if blog.get_major_version().await >= 10 {
        let partition_sql = "CREATE TABLE years (n int) PARTITION BY LIST (n); CREATE TABLE one PARTITION OF years FOR VALUES IN (1);
                      CREATE TABLE two PARTITION OF years FOR VALUES IN (2); INSERT INTO years SELECT 1 + n % 2 FROM visits LIMIT 9000";
        blog.database.execute(partition_sql).await;
        assert_eq!(
            collect_field(&blog.get_json("/tables?order=size&limit=1&cursor=1").await, "name"),
            json!(["public.years"])
        );
    }
    let mut locking_connection = PgConnection::connect(&blog.database.url).await.unwrap();
    sqlx::raw_sql("BEGIN; LOCK posts").execute(&mut locking_connection).await.unwrap();
    assert_eq!(collect_field(&blog.get_json("/tables?order=size&limit=1").await, "name"), json!(["public.visits"]));
    assert_eq!(collect_field(&blog.get_json("/indexes").await, "locked"), json!([null, true, true]));
}

#[tokio::test]
async fn a_name_with_quotes_dots_or_capitals_is_found_as_it_is_listed() {
    let schema = r#"CREATE SCHEMA "My.App"; CREATE TABLE "My.App"."Say ""hi"";" (a int);
                    CREATE TABLE "Users" (upper_case int); CREATE TABLE users (lower_case int); CREATE TABLE "a.b" (dotted int)"#;
    let test_inspector = TestInspector::new(schema).await;
    assert_eq!(test_inspector.get_json("/tables?schema=%22My.App%22&search=%22Say%22").await["total"], 1);
    let describe_table = async |name: &str| {
        let url = reqwest::Url::parse_with_params("x:/table", [("name", name)]).unwrap();
        test_inspector.get_json(&url.as_str()[2..]).await
    };
    for name in collect_field(&test_inspector.get_json("/tables").await, "name").as_array().unwrap() {
        let name = name.as_str().unwrap();
        assert_eq!(describe_table(name).await["table"]["name"], name);
        assert_eq!(test_inspector.query_rows(&format!("SELECT count(*) FROM {name}")).await, json!([[0]]));
    }
    for (name, column) in [
        ("Users", "upper_case"),
        ("\"Users\"", "upper_case"),
        ("users", "lower_case"),
        ("a.b", "dotted"),
        ("Say \"hi\";", "a"),
    ] {
        assert_eq!(collect_field(&describe_table(name).await["columns"], "name"), json!([column]), "{name}");
    }
}

#[tokio::test]
async fn indexes_report_findings_and_tables_report_policies() {
    let schema = format!(
        "{BLOG_SCHEMA} CREATE INDEX again ON authors (id); ALTER TABLE posts ENABLE ROW LEVEL SECURITY;
         CREATE POLICY own ON posts FOR SELECT USING (author_id = 1)"
    );
    let blog = TestInspector::new(&schema).await;
    assert_eq!(
        collect_field(&blog.get_json("/indexes?finding=duplicate").await, "duplicateOf"),
        json!(["authors_pkey"])
    );
    assert_eq!(collect_field(&blog.get_json("/indexes?finding=unused").await, "index"), json!(["again"]));
    assert_eq!(
        collect_field(&blog.get_json("/indexes?finding=missing").await, "foreignKey"),
        json!(["posts_author_id_fkey"])
    );
    blog.database.execute("CREATE INDEX ON posts (author_id, comment)").await;
    assert_eq!(blog.get_json("/indexes?finding=missing").await["total"], 0);

    let security = blog.get_json("/row-security").await;
    assert_eq!(collect_field(&security, "enabled"), json!([true, false]));
    let expected_policy = json!({ "name": "own", "command": "SELECT", "permissive": true, "roles": ["public"], "using": "(author_id = 1)" });
    assert_eq!(security["items"][0]["policies"], json!([expected_policy]));
}

#[tokio::test]
async fn logs_are_newest_first_with_masked_passwords_or_not_configured() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, b"LOG: ALTER ROLE b PASSWORD\r\n\t'hunter3'\nERROR: caf\xe9\nLOG: ALTER ROLE a PASSWORD 'hunter2'\nERROR: last\n").unwrap();
    let test_inspector =
        TestInspector::with_config(Postgres::shared(), "", |inspector| inspector.log_file(file.path())).await;
    let first_page = test_inspector.get_json("/logs?limit=2").await;
    assert_eq!(first_page["items"], json!(["ERROR: last", "LOG: ALTER ROLE a PASSWORD ***"]));
    let second_page = test_inspector
        .get_json(&format!("/logs?search=error&cursor={}", first_page["nextCursor"].as_str().unwrap()))
        .await;
    assert_eq!(second_page, json!({ "items": ["ERROR: caf\u{fffd}"] }));
    assert_eq!(test_inspector.get_json("/logs?search=hunter").await["items"], json!([]));
    assert_eq!(TestInspector::new("").await.client.get("/logs").await.code(), "not_configured");
}

#[tokio::test]
async fn metrics_include_slow_queries_if_installed_and_the_pool_recovers_after_a_restart() {
    let server = Postgres::start("shared_preload_libraries = 'pg_stat_statements'");
    let blog = TestInspector::with_config(&server, BLOG_SCHEMA, |inspector| inspector).await;
    let metrics = blog.get_json("/metrics").await;
    assert!(
        metrics["connections"]["total"].as_u64() >= Some(1) && metrics["waitingForLocks"] == json!([]),
        "{metrics}"
    );
    assert_contains(&metrics["slowQueries"]["unavailable"], "not installed");
    blog.database.execute("CREATE EXTENSION pg_stat_statements").await;
    assert!(blog.get_json("/metrics").await["slowQueries"][0]["calls"].is_u64());

    server.crash_and_restart();
    wait_until("the database is reachable", async || blog.post_sql("SELECT 1").await.status == 200).await;
    drop(server);
    assert_eq!(blog.post_sql("SELECT 1").await.code(), "database_unavailable");
}

#[tokio::test]
async fn each_route_requires_its_permission_and_is_audited() {
    let entries = Arc::new(Mutex::new(Vec::new()));
    let sink_entries = entries.clone();
    let blog = TestInspector::with_config(Postgres::shared(), BLOG_SCHEMA, |inspector| {
        inspector.audit(move |entry| {
            sink_entries.lock().unwrap().push((
                entry.user.clone(),
                entry.request.clone(),
                entry.sql.clone(),
                entry.status,
            ));
            Ok(())
        })
    })
    .await;
    let schema_client = create_client(&blog.inspector, "db.schema");
    let body = json!({ "sql": "SELECT 1" });
    assert_eq!(schema_client.post("/sql/readonly", body.clone()).await.status, 403);
    assert_eq!(schema_client.get("/tables?search=a").await.status, 200);
    let build_entry = |request: &str, sql: Option<&str>, status| {
        ("analyst".to_owned(), request.to_owned(), sql.map(str::to_owned), status)
    };
    assert_eq!(
        *entries.lock().unwrap(),
        [
            build_entry("POST /api/admin/sql/readonly", Some("SELECT 1"), 403),
            build_entry("GET /api/admin/tables?search=a", None, 200)
        ]
    );

    let unauthorized_client = create_client(&blog.inspector, "other");
    let anonymous_client = Client::for_app(blog.inspector.clone().router(), "/api/admin");
    for path in ["/schemas", "/tables", "/table", "/indexes", "/row-security", "/logs", "/metrics"] {
        assert_eq!([unauthorized_client.get(path).await.status, anonymous_client.get(path).await.status], [403, 401]);
    }
    assert_eq!(schema_client.post("/sql/plan", body.clone()).await.status, 403);
    let cross_site_client = create_client(&blog.inspector, "*").header("sec-fetch-site", "cross-site");
    assert_eq!(cross_site_client.post("/sql/readonly", body).await.status, 403);
    let failing_audit_inspector = blog.inspector.audit(|_| Err(io::Error::other("the disk is full")));
    assert_eq!(create_client(&failing_audit_inspector, "*").get("/tables").await.status, 500);
}
