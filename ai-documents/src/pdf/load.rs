//! Parses a PDF, with a limit on the number of values that it may allocate.

use std::{borrow::Cow, cell::Cell, sync::LazyLock};

use lopdf::{Dictionary, Document, LoadOptions, Object, ObjectId, ObjectStream, Stream, dictionary, xref::XrefEntry};
use regex::bytes::Regex;

use super::{MAX_STREAM_BYTES, classify_error, get_name};
use crate::error::{ExtractError, Result};

/// A parsed value takes over 100 bytes of memory, and as few as 2 bytes of input.
const MAX_DOCUMENT_TOKENS: usize = 2_000_000;
/// A stream costs at least one token for each this many bytes.
const MAX_BYTES_PER_TOKEN: usize = 32;

thread_local! {
    /// The tokens that object streams may still contain, or `None` once the limit is exceeded. It is thread-local because
    /// `lopdf`'s filter is a function pointer.
    static REMAINING_TOKENS: Cell<Option<usize>> = const { Cell::new(Some(usize::MAX)) };
}

/// Matches `/Length 12 0 R`, with any letter escaped. Group 1 is the reference, and group 2 its object number.
static INDIRECT_LENGTH_PATTERN: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    const SEPARATOR: &str = r"(?:[\s\x00]|%[^\r\n]*)";
    const LENGTH_KEY: &str = "/(?:L|#4[cC])(?:e|#65)(?:n|#6[eE])(?:g|#67)(?:t|#74)(?:h|#68)";
    Regex::new(&format!(r"(?-u){LENGTH_KEY}{SEPARATOR}+((\d+){SEPARATOR}+\d+{SEPARATOR}*R)"))
});

/// To resolve an indirect stream length that is inside an object stream, `lopdf` would parse that object stream without
/// calling [`filter_object`]. So a copy with the indirect lengths zeroed is parsed first, which makes `lopdf` search for
/// the end of each stream. The original is parsed only if no length is inside an object stream.
pub(super) fn load_document(bytes: &[u8]) -> Result<Document> {
    let pattern = INDIRECT_LENGTH_PATTERN.as_ref().map_err(ExtractError::from_parse_error)?;
    let mut patched_bytes = Cow::Borrowed(bytes);
    let mut length_object_numbers = Vec::new();
    for captures in pattern.captures_iter(bytes) {
        if let Some(reference) = captures.get(1) {
            patched_bytes.to_mut()[reference.range()].fill(b'0');
        }
        if let Ok(object_number) = String::from_utf8_lossy(&captures[2]).parse::<u32>() {
            length_object_numbers.push(object_number);
        }
    }
    let document = parse_document(&patched_bytes)?;
    let is_in_object_stream = |object_number: &u32| {
        matches!(document.reference_table.get(*object_number), Some(XrefEntry::Compressed { .. }))
    };
    if length_object_numbers.is_empty() || length_object_numbers.iter().any(is_in_object_stream) {
        return Ok(document);
    }
    drop(document);
    drop(patched_bytes);
    parse_document(bytes)
}

fn parse_document(bytes: &[u8]) -> Result<Document> {
    let remaining_tokens = MAX_DOCUMENT_TOKENS.checked_sub(count_tokens(bytes)).ok_or(ExtractError::TooComplex)?;
    REMAINING_TOKENS.set(Some(remaining_tokens));
    let options = LoadOptions {
        filter: Some(filter_object),
        max_decompressed_size: Some(MAX_STREAM_BYTES),
        ..LoadOptions::default()
    };
    let load_result = Document::load_mem_with_options(bytes, options);
    if REMAINING_TOKENS.get().is_none() {
        return Err(ExtractError::TooComplex);
    }
    let document = load_result.map_err(classify_error)?;
    if document.is_encrypted() { Err(ExtractError::Encrypted) } else { Ok(document) }
}

/// Called by `lopdf` with each object before it is processed. `None` drops the object, and any `Some` keeps it.
///
/// Drops images, and the object streams that exceed the token limit.
fn filter_object(id: ObjectId, object: &mut Object) -> Option<(ObjectId, Object)> {
    let Object::Stream(stream) = object else { return Some((id, object.clone())) };
    if stream.dict.has_type(b"ObjStm") {
        let available_tokens = REMAINING_TOKENS.get()?;
        let remaining_tokens = available_tokens.checked_sub(estimate_object_stream_cost(stream, available_tokens));
        REMAINING_TOKENS.set(remaining_tokens);
        remaining_tokens?;
    }
    let is_image = get_name(&stream.dict, b"Subtype") == Some(b"Image");
    (!is_image).then_some((id, Object::Null))
}

fn estimate_object_stream_cost(stream: &Stream, available_tokens: usize) -> usize {
    match stream.get_plain_content_with_limit(MAX_STREAM_BYTES).map_err(classify_error) {
        Ok(content) => {
            estimate_parse_cost(&content).saturating_mul(count_parse_passes(&stream.dict, &content, available_tokens))
        }
        Err(ExtractError::TooComplex) => usize::MAX,
        Err(_) => 0,
    }
}

/// Returns how often an object stream may be parsed: once, plus once for each object that overlaps the next.
fn count_parse_passes(dictionary: &Dictionary, content: &[u8], available_tokens: usize) -> usize {
    if count_tokens(content) > available_tokens {
        return 1;
    }
    let first_offset = dictionary.get(b"First").and_then(Object::as_i64).ok();
    let sections = first_offset.and_then(|offset| content.split_at_checked(usize::try_from(offset).ok()?));
    let Some((header, objects)) = sections else { return 1 };

    // The header is pairs of an object number and an offset, and may contain comments.
    let header = String::from_utf8_lossy(header);
    let numbers =
        header.split(['\r', '\n']).flat_map(|line| line.split('%').next().unwrap_or_default().split_whitespace());
    let mut offsets: Vec<usize> = numbers.skip(1).step_by(2).flat_map(str::parse).take(MAX_DOCUMENT_TOKENS).collect();
    offsets.push(objects.len());
    offsets.sort_unstable();
    let object_slices = offsets.array_windows().map(|&[start, end]| objects.get(start..end).unwrap_or_default());
    1 + object_slices.filter(|bytes| !is_complete_object(bytes)).count()
}

/// Parses `bytes` as the only object of an object stream.
fn is_complete_object(bytes: &[u8]) -> bool {
    let stream = Stream::new(dictionary! { "N" => 1, "First" => 4 }, [b"1 0 ", bytes].concat());
    ObjectStream::new(&stream).is_ok_and(|parsed| parsed.objects.len() == 1)
}

/// The cost of parsing `content`, in tokens.
pub(super) fn estimate_parse_cost(content: &[u8]) -> usize {
    count_tokens(content).max(content.len() / MAX_BYTES_PER_TOKEN)
}

/// An approximate upper bound for the number of values in `bytes`.
fn count_tokens(bytes: &[u8]) -> usize {
    let is_whitespace = |byte: u8| byte.is_ascii_whitespace() || byte == 0;
    let is_token_start = |&&[previous_byte, byte]: &&[u8; 2]| {
        b"[(</+-.".contains(&byte) || (is_whitespace(previous_byte) && !is_whitespace(byte))
    };
    bytes.array_windows().filter(is_token_start).count()
}
