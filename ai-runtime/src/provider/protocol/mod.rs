//! The four wire protocols. Each has a `request` module that writes the body and a `decoder` module that reads the
//! events. Neither does I/O.

mod anthropic;
mod body;
mod decoder;
mod gemini;
mod lenient;
mod model_family;
mod openai_chat;
mod openai_responses;
#[cfg(test)]
mod properties;
mod response_builder;
mod schema;
mod stream;
mod timeout_body;

use std::time::Duration;

use futures_util::Stream;
use reqwest::{Response, Url};
use serde_json::{Map, Value};

pub(super) use self::openai_chat::{ChatDialect, JsonMode, ReasoningEcho, ReasoningField};
use self::{body::RequestBody, decoder::Decoder};
use super::{ProviderError, ReplyEvent, Request};

type Result<T> = std::result::Result<T, ProviderError>;

#[derive(Debug)]
pub(super) enum Protocol {
    OpenAiChat(ChatDialect),
    OpenAiResponses,
    Anthropic,
    Gemini,
}

/// The provider settings that affect a request's body.
pub(super) struct BodyOptions {
    /// JSON merge patches, applied in order.
    pub(super) extra_fields: Vec<Map<String, Value>>,
    pub(super) prompt_caching: bool,
}

impl Protocol {
    /// The path that is appended to the base URL.
    pub(super) fn get_route(&self) -> &'static str {
        match self {
            Self::OpenAiChat(_) => "/chat/completions",
            Self::OpenAiResponses => "/responses",
            Self::Anthropic => "/messages",
            Self::Gemini => "/models",
        }
    }

    /// Returns the JSON body. A protocol that names the model in the URL also modifies `url`.
    pub(super) fn encode_request(&self, request: &Request<'_>, options: &BodyOptions, url: &mut Url) -> Vec<u8> {
        let mut body = RequestBody::new(&options.extra_fields);
        match self {
            Self::OpenAiChat(dialect) => {
                openai_chat::write_request(request, dialect, options.prompt_caching, &mut body)
            }
            Self::OpenAiResponses => openai_responses::write_request(request, &mut body),
            Self::Anthropic => anthropic::write_request(request, options.prompt_caching, &mut body),
            Self::Gemini => gemini::write_request(request, url, &mut body),
        }
        body.into_bytes()
    }

    pub(super) fn decode_response(
        &self,
        response: Response,
        read_timeout: Duration,
    ) -> impl Stream<Item = Result<ReplyEvent>> + Send + use<> {
        stream::decode_response(response, read_timeout, self.create_decoder())
    }

    fn create_decoder(&self) -> Box<dyn Decoder> {
        match self {
            Self::OpenAiChat(_) => Box::new(openai_chat::ChatDecoder::default()),
            Self::OpenAiResponses => Box::new(openai_responses::ResponsesDecoder),
            Self::Anthropic => Box::new(anthropic::AnthropicDecoder::default()),
            Self::Gemini => Box::new(gemini::GeminiDecoder),
        }
    }
}
