//! OpenAI Responses, used statelessly: the vendor stores nothing between requests.

mod decoder;
mod event;
mod request;

pub(super) use self::{decoder::ResponsesDecoder, request::write_request};
