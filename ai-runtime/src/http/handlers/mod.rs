//! The handlers of all routes apart from chats, which are in `protocols`.

pub(super) mod actions;
pub(super) mod admin;
pub(super) mod agents;
pub(super) mod attachments;
pub(super) mod conversations;
pub(super) mod events;
pub(super) mod health;
