//! Builds a response from decoded events: its blocks in order, and the queue of events for the caller.

use std::{collections::VecDeque, mem};

use super::{Result, lenient::WireText};
use crate::{
    limits,
    provider::{Finish, ProviderError, RawCall, ReplyEvent},
    types::{Echo, EchoPart, EchoPartKind, Json, Usage},
};

const MAX_BLOCKS: usize = 8 * limits::MAX_CALLS_PER_STEP;

#[derive(Default)]
pub(super) struct ResponseBuilder {
    events: VecDeque<ReplyEvent>,
    blocks: Vec<Block>,
    /// The size of the decoder's own buffers.
    decoder_bytes: usize,
    /// Set by the protocol's terminal signal.
    finish: Option<Finish>,
    /// Overrides `finish`.
    is_refusal: bool,
    /// The output limit was reached. Overrides [`Finish::Complete`].
    is_truncated: bool,
    /// Empty, or the first half of a surrogate pair.
    pending_text: WireText<'static>,
    pending_reasoning: WireText<'static>,
}

/// One part of a response: text, reasoning, a call or an opaque item.
pub(super) struct Block {
    pub(super) kind: EchoPartKind,
    /// The provider's number for the block. It is unrelated to the block's position.
    pub(super) index: Option<i64>,
    pub(super) id: String,
    pub(super) name: String,
    /// A call's arguments, or the signature of Anthropic's reasoning. Both arrive in fragments.
    pub(super) payload: WireText<'static>,
    pub(super) metadata: Option<Json>,
    /// Whether the provider sent a call's arguments as a complete value.
    pub(super) is_complete: bool,
    /// The length of the text or reasoning that was emitted for the block.
    pub(super) emitted_bytes: usize,
}

impl Block {
    pub(super) fn is_call(&self) -> bool {
        self.kind == EchoPartKind::Call
    }

    /// Sets the id and the name. The first non-empty value of each wins.
    pub(super) fn identify_call(&mut self, id: &str, name: &str) {
        if self.id.is_empty() {
            self.id.push_str(id);
        }
        if self.name.is_empty() {
            self.name.push_str(name);
        }
    }

    fn count_buffered_bytes(&self) -> usize {
        let metadata_bytes = self.metadata.as_ref().map_or(0, |metadata| metadata.as_str().len());
        self.id.len() + self.name.len() + self.payload.len() + metadata_bytes
    }
}

impl ResponseBuilder {
    pub(super) fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    pub(super) fn blocks_mut(&mut self) -> &mut [Block] {
        &mut self.blocks
    }

    pub(super) fn open_block(&mut self, kind: EchoPartKind, index: Option<i64>) -> &mut Block {
        self.blocks.push_mut(Block {
            kind,
            index,
            id: String::new(),
            name: String::new(),
            payload: WireText::default(),
            metadata: None,
            is_complete: false,
            emitted_bytes: 0,
        })
    }

    /// The position of the last block that satisfies `predicate`.
    pub(super) fn find_last_position(&self, predicate: impl Fn(&Block) -> bool) -> Option<usize> {
        self.blocks.iter().rposition(predicate)
    }

    /// The last block with this `kind` and `index`, or a new one.
    pub(super) fn get_or_open_block(&mut self, kind: EchoPartKind, index: Option<i64>) -> &mut Block {
        match self.find_last_position(|block| block.kind == kind && block.index == index) {
            Some(position) => &mut self.blocks[position],
            None => self.open_block(kind, index),
        }
    }

    /// Emits a fragment of text or reasoning, up to its last complete character.
    pub(super) fn push_fragment(&mut self, kind: EchoPartKind, index: Option<i64>, fragment: WireText<'_>) {
        if fragment.is_empty() {
            return;
        }
        let pending = if kind == EchoPartKind::Text { &mut self.pending_text } else { &mut self.pending_reasoning };
        let text = pending.append_and_take(fragment);
        self.emit_delta(kind, index, text);
    }

