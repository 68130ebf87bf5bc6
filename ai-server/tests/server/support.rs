use ai_runtime::{
    Caller,
    testing::{Client, Response},
};
use ai_server::postgres::Inspector;
use axum::Extension;
use serde_json::{Value, json};
use sqlx::PgPool;
use tests::{Database, Postgres};
pub(crate) use tests::{assert_contains, serve, wait_until};

pub(crate) const BLOG_SCHEMA: &str = "
    CREATE TABLE authors (id serial PRIMARY KEY, name text NOT NULL);
    CREATE TABLE posts (id serial PRIMARY KEY, author_id int REFERENCES authors, comment text);
    COMMENT ON TABLE posts IS 'What people wrote';
    COMMENT ON COLUMN posts.comment IS 'In Markdown';
    INSERT INTO authors (name) VALUES ('first'), ('second');
    INSERT INTO posts (author_id, comment) VALUES (1, 'Hello'), (2, NULL);";

/// A database, and a client of its inspector with every permission.
pub(crate) struct TestInspector {
    pub(crate) database: Database,
    pub(crate) inspector: Inspector,
    pub(crate) client: Client,
}

impl TestInspector {
    pub(crate) async fn new(schema: &str) -> Self {
        Self::with_config(Postgres::shared(), schema, |inspector| inspector).await
    }

    pub(crate) async fn with_config(
        server: &Postgres,
        schema: &str,
        configure: impl FnOnce(Inspector) -> Inspector,
    ) -> Self {
        let database = Database::postgres(server).await;
        database.execute(schema).await;
        let inspector = configure(Inspector::new(PgPool::connect_lazy(&database.url).unwrap()));
        Self { client: create_client(&inspector, "*"), database, inspector }
    }

    pub(crate) fn with_role(self, role: &str) -> Self {
        let url = self.database.url.replace("user=postgres", &format!("user={role}"));
        let inspector = Inspector::new(PgPool::connect_lazy(&url).unwrap());
        Self { client: create_client(&inspector, "*"), inspector, ..self }
    }

    pub(crate) async fn post_sql(&self, sql: &str) -> Response {
        self.client.post("/sql/readonly", json!({ "sql": sql })).await
    }

    pub(crate) async fn query_rows(&self, sql: &str) -> Value {
        expect_ok(self.post_sql(sql).await)["rows"].take()
    }

    pub(crate) async fn get_json(&self, path: &str) -> Value {
        expect_ok(self.client.get(path).await)
    }

    pub(crate) async fn is_query_running(&self, sql_fragment: &str) -> bool {
        let other_sessions = "pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()";
        self.database
            .count_rows(&format!("{other_sessions} AND state = 'active' AND query LIKE '%{sql_fragment}%'"))
            .await
            > 0
    }

    pub(crate) async fn get_major_version(&self) -> u32 {
        self.database.query_strings("SHOW server_version_num").await[0].parse::<u32>().unwrap() / 10_000
    }
}

pub(crate) fn create_client(inspector: &Inspector, permission: &str) -> Client {
    let caller = Caller::new("acme", "analyst").grant([permission]);
    Client::for_app(inspector.clone().router().layer(Extension(caller)), "/api/admin")
}

#[track_caller]
pub(crate) fn expect_ok(response: Response) -> Value {
    assert_eq!(response.status, 200, "{}", response.body);
    response.body
}

/// Returns `field` of every item in `page`, as an array.
pub(crate) fn collect_field(page: &Value, field: &str) -> Value {
    page["items"].as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}
