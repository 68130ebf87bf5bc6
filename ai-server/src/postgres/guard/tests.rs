use std::{collections::BTreeSet, env, fs, path::PathBuf};

use proptest::{
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

use super::Statement;
use crate::postgres::{database::Database, query::authorize_statement};

/// Text that Postgres lexes as whitespace, and that a naive lexer would not.
const SEPARATORS: [&str; 7] = [" ", "\n", "/**/", "/* ' /* \" */ ; */", "--'\n", "-- $$\r", "\t\x0c"];
/// Text that Postgres lexes as one literal, and that a naive lexer would not.
const LITERALS: [&str; 9] =
    ["'a\\'", "E'\\''", "e'\\\\'", "'--'", "'/*'", "$$'$$", "$a$ $$ \" $a$", "'pg_authid; pg_sleep(1)'", "1.5e3"];

/// Some of these statements would access resources outside the database, so they are only checked, never executed.
#[tokio::test]
async fn rejects_every_unsafe_statement() {
    let mut cases: Vec<_> = include_str!("../../../tests/rejected.sql").lines().map(str::to_owned).collect();
    let test_database = ::tests::Database::postgres(::tests::Postgres::shared()).await;
    test_database.execute(include_str!("../../../tests/rejected_schema.sql")).await;
    if let Some(corpus_directory) = env::var_os("SQL_GUARD").map(PathBuf::from) {
        test_database.execute(&fs::read_to_string(corpus_directory.join("schema.sql")).unwrap()).await;
        for line in fs::read_to_string(corpus_directory.join("cases.jsonl")).unwrap().lines() {
            let case: serde_json::Value = serde_json::from_str(line).unwrap();
            if case["verdict"] == "refuse" {
                cases.extend(case["sql"].as_str().map(str::to_owned));
            }
        }
    }
    let database = Database::new(sqlx::PgPool::connect(&test_database.url).await.unwrap());
    let allowed_functions = BTreeSet::new();
    let mut failures = Vec::new();
    for sql in cases {
        let Ok(statement) = Statement::parse(&sql) else { continue };
        let result = database
            .run_in_session(async |session| authorize_statement(&statement, &allowed_functions, session).await)
            .await;
        match result {
            Err(error) if error.status == 403 => {}
            Err(error) => failures.push(error.message),
            Ok(_) => failures.push(sql),
        }
    }
    assert_eq!(failures, [""; 0]);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 1024, ..Config::default() })]

    #[test]
    fn quotes_and_comments_cannot_hide_a_function_a_catalog_or_a_second_statement(
        first_literal in select(&LITERALS),
        last_literal in select(&LITERALS),
        separators in [select(&SEPARATORS), select(&SEPARATORS), select(&SEPARATORS), select(&SEPARATORS)],
        function in select(&["pg_sleep", "PG_Sleep", "\"pg_sleep\""]),
        catalog in select(&["pg_authid", "PG_SHADOW", "pg_catalog . \"pg_authid\""]),
    ) {
        let [separator_1, separator_2, separator_3, separator_4] = separators;
        let parse_with_expression = |expression: &str| {
            Statement::parse(&format!(
                "SELECT{separator_1}{first_literal}{separator_2},{separator_3}{expression}{separator_4},{last_literal}"
            ))
        };
        let baseline = parse_with_expression("1");
        prop_assert!(baseline.as_ref().is_ok_and(|statement| statement.function_references.is_empty()), "{baseline:?}");
        for call in [
            format!("{function}{separator_1}(1)"),
            format!("(1){separator_1}.{separator_2}{function}"),
            format!("x.{function}{separator_3}(1)"),
        ] {
            let references = parse_with_expression(&call).unwrap().function_references;
            prop_assert!(references.iter().any(|reference| reference.name == "pg_sleep"));
        }
        let subquery = format!("(SELECT 1 FROM{separator_1}{catalog})");
        prop_assert!(parse_with_expression(&subquery).unwrap_err().to_string().contains("credentials"));
        prop_assert!(parse_with_expression("1; SELECT 1").unwrap_err().to_string().contains("one statement"));
    }

    #[test]
    fn accepted_statements_contain_no_write_clause_and_parsing_never_panics(
        fragments in prop::collection::vec(
            select(&[
                "SELECT", "WITH a AS (", "(", ")", "1", ",", "x", "FROM t", "INTO y", "FOR UPDATE", "DELETE FROM t", "UNION",
                "EXPLAIN", "ANALYZE", ";", "TABLE t", "RETURNING *", "VALUES (1)", "é", "\"", "'", "$", "E'\\", "U&", "/*",
            ]),
            0..9,
        ),
    ) {
        if let Ok(statement) = Statement::parse(&format!("SELECT 1 {}", fragments.join(" "))) {
            let unquoted_prefix = statement.text().split(['\'', '"']).next().unwrap();
            let write_clauses = ["INTO y", "FOR UPDATE", "; SELECT", "( DELETE"];
            prop_assert!(!write_clauses.iter().any(|clause| unquoted_prefix.contains(clause)), "{unquoted_prefix}");
        }
        Statement::parse(&fragments.concat()).ok();
    }
}
