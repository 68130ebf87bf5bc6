//! Plain text in an unknown encoding.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

use crate::error::{ExtractError, Result};

/// `£`, `¥`, `¼`, `½` and `¾` in Windows-1252.
const WESTERN_SYMBOLS: &[u8] = b"\xA3\xA5\xBC\xBD\xBE";
const ESCAPE: char = '\u{1b}';

pub(crate) fn decode_text(bytes: &[u8], is_whole_file: bool) -> Result<String> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, is_whole_file);
    // Without a top-level domain as a hint, the detector reads `£5` and `½` as Polish letters, even outside any word.
    let domain_hint = has_only_standalone_symbols(bytes).then_some(b"uk".as_slice());
    let encoding: &Encoding = detector.guess(domain_hint, Utf8Detection::Allow);
    let (text, ..) = encoding.decode(bytes);
    if is_binary(&text) { Err(ExtractError::UnsupportedFormat) } else { Ok(text.into_owned()) }
}

/// Whether `bytes` contains [`WESTERN_SYMBOLS`], and none of them is adjacent to a possible letter.
fn has_only_standalone_symbols(bytes: &[u8]) -> bool {
    let is_symbol = |byte: &u8| WESTERN_SYMBOLS.contains(byte);
    let may_be_letter = |byte: &u8| byte.is_ascii_alphabetic() || !byte.is_ascii();
    let is_symbol_in_word = |pair: &[u8; 2]| pair.iter().any(is_symbol) && pair.iter().all(may_be_letter);
    bytes.iter().any(is_symbol) && !bytes.array_windows().any(is_symbol_in_word)
}

/// Decoding never fails, so binary data is recognized by its share of control characters.
fn is_binary(text: &str) -> bool {
    let is_unexpected = |character: &char| character.is_control() && !character.is_whitespace() && *character != ESCAPE;
    text.chars().filter(is_unexpected).count() > 2 + text.len() / 50
}
