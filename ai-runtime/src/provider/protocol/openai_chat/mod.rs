//! OpenAI Chat Completions, including the dialects of compatible servers.

mod chunk;
mod decoder;
mod dialect;
mod reasoning_details;
mod request;
mod think_tags;
mod tool_calls;

pub(in crate::provider) use self::dialect::{ChatDialect, JsonMode, ReasoningEcho, ReasoningField};
pub(super) use self::{decoder::ChatDecoder, request::write_request};
