#[path = "each_database.rs"]
mod each_database;

type Db = sqlx::Postgres;

async fn create_database() -> tests::Database {
    tests::Database::postgres(tests::Postgres::shared()).await
}
