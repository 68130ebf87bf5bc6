//! Decides which functions a statement may call. The default is to deny, so a new extension's functions are rejected.

use std::collections::BTreeSet;

use ai_runtime::__private::truncate_text;
use sqlx::{Row, postgres::PgRow};

use super::lexer::Token;
use crate::{
    error::ApiError,
    postgres::{Result, session::Session},
};

/// Functions without side effects whose catalog properties do not prove that. A name that ends in `_` is a prefix.
const READ_ONLY_FUNCTIONS: &str = "\
    age array_sample array_shuffle clock_timestamp current_query current_schema current_schemas gen_random_uuid \
    inet_client_addr inet_client_port inet_server_addr inet_server_port mxid_age now pg_backend_pid pg_blocking_pids \
    pg_conf_load_time pg_current_wal_ pg_current_xlog_location pg_database_size pg_get_viewdef pg_indexes_size \
    pg_is_in_recovery pg_last_wal_ pg_last_xact_replay_timestamp pg_lock_status pg_my_temp_schema pg_partition_ancestors \
    pg_partition_tree pg_relation_size pg_sequence_last_value pg_stat_get_ pg_table_size pg_tablespace_size \
    pg_total_relation_size random random_normal statement_timestamp timeofday transaction_timestamp ts_debug unaccent uuidv4 uuidv7";

/// An identifier that Postgres may resolve to a function. It is something else if no function has that name.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct FunctionReference {
    pub(super) name: String,
    schema: Option<String>,
    notation: Notation,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Notation {
    Call,
    /// Attribute notation: `x.f` means `f(x)` if `x` has no column `f`.
    FieldOfValue,
    FieldOfRow,
}

/// One row of `functions.sql`: a function that a reference could resolve to.
struct Candidate {
    reference_index: usize,
    schema: String,
    name: String,
    is_built_in: bool,
    is_from_extension: bool,
    is_unprivileged: bool,
    is_immutable: bool,
    is_stable: bool,
    is_parallel_safe: bool,
    is_unary: bool,
    accepts_row: bool,
}

impl Candidate {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        Ok(Self {
            reference_index: row.try_get::<i32, _>("reference_index")? as usize,
            schema: row.try_get("schema")?,
            name: row.try_get("name")?,
            is_built_in: row.try_get("is_built_in")?,
            is_from_extension: row.try_get("is_from_extension")?,
            is_unprivileged: row.try_get("is_unprivileged")?,
            is_immutable: row.try_get("is_immutable")?,
            is_stable: row.try_get("is_stable")?,
            is_parallel_safe: row.try_get("is_parallel_safe")?,
            is_unary: row.try_get("is_unary")?,
            accepts_row: row.try_get("accepts_row")?,
        })
    }

    fn is_callable_with(&self, notation: Notation) -> bool {
        match notation {
            Notation::Call => true,
            Notation::FieldOfValue => self.is_unary,
            Notation::FieldOfRow => self.is_unary && self.accepts_row,
        }
    }

    /// Declared volatility is trusted only for built-in and extension functions. A stable function can still execute a
    /// query passed as an argument; Postgres does not mark its own functions of that kind as parallel safe.
    fn is_read_only(&self) -> bool {
        let is_declared_read_only = self.is_immutable || (self.is_built_in && self.is_stable && self.is_parallel_safe);
        let is_listed = READ_ONLY_FUNCTIONS
            .split_whitespace()
            .any(|entry| entry == self.name || (entry.ends_with('_') && self.name.starts_with(entry)));
        (self.is_built_in || self.is_from_extension) && self.is_unprivileged && (is_declared_read_only || is_listed)
    }

    fn build_rejection(&self, notation: Notation) -> ApiError {
        let Self { schema, name, .. } = self;
        let hint = match notation {
            Notation::Call if self.is_built_in => "It can do more than read.".to_owned(),
            Notation::Call => format!(
                "Nothing vouches that it only reads, though the operator can allow it. If you mean a function of \
                 Postgres's own, put `pg_catalog.` before it, and if `{name}` is an alias, rename it."
            ),
            Notation::FieldOfValue | Notation::FieldOfRow => {
                format!("If `{name}` is a column, write it without its table.")
            }
        };
        ApiError::statement_rejected(format!("The function `{schema}.{name}` is not allowed. {hint}"))
    }
}

/// Returns the distinct function references in `tokens`.
pub(super) fn find_references(tokens: &[Token], has_scalar_alias: bool) -> Vec<FunctionReference> {
    let mut references = BTreeSet::new();
    for (index, token) in tokens.iter().enumerate() {
        let Some(name) = token.as_identifier() else { continue };
        let qualifier = if let [.., qualifier, Token::Symbol('.')] = &tokens[..index] { Some(qualifier) } else { None };
        let qualifier_name = qualifier.and_then(Token::as_identifier);
        let notation = if tokens.get(index + 1) == Some(&Token::Symbol('(')) {
            Notation::Call
        } else if qualifier_name.is_some() && !has_scalar_alias {
            Notation::FieldOfRow
        } else if qualifier.is_some() {
            Notation::FieldOfValue
        } else {
            continue;
        };
        let schema = if notation == Notation::Call { qualifier_name.map(str::to_owned) } else { None };
        references.insert(FunctionReference { name: name.to_owned(), schema, notation });
    }
    references.into_iter().collect()
}

/// Requires every candidate of every reference to be allowed, because overload resolution depends on argument types.
pub(super) async fn check_references(
    references: &[FunctionReference],
    allowed_functions: &BTreeSet<String>,
    session: &mut Session,
) -> Result<()> {
    let schemas: Vec<_> = references.iter().map(|reference| reference.schema.as_deref()).collect();
    let names: Vec<_> = references.iter().map(|reference| reference.name.as_str()).collect();
    let query =
        sqlx::query(include_str!("functions.sql")).bind(schemas).bind(names).bind(session.search_path().to_vec());
    for row in query.fetch_all(session.connection()?).await? {
        let candidate = Candidate::from_row(&row)?;
        let notation = references.get(candidate.reference_index).map_or(Notation::Call, |reference| reference.notation);
        if candidate.is_callable_with(notation)
            && !candidate.is_read_only()
            && !allowed_functions.contains(&format!("{}.{}", candidate.schema, candidate.name))
        {
            return Err(candidate.build_rejection(notation));
        }
    }
    Ok(())
}

/// A function that does not exist cannot be checked, and could be created before the statement runs.
pub(super) async fn check_functions_exist(names: &[String], session: &mut Session) -> Result<()> {
    let sql = "SELECT called FROM unnest($1::text[]) called
               WHERE NOT EXISTS (SELECT FROM pg_proc WHERE proname = called::name)
                 AND called NOT IN (SELECT word FROM pg_get_keywords())";
    match sqlx::query_scalar::<_, String>(sql).bind(names).fetch_optional(session.connection()?).await? {
        Some(name) => {
            Err(ApiError::statement_rejected(format!("This database has no function `{}`.", truncate_text(&name, 100))))
        }
        None => Ok(()),
    }
}
