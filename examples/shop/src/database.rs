//! One SQLite file, for the shop's tables and the assistant's.

use std::{error::Error, fs, path::Path};

use sqlx::{
    SqlitePool,
    sqlite::{SqliteConnectOptions, SqliteJournalMode},
};

pub(crate) async fn open_pool(data_directory: &Path) -> Result<SqlitePool, Box<dyn Error>> {
    connect_and_migrate(data_directory).await.map_err(|error| {
        format!("the database in `{}` (AI_DATA_DIR) cannot be opened: {error}", data_directory.display()).into()
    })
}

async fn connect_and_migrate(data_directory: &Path) -> Result<SqlitePool, Box<dyn Error>> {
    fs::create_dir_all(data_directory)?;
    let options = SqliteConnectOptions::new().filename(data_directory.join("shop.db")).create_if_missing(true);
    // Enabling WAL does not wait for SQLite's lock, so a file lock serializes processes that start concurrently.
    let startup_lock = fs::File::create(data_directory.join("start.lock"))?;
    startup_lock.lock()?;
    let pool = SqlitePool::connect_with(options.journal_mode(SqliteJournalMode::Wal)).await?;

    let mut transaction = pool.begin_with("BEGIN IMMEDIATE").await?;
    let orders_table =
        sqlx::query("SELECT 1 FROM sqlite_schema WHERE name = 'orders'").fetch_optional(&mut *transaction).await?;
    if orders_table.is_none() {
        sqlx::raw_sql(include_str!("schema.sql")).execute(&mut *transaction).await?;
    }
    transaction.commit().await?;
    Ok(pool)
}
