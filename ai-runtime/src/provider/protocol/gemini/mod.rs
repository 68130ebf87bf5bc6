//! Google's Gemini API.

mod chunk;
mod decoder;
mod request;

pub(super) use self::{decoder::GeminiDecoder, request::write_request};
