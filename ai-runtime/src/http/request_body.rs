//! Parsing that all chat protocols share. Input that exceeds a limit is rejected before it is copied.

use std::{fmt, marker::PhantomData};

use base64::{Engine, prelude::BASE64_STANDARD};
use percent_encoding::percent_decode_str;
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, IgnoredAny, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

use crate::{
    attachment::AttachmentInput,
    error::{Error, ErrorCode, Result},
    limits,
    types::truncate_text,
};

/// A parser's message quotes the invalid value, which may be long.
pub(super) const MAX_PARSE_ERROR_BYTES: usize = 300;
const MAX_QUOTED_NAME_BYTES: usize = 255;

pub(super) fn build_parse_error(error: serde_json::Error) -> Error {
    let problem = if error.is_data() { "not what this route takes" } else { "not valid JSON" };
    let cause = truncate_text(&error.to_string(), MAX_PARSE_ERROR_BYTES);
    Error::invalid(format!("The request body is {problem}: {cause}"))
}

/// A list whose items beyond `MAX_ITEMS` are skipped, since an item takes far more memory than its JSON does.
pub(super) enum BoundedList<T, const MAX_ITEMS: usize> {
    Complete(Vec<T>),
    TooLong,
}

/// The history that a client posts with a chat.
pub(super) type RequestMessages<T> = BoundedList<T, { limits::MAX_REQUEST_MESSAGES }>;

impl<T> RequestMessages<T> {
    pub(super) fn into_messages(self) -> Result<Vec<T>> {
        let Self::Complete(messages) = self else {
            let message = format!("A request can have {} messages; post only the last", limits::MAX_REQUEST_MESSAGES);
            return Err(Error::new(ErrorCode::TooLarge, message));
        };
        Ok(messages)
    }
}

impl<T, const MAX_ITEMS: usize> Default for BoundedList<T, MAX_ITEMS> {
    fn default() -> Self {
        Self::Complete(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>, const MAX_ITEMS: usize> Deserialize<'de> for BoundedList<T, MAX_ITEMS> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(BoundedListVisitor(PhantomData))
    }
}

struct BoundedListVisitor<T, const MAX_ITEMS: usize>(PhantomData<T>);

impl<'de, T: Deserialize<'de>, const MAX_ITEMS: usize> Visitor<'de> for BoundedListVisitor<T, MAX_ITEMS> {
    type Value = BoundedList<T, MAX_ITEMS>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = sequence.next_element()? {
            if items.len() == MAX_ITEMS {
                IgnoredAny.visit_seq(sequence)?;
                return Ok(BoundedList::TooLong);
            }
            items.push(item);
        }
        Ok(BoundedList::Complete(items))
    }
}

/// `container` and `item_name` are for the error, as in "A message can have 10000 parts".
pub(super) fn parse_list<'a, T: Deserialize<'a>>(
    json: &'a RawValue,
    container: &str,
    item_name: &str,
) -> Result<Vec<T>> {
    match BoundedList::<T, { limits::MAX_LIST_ITEMS }>::deserialize(json).map_err(build_parse_error)? {
        BoundedList::Complete(items) => Ok(items),
        BoundedList::TooLong => {
            Err(Error::new(ErrorCode::TooLarge, format!("{container} can have {} {item_name}", limits::MAX_LIST_ITEMS)))
        }
    }
}

/// Parses a message's text parts, and joins them with line breaks.
pub(super) fn join_text_parts(parts: &[&RawValue]) -> Result<String> {
    const MAX_ESCAPE_BYTES: usize = r"\u0000".len();
    let min_text_bytes: usize = parts.iter().map(|part| part.get().len() / MAX_ESCAPE_BYTES).sum();
    if min_text_bytes > limits::MAX_MESSAGE_BYTES {
        return Err(Error::too_large("The message", limits::MAX_MESSAGE_BYTES));
    }
    let texts: Result<Vec<_>, _> = parts.iter().map(|&part| String::deserialize(part)).collect();
    Ok(texts.map_err(build_parse_error)?.join("\n"))
}

/// Checks the size of a field before parsing it. `subject` names it in the error.
pub(super) fn parse_small_field<T: DeserializeOwned>(subject: &str, json: Option<&RawValue>) -> Result<Option<T>> {
    let Some(json) = json.map(RawValue::get) else { return Ok(None) };
    if json.len() > limits::MAX_PAGE_CONTEXT_BYTES {
        return Err(Error::too_large(subject, limits::MAX_PAGE_CONTEXT_BYTES));
    }
    serde_json::from_str(json).map_err(build_parse_error)
}

pub(super) fn convert_attachment_ids(ids: Option<Vec<String>>) -> Vec<AttachmentInput> {
    ids.into_iter().flatten().map(|id| AttachmentInput::Stored { id, from_attachment_ids: true }).collect()
}

/// Accepts a `data:` URL, or one of our own as a transcript has it. No URL is ever fetched.
pub(super) fn parse_file_url(url: &str, name: String) -> Result<AttachmentInput> {
    if let Some(content) = url.strip_prefix("data:") {
        let (media_type, data) = content.split_once(',').unwrap_or((content, ""));
        if media_type.ends_with(";base64") {
            return decode_base64_file(data, name);
        }
        return Ok(AttachmentInput::Bytes { name, bytes: percent_decode_str(data).collect() });
    }
    match url.rsplit_once("/attachments/") {
        Some((_, id)) => Ok(AttachmentInput::Stored { id: id.to_owned(), from_attachment_ids: false }),
        None => Err(build_file_error(&name, "must come as a `data:` URL, or be uploaded to `/attachments` first")),
    }
}

pub(super) fn decode_base64_file(data: &str, name: String) -> Result<AttachmentInput> {
    let bytes = BASE64_STANDARD.decode(data).map_err(|_| build_file_error(&name, "is not valid Base64"))?;
    Ok(AttachmentInput::Bytes { name, bytes: bytes.into() })
}

fn build_file_error(name: &str, problem: &str) -> Error {
    Error::invalid(format!("The file `{}` {problem}", truncate_text(name, MAX_QUOTED_NAME_BYTES)))
}
