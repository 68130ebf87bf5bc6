#[path = "host.rs"]
pub(crate) mod host;

type Db = sqlx::Sqlite;
