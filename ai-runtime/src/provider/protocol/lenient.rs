//! Lenient deserialisation of event fields. The decoders see only unescaped strings, enums and lists.
//!
//! Two deviations of real servers are handled here. A field can have an unexpected JSON type, and is then read as
//! empty. A delta can end between the two halves of a UTF-16 surrogate pair, which `serde_json` rejects.

use std::{borrow::Cow, mem, ops::Deref, ops::Range};

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::types::parse_json_lenient;

const HIGH_SURROGATES: Range<u16> = 0xD800..0xDC00;
const LOW_SURROGATES: Range<u16> = 0xDC00..0xE000;
const UNICODE_ESCAPE_BYTES: usize = r"\ud800".len();

/// An unescaped JSON string, borrowed from the event unless it contains an escape. Any other JSON value is empty.
///
/// An unpaired surrogate reads as U+FFFD. One at either end is also stored, so that [`append`](Self::append) can
/// restore the character.
#[derive(Default)]
pub(super) struct WireText<'a> {
    text: Cow<'a, str>,
    leading_low_surrogate: Option<u16>,
    trailing_high_surrogate: Option<u16>,
}

impl<'a> WireText<'a> {
    pub(super) fn from_raw(value: &'a RawValue) -> Self {
        let json = value.get();
        let Some(escaped) = json.strip_circumfix('"', '"') else { return Self::default() };
        if !escaped.contains('\\') {
            return Self { text: Cow::Borrowed(escaped), ..Self::default() };
        }
        let text: String = parse_json_lenient(&mut json.as_bytes().to_vec()).unwrap_or_default();
        Self {
            text: Cow::Owned(text),
            leading_low_surrogate: parse_leading_escape(escaped).filter(|unit| LOW_SURROGATES.contains(unit)),
            trailing_high_surrogate: parse_trailing_escape(escaped).filter(|unit| HIGH_SURROGATES.contains(unit)),
        }
    }

    pub(super) fn as_str(&self) -> &str {
        &self.text
    }

    pub(super) fn as_non_empty(&self) -> Option<&str> {
        (!self.is_empty()).then_some(&self.text)
    }

    pub(super) fn into_string(self) -> String {
        self.text.into_owned()
    }

    pub(super) fn to_static(&self) -> WireText<'static> {
        WireText {
            text: Cow::Owned(self.as_str().to_owned()),
            leading_low_surrogate: self.leading_low_surrogate,
            trailing_high_surrogate: self.trailing_high_surrogate,
        }
    }

    /// Appends `fragment`, and joins a surrogate pair that is split between the two.
    pub(super) fn append(&mut self, fragment: &WireText<'_>) {
        if fragment.is_empty() {
            return;
        }
        let text = self.text.to_mut();
        let mut characters = fragment.chars();
        if let Some(high) = self.trailing_high_surrogate
            && let Some(low) = fragment.leading_low_surrogate
        {
            // Each half is currently a U+FFFD.
            text.pop();
            characters.next();
            text.extend(char::decode_utf16([high, low]).flatten());
        }
        text.push_str(characters.as_str());
        self.trailing_high_surrogate = fragment.trailing_high_surrogate;
    }

    /// Appends `fragment` and takes the text. A trailing high surrogate stays in `self` for the next fragment.
    pub(super) fn append_and_take(&mut self, fragment: WireText<'_>) -> String {
        if self.is_empty() && fragment.trailing_high_surrogate.is_none() {
            return fragment.into_string();
        }
        self.append(&fragment);
        let mut text = mem::take(&mut self.text).into_owned();
        if self.trailing_high_surrogate.is_some() {
            self.text.to_mut().extend(text.pop());
        }
        text
    }
}

impl Deref for WireText<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for WireText<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(deserializer).map(Self::from_raw)
    }
}

