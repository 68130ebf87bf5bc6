#[path = "each_database.rs"]
mod each_database;
#[path = "store/sqlite_lock.rs"]
mod sqlite_lock;

type Db = sqlx::Sqlite;

async fn create_database() -> tests::Database {
    tests::Database::sqlite().await
}
