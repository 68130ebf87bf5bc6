//! Statements that run on both databases. They use only `$N` placeholders, integers and text.

use jiff::Timestamp;
use serde::Serialize;

use super::driver::{Connection, Pool, Row};
use crate::types::Owner;

pub(super) struct Statement<'a> {
    sql: &'static str,
    parameters: Vec<Parameter<'a>>,
}

#[derive(Clone, Copy)]
enum Parameter<'a> {
    Int(Option<i64>),
    Text(Option<&'a str>),
}

/// Builds the `sqlx::query`. This is a macro because the driver's type is known only at the call site.
macro_rules! build_query {
    ($statement:expr) => {
        $statement.parameters.iter().fold(sqlx::query($statement.sql), |query, parameter| match *parameter {
            Parameter::Int(value) => query.bind(value),
            Parameter::Text(value) => query.bind(value),
        })
    };
}

impl<'a> Statement<'a> {
    pub(super) fn new(sql: &'static str) -> Self {
        Self { sql, parameters: Vec::with_capacity(8) }
    }

    pub(super) fn bind_int(mut self, value: impl Into<Option<i64>>) -> Self {
        self.parameters.push(Parameter::Int(value.into()));
        self
    }

    pub(super) fn bind_bool(self, value: bool) -> Self {
        self.bind_int(i64::from(value))
    }

    /// Binds milliseconds since the Unix epoch.
    pub(super) fn bind_time(self, value: impl Into<Option<Timestamp>>) -> Self {
        self.bind_int(value.into().map(Timestamp::as_millisecond))
    }

    pub(super) fn bind_text(self, value: &'a str) -> Self {
        self.bind_optional_text(Some(value))
    }

    pub(super) fn bind_optional_text(mut self, value: Option<&'a str>) -> Self {
        self.parameters.push(Parameter::Text(value));
        self
    }

    /// Binds two parameters: the tenant, then the user.
    pub(super) fn bind_owner(self, owner: &'a Owner) -> Self {
        self.bind_text(&owner.tenant).bind_text(&owner.user)
    }

    /// Returns the number of affected rows.
    pub(super) async fn execute(self, connection: &mut Connection) -> sqlx::Result<u64> {
        with_driver!(Connection, connection, transaction => {
            Ok(build_query!(self).execute(&mut **transaction).await?.rows_affected())
        })
    }

    pub(super) async fn fetch_all(self, connection: &mut Connection) -> sqlx::Result<Vec<Row>> {
        with_driver!(Connection, connection, transaction => {
            build_query!(self).fetch_all(&mut **transaction).await.map(wrap_rows)
        })
    }

    /// For a statement that returns at most one row.
    pub(super) async fn fetch_optional(self, connection: &mut Connection) -> sqlx::Result<Option<Row>> {
        Ok(self.fetch_all(connection).await?.pop())
    }

    pub(super) async fn fetch_from_pool(self, pool: &Pool) -> sqlx::Result<Vec<Row>> {
        // Postgres rejects a NUL in text, so no row can match one.
        if pool.is_postgres() && self.has_nul_parameter() {
            return Ok(Vec::new());
        }
        with_driver!(Pool, pool, pool => build_query!(self).fetch_all(pool).await.map(wrap_rows))
    }

    fn has_nul_parameter(&self) -> bool {
        self.parameters.iter().any(|parameter| matches!(parameter, Parameter::Text(Some(text)) if text.contains('\0')))
    }
}

fn wrap_rows(driver_rows: Vec<impl Into<Row>>) -> Vec<Row> {
    driver_rows.into_iter().map(Into::into).collect()
}

/// Encodes a set as one text parameter `$n`, for the test `replace($n, ',' || column || ',', '') <> $n`. The two databases
/// have no array type in common. No item may contain a comma.
pub(super) fn encode_set(items: &[String]) -> String {
    format!(",{},", items.join(","))
}

pub(super) fn encode_json(value: &impl Serialize) -> sqlx::Result<String> {
    serde_json::to_string(value).map_err(|error| sqlx::Error::Encode(error.into()))
}
