//! One pool, connection and row type over the SQLite and Postgres drivers.

use std::any::{Any, TypeId};

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use sqlx::Row as _;

use crate::types::Owner;

/// A `SqlitePool` or a `PgPool`. Each converts into this.
#[derive(Debug, Clone)]
pub struct Database(pub(super) Pool);

#[cfg(feature = "sqlite")]
impl From<sqlx::SqlitePool> for Database {
    fn from(pool: sqlx::SqlitePool) -> Self {
        Self(Pool::Sqlite(pool))
    }
}

#[cfg(feature = "postgres")]
impl From<sqlx::PgPool> for Database {
    fn from(pool: sqlx::PgPool) -> Self {
        Self(Pool::Postgres(pool))
    }
}

#[derive(Debug, Clone)]
pub(super) enum Pool {
    #[cfg(feature = "sqlite")]
    Sqlite(sqlx::SqlitePool),
    #[cfg(feature = "postgres")]
    Postgres(sqlx::PgPool),
}

impl Pool {
    pub(super) fn is_postgres(&self) -> bool {
        match self {
            #[cfg(feature = "sqlite")]
            Self::Sqlite(_) => false,
            #[cfg(feature = "postgres")]
            Self::Postgres(_) => true,
        }
    }

    pub(super) fn get_transaction_type(&self) -> TypeId {
        fn get_type_id<DB: sqlx::Database>(_: &sqlx::Pool<DB>) -> TypeId {
            TypeId::of::<sqlx::Transaction<'static, DB>>()
        }
        with_driver!(Self, self, pool => get_type_id(pool))
    }

    /// `begin_sql` must contain no input from a user or a model.
    pub(super) async fn begin_transaction(&self, begin_sql: &str) -> sqlx::Result<Connection> {
        let begin_sql = sqlx::AssertSqlSafe(begin_sql.to_owned());
        with_driver!(Self, self, pool => pool.begin_with(begin_sql).await.map(Connection::from))
    }
}

/// A connection with an open transaction, which rolls back when dropped.
pub(super) enum Connection {
    #[cfg(feature = "sqlite")]
    Sqlite(sqlx::Transaction<'static, sqlx::Sqlite>),
    #[cfg(feature = "postgres")]
    Postgres(sqlx::Transaction<'static, sqlx::Postgres>),
}

impl Connection {
    #[cfg(feature = "sqlite")]
    pub(super) fn as_sqlite_mut(&mut self) -> Option<&mut sqlx::SqliteConnection> {
        match self {
            Self::Sqlite(transaction) => Some(transaction),
            #[cfg(feature = "postgres")]
            Self::Postgres(_) => None,
        }
    }

    /// The driver's `sqlx::Transaction`.
    pub(super) fn as_any_mut(&mut self) -> &mut (dyn Any + Send) {
        with_driver!(Self, self, transaction => transaction)
    }

    /// Runs statements without parameters. `sql` must contain no input from a user or a model.
    pub(super) async fn execute_script(&mut self, sql: &str) -> sqlx::Result<()> {
        let script = sqlx::raw_sql(sqlx::AssertSqlSafe(sql));
        with_driver!(Self, self, transaction => script.execute(&mut **transaction).await.map(drop))
    }

    pub(super) async fn commit(self) -> sqlx::Result<()> {
        with_driver!(Self, self, transaction => transaction.commit().await)
    }
}

pub(super) enum Row {
    #[cfg(feature = "sqlite")]
    Sqlite(sqlx::sqlite::SqliteRow),
    #[cfg(feature = "postgres")]
    Postgres(sqlx::postgres::PgRow),
}

impl Row {
    pub(super) fn get_int(&self, column: &str) -> sqlx::Result<i64> {
        with_driver!(Self, self, row => row.try_get(column))
    }

    pub(super) fn get_bool(&self, column: &str) -> sqlx::Result<bool> {
        Ok(self.get_int(column)? != 0)
    }

    pub(super) fn get_text(&self, column: &str) -> sqlx::Result<String> {
        with_driver!(Self, self, row => row.try_get(column))
    }

    pub(super) fn get_optional_text(&self, column: &str) -> sqlx::Result<Option<String>> {
        with_driver!(Self, self, row => row.try_get(column))
    }

    /// Reads the columns `tenant` and `user_id`.
    pub(super) fn get_owner(&self) -> sqlx::Result<Owner> {
        Ok(Owner { tenant: self.get_text("tenant")?.into(), user: self.get_text("user_id")?.into() })
    }

    pub(super) fn get_time(&self, column: &str) -> sqlx::Result<Timestamp> {
        Timestamp::from_millisecond(self.get_int(column)?).map_err(sqlx::Error::decode)
    }

    pub(super) fn get_optional_time(&self, column: &str) -> sqlx::Result<Option<Timestamp>> {
        let milliseconds: Option<i64> = with_driver!(Self, self, row => row.try_get(column))?;
        milliseconds.map(Timestamp::from_millisecond).transpose().map_err(sqlx::Error::decode)
    }

    /// SQL `NULL` is decoded as JSON `null`.
    pub(super) fn get_json<T: DeserializeOwned>(&self, column: &str) -> sqlx::Result<T> {
        let json: Option<&str> = with_driver!(Self, self, row => row.try_get(column))?;
        serde_json::from_str(json.unwrap_or("null")).map_err(sqlx::Error::decode)
    }
}

macro_rules! impl_from_driver {
    ($feature:literal, $enum:ident::$variant:ident($driver_type:ty)) => {
        #[cfg(feature = $feature)]
        impl From<$driver_type> for $enum {
            fn from(value: $driver_type) -> Self {
                Self::$variant(value)
            }
        }
    };
}
impl_from_driver!("sqlite", Connection::Sqlite(sqlx::Transaction<'static, sqlx::Sqlite>));
impl_from_driver!("postgres", Connection::Postgres(sqlx::Transaction<'static, sqlx::Postgres>));
impl_from_driver!("sqlite", Row::Sqlite(sqlx::sqlite::SqliteRow));
impl_from_driver!("postgres", Row::Postgres(sqlx::postgres::PgRow));
