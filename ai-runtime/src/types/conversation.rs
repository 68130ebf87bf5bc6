//! A conversation as its owner reads it.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Action, Attachment, Card, Json, TimestampSchema, ToolCall, Usage};

/// A conversation, without its messages.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Conversation {
    /// The id, which is unique among its owner's conversations.
    pub id: String,
    /// The id of its agent.
    pub agent_id: String,
    /// Derived from the first message, unless it was renamed.
    pub title: String,
    /// When it was created.
    #[schemars(with = "TimestampSchema")]
    pub created_at: Timestamp,
    /// When its latest run started or ended.
    #[schemars(with = "TimestampSchema")]
    pub updated_at: Timestamp,
}

/// One page of a conversation's messages, from [`Ai::transcript`](crate::Ai::transcript).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Transcript {
    /// The conversation.
    pub conversation: Conversation,
    /// The messages, oldest first.
    pub messages: Vec<Message>,
    /// Whether a run is still writing the last answer.
    pub is_running: bool,
    /// The cursor of the earlier messages, if there are any.
    pub next_cursor: Option<String>,
}

/// A user's message, or all the steps that answer it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Message {
    /// The message's id.
    pub id: String,
    /// Its author.
    pub role: Role,
    /// Its content, in order.
    pub parts: Vec<MessagePart>,
    /// The tokens of all steps, for the assistant's message.
    pub usage: Option<Usage>,
}

/// The author of a [`Message`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The conversation's owner.
    User,
    /// The agent.
    Assistant,
}

/// One part of a [`Message`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum MessagePart {
    /// The start of one response of the model.
    StepStart,
    /// Text by the user or the model.
    Text(String),
    /// The model's reasoning.
    Reasoning(String),
    /// A file that the user attached.
    File(Attachment),
    /// A tool call and its outcome.
    #[non_exhaustive]
    ToolCall {
        /// The call.
        call: ToolCall,
        /// What the tool returned, or `{"error": "…"}`. It is `None` while its action is pending or executing.
        result: Option<Json>,
        /// Whether the call did not succeed.
        is_error: bool,
        /// For a mutation, the latest revision of its action.
        action: Option<Box<Action>>,
    },
    /// A card that the preceding call showed.
    #[non_exhaustive]
    Card {
        /// The card's id.
        id: String,
        /// The card.
        card: Card,
    },
}

impl Message {
    /// Its text parts, separated by blank lines.
    pub fn text(&self) -> String {
        let texts = self.parts.iter().filter_map(|part| match part {
            MessagePart::Text(text) => Some(text.as_str()),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n\n")
    }
}
