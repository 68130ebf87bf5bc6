//! Handling of untrusted text.

use serde::Deserialize;

const ESCAPE_BYTES: usize = r"\u0000".len();

/// Truncates `text` to `max_bytes`, including the ellipsis that marks the truncation.
pub fn truncate_text(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let end = text.floor_char_boundary(max_bytes.saturating_sub('…'.len_utf8()));
    format!("{}…", &text[..end])
}

/// Parses JSON as JavaScript writes it, where a string may contain a lone surrogate. That is replaced with U+FFFD in
/// place.
pub(crate) fn parse_json_lenient<'a, T: Deserialize<'a>>(json: &'a mut [u8]) -> serde_json::Result<T> {
    let mut search_start = 0;
    while let Some(distance) = json.get(search_start..).and_then(|remainder| memchr::memchr(b'\\', remainder)) {
        let escape_start = search_start + distance;
        let escape_end = escape_start + ESCAPE_BYTES;
        search_start = escape_start + 2;
        match read_code_unit(json, escape_start) {
            Some(0xD800..=0xDBFF) if matches!(read_code_unit(json, escape_end), Some(0xDC00..=0xDFFF)) => {
                search_start = escape_end + ESCAPE_BYTES;
            }
            Some(0xD800..=0xDFFF) => json[escape_start..escape_end].copy_from_slice(br"\ufffd"),
            _ => {}
        }
    }
    serde_json::from_slice(json)
}

/// The UTF-16 code unit of the `\uXXXX` escape at `offset`, if there is one.
fn read_code_unit(json: &[u8], offset: usize) -> Option<u16> {
    let hex_digits = json.get(offset..offset + ESCAPE_BYTES)?.strip_prefix(br"\u")?;
    u16::from_str_radix(str::from_utf8(hex_digits).ok()?, 16).ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_config())]

        #[test]
        fn escaped_code_units_parse_as_lossy_utf16(
            units in prop::collection::vec(prop_oneof![0xD7FFu16..0xE001, Just(0x5C), Just(0x75), any::<u16>()], 0..12)
        ) {
            let escaped: String = units.iter().map(|unit| format!("\\u{unit:04x}")).collect();
            let text: String = parse_json_lenient(&mut format!(r#""\\ud800{escaped}""#).into_bytes()).unwrap();
            prop_assert_eq!(text, format!(r"\ud800{}", String::from_utf16_lossy(&units)));
        }
    }
}
