//! `POST /sql/readonly` and `/sql/plan`. The guard's unit tests cover the statements in `rejected.sql`.

use std::{env, fs, path::PathBuf, time::Duration};

use serde_json::{Value, json};
use sqlx::{Connection, PgConnection};
use tests::Postgres;

use crate::support::{BLOG_SCHEMA, TestInspector, assert_contains, expect_ok, wait_until};

pub(crate) const INFINITE_QUERY: &str =
    "WITH RECURSIVE endless AS (SELECT 1 AS n UNION ALL SELECT n FROM endless) SELECT count(*) FROM endless";

#[tokio::test]
async fn typical_analytical_queries_are_allowed() {
    let blog = TestInspector::new(BLOG_SCHEMA).await;
    assert_eq!(blog.query_rows("SELECT comment FROM posts ORDER BY id;").await, json!([["Hello"], [null]]));
    let mut failures = Vec::new();
    for sql in include_str!("../allowed.sql").lines() {
        let response = blog.post_sql(sql).await;
        if response.status != 200 {
            failures.push(format!("{sql}: {}", response.body["error"]));
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");

    if let Some(corpus_directory) = env::var_os("SQL_GUARD").map(PathBuf::from) {
        let shop = TestInspector::new(&fs::read_to_string(corpus_directory.join("schema.sql")).unwrap()).await;
        let cases = fs::read_to_string(corpus_directory.join("cases.jsonl")).unwrap();
        let cases = cases.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let allowed_cases: Vec<_> = cases.filter(|case| case["verdict"] == "allow").collect();
        for case in &allowed_cases {
            let response = shop.post_sql(case["sql"].as_str().unwrap()).await;
            if response.status != 200 {
                failures.push(format!("{}: {}", case["sql"], response.body["error"]));
            }
        }
        println!("{} of {} did not run: {failures:#?}", failures.len(), allowed_cases.len());
        assert!(failures.len() * 10 <= allowed_cases.len());
    }
}

#[tokio::test]
async fn rejections_and_database_errors_are_actionable() {
    let blog = TestInspector::new(BLOG_SCHEMA).await;
    let build_nested_sql =
        |open: &str, close: &str, depth| format!("SELECT {}1{}", open.repeat(depth), close.repeat(depth));
    let cases = [
        ("DROP TABLE posts".to_owned(), 403, "cannot change the database"),
        ("SELECT pg_sleep(9)".to_owned(), 403, "`pg_catalog.pg_sleep` is not allowed"),
        ("SELECT coment FROM posts".to_owned(), 400, "Perhaps you meant"),
        ("SELECT 1 / 0".to_owned(), 400, "division by zero"),
        (" ".to_owned(), 403, "empty"),
        (build_nested_sql("(", ")", 1000), 403, "nested"),
        (build_nested_sql("CASE WHEN true THEN ", " END", 1000), 403, "cannot be checked"),
        (build_nested_sql("- ", "", 1000), 403, "nested"),
        (build_nested_sql("1 + ", "", 6000), 403, "Simplify"),
        (format!("SELECT '{}'", "x".repeat(70_000)), 403, "64 KiB"),
        (format!("SELECT '{}'", "x".repeat(300_000)), 413, "256 KiB"),
    ];
    for (sql, expected_status, expected_error) in cases {
        let response = blog.post_sql(&sql).await;
        assert_contains(&response.body["error"], expected_error);
        assert_eq!(response.status, expected_status, "{}", response.body);
    }
    assert_eq!(blog.client.post("/sql/readonly", json!(["SELECT 1"])).await.code(), "validation_error");
}

/// A backtracking parser takes exponential time on these inputs.
#[tokio::test]
async fn deep_nesting_does_not_cause_exponential_parse_time() {
    let blog = TestInspector::new("").await;
    let nesting_prefixes = [
        "(",
        "(SELECT ",
        "(SELECT * FROM (",
        "CAST(",
        "ARRAY[",
        "NOT ",
        "CASE ",
        "CASE WHEN ",
        "position(",
        "substring(",
        "trim(",
        "extract(",
        "overlay(",
        "floor(",
        "exists(",
        "convert(",
        "INTERVAL ",
        "a.b(",
        "a[",
        "f(a => ",
        "1 IN (",
        "current_time(",
        "numeric(",
        "1 BETWEEN ",
        "1 AT TIME ZONE ",
        "a.not-",
        "1::a.",
        "(a, ",
        "json_object(",
        "xmlelement(",
        "struct(",
    ];
    for nesting_prefix in nesting_prefixes {
        for (prefix, depth) in [("SELECT ", 15), ("SELECT ", 31), ("SELECT * FROM ", 31), ("SELECT ", 45)] {
            let sql = format!("{prefix}{}?", nesting_prefix.repeat(depth));
            let response = tokio::time::timeout(Duration::from_secs(20), blog.post_sql(&sql)).await;
            assert!(response.unwrap_or_else(|_| panic!("{sql}")).status.is_client_error());
        }
    }
}

#[tokio::test]
async fn values_of_every_type_are_encoded_without_loss() {
    let schema = "CREATE TYPE mood AS ENUM ('ok'); CREATE TYPE pair AS (a int, b text);
                 CREATE DOMAIN exact AS numeric; CREATE DOMAIN big AS bigint;";
    let test_inspector = TestInspector::new(schema).await;
    let mut cases = vec![
        ("12345678901234567890.1234567890", json!("12345678901234567890.1234567890")),
        ("1.10::exact", json!("1.10")),
        ("9007199254740993", json!("9007199254740993")),
        ("9007199254740993::big", json!("9007199254740993")),
        ("42::bigint", json!(42)),
        ("ARRAY[9007199254740993, NULL]", json!(["9007199254740993", null])),
        ("0.1::float8 + 0.2::float8", json!(0.300_000_000_000_000_04)),
        ("'NaN'::float8", json!("NaN")),
        ("'NaN'::numeric", json!("NaN")),
        ("true", json!(true)),
        ("NULL", json!(null)),
        ("'literal'", json!("literal")),
        (r#"E'é\n"😀'::text"#, json!("é\n\"😀")),
        ("'2030-01-31 10:00:00.123456+02'::timestamptz", json!("2030-01-31T08:00:00.123456+00:00")),
        ("'infinity'::timestamp", json!("infinity")),
        ("'2030-01-31'::date", json!("2030-01-31")),
        ("'24:00'::time", json!("24:00:00")),
        ("'1 year 2 days 03:00'::interval", json!("1 year 2 days 03:00:00")),
        ("ARRAY[[1, 2], [3, NULL]]", json!([[1, 2], [3, null]])),
        ("'ok'::mood", json!("ok")),
        ("ARRAY['ok'::mood]", json!(["ok"])),
        ("(1, 'x')::pair", json!({ "a": 1, "b": "x" })),
        ("ROW(1, 'x')", json!({ "f1": 1, "f2": "x" })),
        ("int4range(1, 5)", json!("[1,5)")),
        (r#"'{"a": [1, null]}'::jsonb"#, json!({ "a": [1, null] })),
        (r"'\x00ff'::bytea", json!(r"\x00ff")),
        ("'192.0.2.0/24'::cidr", json!("192.0.2.0/24")),
        ("B'101'", json!("101")),
        ("point(1, 2)", json!("(1,2)")),
        ("'pg_class'::regclass", json!("pg_class")),
        ("'a'::tsvector", json!("'a'")),
        ("'postgres=r/postgres'::aclitem", json!("postgres=r/postgres")),
    ];
    if test_inspector.get_major_version().await >= 14 {
        cases.push(("ARRAY[1.10::exact]", json!(["1.10"])));
        cases.push(("'{[1,3)}'::int4multirange", json!("{[1,3)}")));
    }
    let mut mismatches = Vec::new();
    for (value, expected) in cases {
        let response = test_inspector.post_sql(&format!("SELECT {value}")).await.body;
        if response["rows"] != json!([[expected]]) {
            mismatches.push(format!("{value}: {response}"));
        }
    }
    assert!(mismatches.is_empty(), "{mismatches:#?}");
    let duplicate_names = expect_ok(test_inspector.post_sql("SELECT 1 AS a, 'b'::text AS a").await);
    assert_eq!(duplicate_names["columns"], json!([{ "name": "a", "type": "int4" }, { "name": "a", "type": "text" }]));
    assert_eq!((&duplicate_names["rows"], &duplicate_names["truncated"]), (&json!([[1, "b"]]), &json!(false)));
}

#[tokio::test]
async fn results_over_the_row_or_byte_limit_are_truncated_with_a_note() {
    let test_inspector = TestInspector::new("").await;
    let at_row_limit = expect_ok(test_inspector.post_sql("SELECT generate_series(1, 1000)").await);
    assert_eq!((&at_row_limit["rowCount"], &at_row_limit["truncated"]), (&json!(1000), &json!(false)));
    for (sql, expected_note) in [
        ("WITH RECURSIVE e AS (SELECT 1 AS n UNION ALL SELECT n FROM e) SELECT * FROM e", "first 1000 rows"),
        ("SELECT repeat('x', 1000000 + n) FROM generate_series(1, 1000) n", "Only the first"),
        ("SELECT repeat('é', 20000000)", "were cut"),
        ("SELECT array_agg(n) FROM generate_series(1, 500000) n", "were cut"),
    ] {
        let result = expect_ok(test_inspector.post_sql(sql).await);
        assert!(result["truncated"] == true && result.to_string().len() < 1_100_000);
        assert_contains(&result["notes"], expected_note);
    }
    assert!(test_inspector.post_sql("SELECT repeat('x', 5000000)::int").await.body.to_string().len() < 1200);
}

#[tokio::test]
async fn slow_and_blocked_statements_time_out_and_a_write_through_a_view_fails() {
    let schema = format!(
        "{BLOG_SCHEMA} CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM posts RETURNING 1';
         CREATE VIEW innocent AS SELECT wipe();
         CREATE FUNCTION twice(int) RETURNS int LANGUAGE sql AS 'SELECT 2 * $1';"
    );
    let blog = TestInspector::with_config(Postgres::shared(), &schema, |inspector| {
        inspector.statement_timeout(Duration::from_millis(2500)).allow_function("public.twice")
    })
    .await;
    assert_contains(blog.post_sql(INFINITE_QUERY).await.body, "statement timeout");
    assert_contains(blog.post_sql("SELECT * FROM innocent").await.body, "read-only transaction");
    assert_eq!(blog.query_rows("SELECT twice(count(*)::int) FROM posts").await, json!([[4]]));

    let mut locking_connection = PgConnection::connect(&blog.database.url).await.unwrap();
    sqlx::raw_sql("BEGIN; LOCK posts").execute(&mut locking_connection).await.unwrap();
    assert_contains(blog.post_sql("SELECT * FROM posts").await.body, "holds a lock");
}

#[tokio::test]
async fn client_disconnect_cancels_the_statement() {
    let test_inspector = TestInspector::with_config(Postgres::shared(), "", |inspector| {
        inspector.statement_timeout(Duration::from_mins(5))
    })
    .await;
    tokio::select! {
        response = test_inspector.post_sql(INFINITE_QUERY) => panic!("{response:?}"),
        () = wait_until("the query is running", async || test_inspector.is_query_running("AS result").await) => {}
    }
    wait_until("the query is cancelled", async || !test_inspector.is_query_running("endless").await).await;
    assert_eq!(test_inspector.query_rows("SELECT 1").await, json!([[1]]));
}

#[tokio::test]
async fn row_security_filtering_is_always_reported() {
    let schema = format!(
        "{BLOG_SCHEMA} CREATE ROLE filtered LOGIN; GRANT SELECT ON posts TO filtered; CREATE VIEW closed AS SELECT 1;
         ALTER TABLE posts ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON posts USING (author_id = 1);"
    );
    let blog = TestInspector::new(&schema).await;
    let count_posts = async |blog: &TestInspector| {
        let result = expect_ok(blog.post_sql("SELECT count(*) FROM posts").await);
        (result["rows"][0][0].as_u64().unwrap(), result["rowSecurityApplied"] == true)
    };
    let drops_superuser = blog.get_major_version().await >= 14;
    assert_eq!(count_posts(&blog).await, if drops_superuser { (1, true) } else { (2, false) });
    assert_eq!(
        blog.query_rows("SELECT current_user").await[0][0],
        if drops_superuser { "pg_read_all_data" } else { "postgres" }
    );
    assert_eq!(expect_ok(blog.post_sql("SELECT * FROM authors").await).get("rowSecurityApplied"), None);

    let blog = blog.with_role("filtered");
    assert_eq!(count_posts(&blog).await, (1, true));
    assert_contains(blog.post_sql("SELECT * FROM closed").await.body, "permission denied");
    assert_eq!(blog.get_json("/table?name=closed").await["table"]["readable"], false);
    assert_eq!(blog.get_json("/metrics").await["role"], "filtered");
}

#[tokio::test]
async fn a_function_with_an_exception_handler_returns_the_filtered_result_under_row_security() {
    let schema = format!(
        "{BLOG_SCHEMA} CREATE ROLE caught LOGIN; ALTER TABLE posts ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON posts USING (id = 1);
         CREATE FUNCTION n() RETURNS int LANGUAGE plpgsql AS
             'BEGIN RETURN (SELECT count(*) FROM posts); EXCEPTION WHEN others THEN RETURN -1; END';
         CREATE VIEW counted AS SELECT n(); GRANT SELECT ON posts, counted TO caught"
    );
    assert_eq!(
        TestInspector::new(&schema).await.with_role("caught").query_rows("SELECT * FROM counted").await,
        json!([[1]])
    );
}

#[tokio::test]
async fn catalogs_with_secrets_are_rejected_and_filtered_views_add_a_note() {
    let server = Postgres::start("");
    let blog = TestInspector::with_config(&server, BLOG_SCHEMA, |inspector| inspector).await;
    assert_contains(
        &expect_ok(blog.post_sql("SELECT * FROM information_schema.table_constraints").await)["notes"],
        "pg_constraint",
    );
    if blog.get_major_version().await >= 14 {
        assert_contains(
            &expect_ok(blog.post_sql("SELECT a.state, p.id FROM pg_stat_activity a, posts p").await)["notes"],
            "may be hidden",
        );
        blog.database.execute("GRANT pg_read_all_stats TO pg_read_all_data").await;
    }
    assert_eq!(blog.post_sql("SELECT query FROM pg_stat_activity").await.status, 403);
    blog.database.execute("ALTER ROLE postgres SET app.token = 'hunter2'").await;
    assert_eq!(blog.post_sql("SELECT r FROM pg_roles r").await.status, 403);
}

#[tokio::test]
async fn plan_executes_the_statement_only_with_analyze() {
    let blog = TestInspector::new(BLOG_SCHEMA).await;
    let post_plan =
        async |sql: &str, analyze| blog.client.post("/sql/plan", json!({ "sql": sql, "analyze": analyze })).await;
    assert!(!expect_ok(post_plan(INFINITE_QUERY, false).await).to_string().contains("actual time"));
    assert_contains(expect_ok(post_plan("SELECT * FROM posts", true).await), "actual time");
    assert_eq!(post_plan("DELETE FROM posts", true).await.status, 403);
    assert_contains(blog.query_rows("EXPLAIN (FORMAT JSON) SELECT * FROM posts").await, "Seq Scan");
}
