//! Plain data shared by all other modules: callers, actions, previews, cards, events and log entries.

mod action;
mod action_event;
mod answer;
mod attachment;
mod caller;
mod card;
mod clock;
mod conversation;
mod echo;
mod event;
mod id;
mod json;
mod log;
mod page;
mod preview;
mod text;

#[cfg(feature = "typescript")]
pub(crate) use self::json::Truncated;
pub(crate) use self::{
    action::Resolution,
    action_event::ActionEventBody,
    attachment::MessageFile,
    caller::{Owner, TypeMap},
    clock::TimestampSchema,
    echo::{EchoPart, EchoPartKind},
    id::{new_call_id, new_id},
    log::{CachedActionResult, CallOutcome, Entry, Log, Part, Step, StepCall, Turn, UserMessage},
    page::{build_cursor_error, resolve_page_size},
    text::parse_json_lenient,
};
pub use self::{
    action::{Action, ActionError, ActionErrorCode, ActionStatus},
    action_event::ActionEvent,
    answer::Answer,
    attachment::Attachment,
    caller::Caller,
    card::Card,
    clock::Clock,
    conversation::{Conversation, Message, MessagePart, Role, Transcript},
    echo::Echo,
    event::{AgentEvent, StopReason, ToolCall, Usage},
    json::Json,
    page::{ActionQuery, ConversationQuery, Page, TranscriptQuery},
    preview::{Change, Preview, Record},
    text::truncate_text,
};
