//! Separates a leading `<think>…</think>` from the text. Servers without a reasoning parser leave it there, and can
//! split a tag between deltas.

use std::mem;

use crate::{provider::protocol::response_builder::ResponseBuilder, types::EchoPartKind};

const OPENING_TAG: &str = "<think>";
const CLOSING_TAG: &str = "</think>";
/// After more leading white space than this, an opening tag is plain text.
const MAX_LEADING_WHITESPACE_BYTES: usize = 64;

#[derive(Default)]
pub(super) struct ThinkTagParser {
    state: State,
    /// Text that may be the prefix of a tag.
    buffer: String,
}

#[derive(Default, PartialEq)]
enum State {
    #[default]
    Start,
    Reasoning,
    Text,
}

impl ThinkTagParser {
    pub(super) fn push_text(&mut self, text: String, response: &mut ResponseBuilder) {
        if self.state == State::Text {
            response.emit_delta(EchoPartKind::Text, None, text);
            return;
        }
        self.buffer.push_str(&text);
        if self.state == State::Start {
            self.parse_opening_tag(response);
        }
        if self.state == State::Reasoning {
            self.parse_reasoning(response);
        }
    }

    /// Emits the buffer, and stops looking for tags.
    pub(super) fn flush(&mut self, response: &mut ResponseBuilder) {
        let kind = if self.state == State::Reasoning { EchoPartKind::Reasoning } else { EchoPartKind::Text };
        response.emit_delta(kind, None, mem::take(&mut self.buffer));
        self.state = State::Text;
    }

    fn parse_opening_tag(&mut self, response: &mut ResponseBuilder) {
        let trimmed = self.buffer.trim_start();
        let whitespace_bytes = self.buffer.len() - trimmed.len();
        if whitespace_bytes > MAX_LEADING_WHITESPACE_BYTES {
            self.flush(response);
        } else if let Some(reasoning) = trimmed.strip_prefix(OPENING_TAG) {
            self.buffer = reasoning.to_owned();
            self.state = State::Reasoning;
        } else if !OPENING_TAG.starts_with(trimmed) {
            self.flush(response);
        }
    }

    fn parse_reasoning(&mut self, response: &mut ResponseBuilder) {
        let mut reasoning = mem::take(&mut self.buffer);
        if let Some((reasoning, text)) = reasoning.split_once(CLOSING_TAG) {
            self.state = State::Text;
            response.emit_delta(EchoPartKind::Reasoning, None, reasoning.to_owned());
            response.emit_delta(EchoPartKind::Text, None, text.to_owned());
            return;
        }
        if let Some(tag_start) = reasoning.rfind('<')
            && CLOSING_TAG.starts_with(&reasoning[tag_start..])
        {
            self.buffer = reasoning.split_off(tag_start);
        }
        response.emit_delta(EchoPartKind::Reasoning, None, reasoning);
    }
}