/// The code unit of the `\uXXXX` escape that `escaped` starts with.
fn parse_leading_escape(escaped: &str) -> Option<u16> {
    let hex_digits = escaped.get(..UNICODE_ESCAPE_BYTES)?.strip_prefix(r"\u")?;
    u16::from_str_radix(hex_digits, 16).ok()
}

/// The code unit of the `\uXXXX` escape that `escaped` ends with.
fn parse_trailing_escape(escaped: &str) -> Option<u16> {
    let (prefix, escape) = escaped.split_at_checked(escaped.len().checked_sub(UNICODE_ESCAPE_BYTES)?)?;
    let code_unit = parse_leading_escape(escape)?;
    // After an odd number of backslashes, the escape's own backslash is escaped.
    let backslash_count = prefix.len() - prefix.trim_end_matches('\\').len();
    backslash_count.is_multiple_of(2).then_some(code_unit)
}

/// A field that is a string on most servers and an array on some.
pub(super) enum TextOrList<'a, T> {
    Text(WireText<'a>),
    List(Vec<T>),
}

impl<T> Default for TextOrList<'_, T> {
    fn default() -> Self {
        Self::Text(WireText::default())
    }
}

impl<'de: 'a, 'a, T: Deserialize<'a>> Deserialize<'de> for TextOrList<'a, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = <&RawValue>::deserialize(deserializer)?;
        if value.get().starts_with('[') {
            Ok(Self::List(parse_list(Some(value))))
        } else {
            Ok(Self::Text(WireText::from_raw(value)))
        }
    }
}

/// The items of `value`, or no items unless it is an array of `T`.
pub(super) fn parse_list<'a, T: Deserialize<'a>>(value: Option<&'a RawValue>) -> Vec<T> {
    value.and_then(|value| serde_json::from_str(value.get()).ok()).unwrap_or_default()
}

/// Deserialises an array of `T`. Any other value has no items.
pub(super) fn deserialize_list<'de: 'a, 'a, D, T>(deserializer: D) -> Result<Vec<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'a>,
{
    Option::<&RawValue>::deserialize(deserializer).map(parse_list)
}

/// Deserialises an enum from a non-empty string. Any other value is `None`.
pub(super) fn deserialize_enum<'de, D, T>(deserializer: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: for<'name> From<&'name str>,
{
    let name = WireText::deserialize(deserializer)?;
    Ok(name.as_non_empty().map(T::from))
}

/// Deserialises a call's arguments as JSON text. Some servers send that text in a string, and some send the object.
pub(super) fn deserialize_arguments<'de: 'a, 'a, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<WireText<'a>, D::Error> {
    Ok(match Option::<&RawValue>::deserialize(deserializer)? {
        None => WireText::default(),
        Some(value) if value.get().starts_with('"') => WireText::from_raw(value),
        Some(value) => WireText { text: Cow::Borrowed(value.get()), ..WireText::default() },
    })
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use super::*;

    fn parse_text(json: &str) -> WireText<'_> {
        serde_json::from_str(json).unwrap()
    }

    #[test]
    fn a_string_without_escapes_is_borrowed() {
        assert_matches!(parse_text(r#""plain é""#).text, Cow::Borrowed("plain é"));
    }

    #[test]
    fn a_value_of_another_type_is_empty() {
        for json in ["null", "7", "true", r#"["a"]"#, r#"{"a": "b"}"#] {
            assert_eq!(parse_text(json).as_str(), "");
        }
    }

    #[test]
    fn a_high_surrogate_is_buffered_until_the_next_non_empty_fragment() {
        let fragments = [r#""a\ud83d""#, r#""""#, r#""\ude00\ud83d""#, r#""b""#, r#""\\ud83d""#, r#""\ude00""#];
        let mut buffer = WireText::default();
        let outputs = fragments.map(|json| buffer.append_and_take(parse_text(json)));
        assert_eq!(outputs, ["a", "", "😀", "\u{fffd}b", r"\ud83d", "\u{fffd}"]);
    }
}
