//! Anthropic Messages.

mod decoder;
mod event;
mod request;

pub(super) use self::{decoder::AnthropicDecoder, request::write_request};