    pub(super) fn emit_delta(&mut self, kind: EchoPartKind, index: Option<i64>, text: String) {
        if text.is_empty() {
            return;
        }
        self.get_or_open_block(kind, index).emitted_bytes += text.len();
        let event = if kind == EchoPartKind::Text { ReplyEvent::Text(text) } else { ReplyEvent::Reasoning(text) };
        self.events.push_back(event);
    }

    pub(super) fn emit_usage(&mut self, usage: Usage) {
        self.events.push_back(ReplyEvent::Usage(usage));
    }

    pub(super) fn pop_event(&mut self) -> Option<ReplyEvent> {
        self.events.pop_front()
    }

    /// Records the terminal signal. It can arrive twice, and a later one replaces only [`Finish::Complete`].
    pub(super) fn set_finish(&mut self, finish: Finish) {
        if matches!(self.finish, None | Some(Finish::Complete)) {
            self.finish = Some(finish);
        }
    }

    pub(super) fn is_finished(&self) -> bool {
        self.finish.is_some()
    }

    pub(super) fn mark_refusal(&mut self) {
        self.is_refusal = true;
    }

    pub(super) fn mark_truncated(&mut self) {
        self.is_truncated = true;
    }

    /// Counts `bytes` that the decoder buffers towards the size limit.
    pub(super) fn add_decoder_bytes(&mut self, bytes: usize) {
        self.decoder_bytes += bytes;
    }

    /// Returns the buffered and emitted bytes so far, or an error if the response exceeds a limit.
    pub(super) fn check_size(&self) -> Result<usize> {
        let mut call_count = 0;
        let mut buffered_bytes = self.decoder_bytes;
        let mut emitted_bytes = 0;
        for block in &self.blocks {
            call_count += usize::from(block.is_call());
            buffered_bytes += block.count_buffered_bytes();
            emitted_bytes += block.emitted_bytes;
        }
        if call_count > limits::MAX_CALLS_PER_STEP {
            let message = format!("The model made more than {} calls in one step", limits::MAX_CALLS_PER_STEP);
            return Err(ProviderError::new(message));
        }
        if self.blocks.len() > MAX_BLOCKS {
            return Err(ProviderError::new(format!("The model's reply has more than {MAX_BLOCKS} parts")));
        }
        if buffered_bytes > limits::MAX_REPLY_BYTES {
            let message = format!("The model's signatures and calls are longer than {} bytes", limits::MAX_REPLY_BYTES);
            return Err(ProviderError::new(message));
        }
        Ok(buffered_bytes + emitted_bytes)
    }

    /// Emits the echo and [`ReplyEvent::End`]. Does nothing before the terminal signal.
    pub(super) fn emit_final_events(&mut self) {
        let Some(reported_finish) = self.finish else { return };
        let pending_reasoning = mem::take(&mut self.pending_reasoning);
        self.emit_delta(EchoPartKind::Reasoning, None, pending_reasoning.into_string());
        let pending_text = mem::take(&mut self.pending_text);
        self.emit_delta(EchoPartKind::Text, None, pending_text.into_string());

        let mut echo_parts = Vec::new();
        let mut calls = Vec::new();
        for block in self.blocks.drain(..) {
            if block.is_call() {
                if block.name.is_empty() && block.payload.is_empty() {
                    continue;
                }
                calls.push(RawCall { name: block.name, arguments: block.payload.into_string() });
            }
            let id = (!block.id.is_empty()).then_some(block.id);
            echo_parts.push(EchoPart { kind: block.kind, bytes: block.emitted_bytes, id, metadata: block.metadata });
        }
        // Plain text needs no echo: it is sent back in the same form to every model.
        if !calls.is_empty() || echo_parts.iter().any(|part| part.metadata.is_some()) {
            self.events.push_back(ReplyEvent::Echo(Echo::from_parts(echo_parts)));
        }
        let finish = match reported_finish {
            _ if self.is_refusal => Finish::ContentFilter,
            Finish::Complete if self.is_truncated => Finish::Length,
            finish => finish,
        };
        self.events.push_back(ReplyEvent::End { finish, calls });
    }
}
