//! Checks with `sqlparser` that a statement is a single read.

use std::ops::ControlFlow;

use ai_runtime::__private::truncate_text;
use sqlparser::{
    ast::{Expr, ObjectName, Query, Select, Statement, TableFactor, Visit, Visitor},
    dialect::PostgreSqlDialect,
    parser::{Parser, ParserError},
    tokenizer::{self, TokenWithSpan, Tokenizer},
};

use super::{Rejection, lexer::Token};

/// A long chain of operators produces a deep syntax tree, which is dropped recursively.
const STACK_BYTES: usize = 32 * 1024 * 1024;
const READ_KEYWORDS: [&str; 5] = ["select", "with", "values", "table", "explain"];
/// After `FROM`, these keywords and those that start with `current_` parse as table names but are scalar values.
const VALUE_KEYWORDS: [&str; 5] = ["localtime", "localtimestamp", "session_user", "system_user", "user"];

const NOT_A_READ_MESSAGE: &str =
    "Only a SELECT, or an EXPLAIN of one, can run here. This assistant cannot change the database.";
const SELECT_INTO_MESSAGE: &str = "SELECT INTO would create a table. Leave out the INTO.";
const ROW_LOCK_MESSAGE: &str = "FOR UPDATE and FOR SHARE would lock rows. Leave the clause out.";

#[derive(Default)]
pub(super) struct SyntaxSummary {
    pub(super) is_explain: bool,
    /// Whether a `FROM` item can be a scalar of any type instead of a row.
    pub(super) has_scalar_alias: bool,
    pub(super) called_functions: Vec<String>,
    statement_count: usize,
}

pub(super) fn check_syntax(text: &str, tokens: &[Token]) -> Result<SyntaxSummary, Rejection> {
    check_first_token(tokens)?;
    check_reserved_keywords(tokens)?;
    let dialect = PostgreSqlDialect {};
    let parser_tokens =
        Tokenizer::new(&dialect, text).tokenize_with_location().map_err(|error| describe_parse_error(error.into()))?;
    check_identifiers_match(tokens, &parser_tokens)?;
    stacker::grow(STACK_BYTES, || {
        let mut parser = Parser::new(&dialect).with_tokens_with_locations(parser_tokens);
        let statement = parser.parse_statement().map_err(describe_parse_error)?;
        parser.expect_token(&tokenizer::Token::EOF).map_err(describe_parse_error)?;
        let mut summary = SyntaxSummary::default();
        match statement.visit(&mut summary) {
            ControlFlow::Continue(()) => Ok(summary),
            ControlFlow::Break(reason) => Err(reason.into()),
        }
    })
}

fn check_first_token(tokens: &[Token]) -> Result<(), Rejection> {
    match tokens.first() {
        None => Err("The statement is empty.".into()),
        Some(Token::Word(word)) if word == "show" => {
            Err("Use `SELECT current_setting('name')` in place of SHOW.".into())
        }
        Some(Token::Word(word)) if !READ_KEYWORDS.contains(&word.as_str()) => Err(NOT_A_READ_MESSAGE.into()),
        Some(_) => Ok(()),
    }
}

/// `INTO` and `FOR` are reserved words, so they are checked on the tokens, independently of how sqlparser parses them.
fn check_reserved_keywords(tokens: &[Token]) -> Result<(), Rejection> {
    fn get_word(token: &Token) -> &str {
        if let Token::Word(word) = token { word } else { "" }
    }
    for [previous, current, next] in tokens.array_windows::<3>() {
        if *previous == Token::Symbol('.') {
            continue;
        }
        match (get_word(previous), get_word(current), get_word(next)) {
            ("as", ..) => {}
            ("insert" | "merge", "into", _) => return Err(NOT_A_READ_MESSAGE.into()),
            (_, "into", _) => return Err(SELECT_INTO_MESSAGE.into()),
            (_, "for", "update" | "share" | "no" | "key") => return Err(ROW_LOCK_MESSAGE.into()),
            _ => {}
        }
    }
    Ok(())
}

/// Requires the guard's lexer and sqlparser's to find the same identifiers.
fn check_identifiers_match(tokens: &[Token], parser_tokens: &[TokenWithSpan]) -> Result<(), Rejection> {
    let identifiers = tokens.iter().filter(|token| token.as_identifier().is_some()).cloned();
    let parser_identifiers = parser_tokens.iter().filter_map(|parser_token| match &parser_token.token {
        tokenizer::Token::Word(word) if word.quote_style.is_some() => Some(Token::QuotedIdentifier(word.value.clone())),
        tokenizer::Token::Word(word) => Some(Token::Word(word.value.to_ascii_lowercase())),
        _ => None,
    });
    if identifiers.ne(parser_identifiers) {
        return Err(
            "The statement could be read in two ways. Leave out comments, and use plain quotes and spaces.".into()
        );
    }
    Ok(())
}

fn describe_parse_error(error: ParserError) -> Rejection {
    let cause = match error {
        ParserError::TokenizerError(cause) | ParserError::ParserError(cause) => truncate_text(&cause, 300),
        ParserError::RecursionLimitExceeded => "it is nested too deep".to_owned(),
    };
    format!(
        "The statement cannot be checked, so it is not run: {cause}. If it is valid SQL, write it in a plainer way."
    )
    .into()
}

impl Visitor for SyntaxSummary {
    type Break = &'static str;

    fn pre_visit_statement(&mut self, statement: &Statement) -> ControlFlow<Self::Break> {
        self.statement_count += 1;
        match statement {
            Statement::Explain { .. } if self.statement_count == 1 => self.is_explain = true,
            Statement::Query(_) => {}
            _ => return ControlFlow::Break(NOT_A_READ_MESSAGE),
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<Self::Break> {
        if query.locks.is_empty() { ControlFlow::Continue(()) } else { ControlFlow::Break(ROW_LOCK_MESSAGE) }
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<Self::Break> {
        if select.into.is_none() { ControlFlow::Continue(()) } else { ControlFlow::Break(SELECT_INTO_MESSAGE) }
    }

    fn pre_visit_expr(&mut self, expression: &Expr) -> ControlFlow<Self::Break> {
        if let Expr::Function(function) = expression {
            self.called_functions.extend(get_unqualified_name(&function.name));
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, table_factor: &TableFactor) -> ControlFlow<Self::Break> {
        if let TableFactor::Table { name, args: Some(_), .. } | TableFactor::Function { name, .. } = table_factor {
            self.called_functions.extend(get_unqualified_name(name));
        }
        self.has_scalar_alias |= match table_factor {
            TableFactor::Table { name, args: None, .. } => {
                let name = name.to_string().to_ascii_lowercase();
                name.starts_with("current_") || VALUE_KEYWORDS.contains(&name.as_str())
            }
            TableFactor::Derived { .. } | TableFactor::NestedJoin { .. } => false,
            _ => true,
        };
        ControlFlow::Continue(())
    }
}

fn get_unqualified_name(name: &ObjectName) -> Option<String> {
    let identifier = name.0.last()?.as_ident()?;
    Some(if identifier.quote_style.is_some() {
        identifier.value.clone()
    } else {
        identifier.value.to_ascii_lowercase()
    })
}
