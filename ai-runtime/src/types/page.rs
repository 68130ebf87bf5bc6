//! Pagination: the queries of each list, and a page of results.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ActionStatus;
use crate::error::{Error, Result};

const DEFAULT_PAGE_SIZE: u32 = 50;
const MAX_PAGE_SIZE: u32 = 200;

/// One page of a list.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "{T}Page")]
#[non_exhaustive]
pub struct Page<T> {
    /// The items, newest first.
    pub items: Vec<T>,
    /// The cursor of the next page, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

impl<T> Page<T> {
    /// `items` has more than `page_size` entries if there is another page.
    pub(crate) fn from_rows(mut items: Vec<T>, page_size: u32, encode_cursor: impl FnOnce(&T) -> String) -> Self {
        let has_next_page = items.len() > page_size as usize;
        items.truncate(page_size as usize);
        let next_cursor = if has_next_page { items.last().map(encode_cursor) } else { None };
        Self { items, next_cursor }
    }
}

/// Selects a page of [`Ai::actions`](crate::Ai::actions). The default is the newest 50.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[must_use]
pub struct ActionQuery {
    pub(crate) status: Option<ActionStatus>,
    pub(crate) limit: Option<u32>,
    pub(crate) cursor: Option<String>,
}

impl ActionQuery {
    /// Lists only the actions with this status.
    pub fn status(self, status: ActionStatus) -> Self {
        Self { status: Some(status), ..self }
    }

    /// The page size, at most 200.
    pub fn limit(self, limit: u32) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// Continues from a page's [`next_cursor`](Page::next_cursor).
    pub fn cursor(self, cursor: impl Into<String>) -> Self {
        Self { cursor: Some(cursor.into()), ..self }
    }
}

/// Selects a page of [`Ai::conversations`](crate::Ai::conversations). The default is the 50 most recently updated.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[must_use]
pub struct ConversationQuery {
    #[serde(rename = "agent")]
    pub(crate) agent_id: Option<String>,
    pub(crate) limit: Option<u32>,
    pub(crate) cursor: Option<String>,
}

impl ConversationQuery {
    /// Lists only this agent's conversations.
    pub fn agent(self, agent_id: impl Into<String>) -> Self {
        Self { agent_id: Some(agent_id.into()), ..self }
    }

    /// The page size, at most 200.
    pub fn limit(self, limit: u32) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// Continues from a page's [`next_cursor`](Page::next_cursor).
    pub fn cursor(self, cursor: impl Into<String>) -> Self {
        Self { cursor: Some(cursor.into()), ..self }
    }
}

/// Selects a page of [`Ai::transcript`](crate::Ai::transcript). The default is the latest 50 messages.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[must_use]
pub struct TranscriptQuery {
    pub(crate) limit: Option<u32>,
    #[serde(rename = "before")]
    pub(crate) cursor: Option<String>,
}

impl TranscriptQuery {
    /// The number of messages, at most 200. A page contains whole turns, of two messages each.
    pub fn limit(self, limit: u32) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// Reads the messages that precede a page, from its [`next_cursor`](crate::Transcript::next_cursor).
    pub fn cursor(self, cursor: impl Into<String>) -> Self {
        Self { cursor: Some(cursor.into()), ..self }
    }
}

pub(crate) fn resolve_page_size(limit: Option<u32>) -> Result<u32> {
    match limit {
        Some(0) => Err(Error::invalid("`limit` must be at least 1")),
        _ => Ok(limit.unwrap_or(DEFAULT_PAGE_SIZE).min(MAX_PAGE_SIZE)),
    }
}

pub(crate) fn build_cursor_error(parameter: &str) -> Error {
    Error::invalid(format!("`{parameter}` must be the `nextCursor` of an earlier response"))
}
