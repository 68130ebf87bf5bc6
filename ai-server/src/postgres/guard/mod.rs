//! Checks that a statement is a single read that is safe to run.
//!
//! A `READ ONLY` transaction prevents writes to tables, but not sleeping, reading files, taking locks, changing settings
//! or signalling other sessions. So the guard checks the text first, and then every function that it references.

mod catalogs;
mod functions;
mod lexer;
mod rejection;
mod syntax;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

pub(super) use self::catalogs::RolePrivileges;
use self::{functions::FunctionReference, lexer::Token, rejection::Rejection};
use super::session::Session;
use crate::error::ApiError;

const MAX_STATEMENT_BYTES: usize = 64 * 1024;

/// A statement that has passed the checks that need no database.
#[derive(Debug)]
pub(super) struct Statement {
    text: String,
    is_explain: bool,
    identifiers: Vec<String>,
    function_references: Vec<FunctionReference>,
    called_functions: Vec<String>,
}

impl Statement {
    pub(super) fn parse(sql: &str) -> Result<Self, Rejection> {
        if sql.len() > MAX_STATEMENT_BYTES {
            return Err(format!("The statement is longer than {} KiB.", MAX_STATEMENT_BYTES / 1024).into());
        }
        let (tokens, text) = lexer::tokenize(sql)?;
        let summary = syntax::check_syntax(text, &tokens)?;
        catalogs::check_settings(&tokens)?;
        let statement = Self {
            text: text.to_owned(),
            is_explain: summary.is_explain,
            identifiers: tokens.iter().filter_map(Token::as_identifier).map(str::to_owned).collect(),
            function_references: functions::find_references(&tokens, summary.has_scalar_alias),
            called_functions: summary.called_functions,
        };
        statement.check_catalogs(RolePrivileges::default())?;
        Ok(statement)
    }

    /// The SQL without its trailing semicolon.
    pub(super) fn text(&self) -> &str {
        &self.text
    }

    pub(super) fn is_explain(&self) -> bool {
        self.is_explain
    }

    /// Rejects a reference to a catalog that would reveal credentials to a role with `privileges`.
    pub(super) fn check_catalogs(&self, privileges: RolePrivileges) -> Result<(), Rejection> {
        catalogs::check_identifiers(&self.identifiers, privileges)
    }

    /// Rejects a reference to a function that is neither read-only nor in `allowed_functions`.
    pub(super) async fn check_functions(
        &self,
        allowed_functions: &BTreeSet<String>,
        session: &mut Session,
    ) -> Result<(), ApiError> {
        if self.function_references.is_empty() {
            return Ok(());
        }
        functions::check_references(&self.function_references, allowed_functions, session).await?;
        functions::check_functions_exist(&self.called_functions, session).await
    }

    /// Returns warnings for the referenced views that omit data without reporting it.
    pub(super) fn list_visibility_notes(&self) -> impl Iterator<Item = &'static str> {
        catalogs::list_visibility_notes(&self.identifiers).into_iter()
    }
}
