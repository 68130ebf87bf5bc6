//! Decodes a font's character codes, and measures their widths.

use std::{collections::HashMap, ops::RangeInclusive, rc::Rc};

use lopdf::{Dictionary, Document, Encoding, Object};

use super::get_name;
use crate::symbol_fonts;

const MAX_CMAP_BYTES: usize = 1024 * 1024;
const MAX_CACHED_FONTS: usize = 64;
/// For the standard fonts, whose widths are not embedded.
const ESTIMATED_WIDTH: f32 = 500.0;

pub(super) struct Font<'a> {
    /// `None` if the codes are glyph ids without a mapping to Unicode.
    encoding: Option<Encoding<'a>>,
    symbol_decoder: Option<fn(u8) -> char>,
    bytes_per_code: usize,
    /// In thousandths of the font size, sorted by first code.
    widths: Vec<(RangeInclusive<u32>, f32)>,
    default_width: f32,
    has_widths: bool,
}

/// Keyed by the address of each font's dictionary.
#[derive(Default)]
pub(super) struct FontCache<'a>(HashMap<*const Dictionary, Rc<Font<'a>>>);

impl<'a> FontCache<'a> {
    pub(super) fn get_or_load(&mut self, document: &'a Document, font: &'a Dictionary) -> Rc<Font<'a>> {
        if self.0.len() > MAX_CACHED_FONTS {
            self.0.clear();
        }
        self.0.entry(font).or_insert_with(|| Rc::new(Font::new(document, font))).clone()
    }
}

impl<'a> Font<'a> {
    fn new(document: &'a Document, font: &'a Dictionary) -> Self {
        let resolve_reference = |object: &'a Object| document.dereference(object).map_or(object, |(_, object)| object);
        let get_array = |dictionary: &'a Dictionary, key: &[u8]| {
            Some(dictionary.get_deref(key, document).ok()?.as_array().ok()?.as_slice())
        };
        let get_number =
            |dictionary: &'a Dictionary, key: &[u8]| dictionary.get_deref(key, document).ok()?.as_float().ok();
        let assign_widths = |first_code: f32, widths: &'a [Object]| {
            (first_code as u32..=u32::MAX)
                .zip(widths)
                .map(move |(code, width)| (code..=code, resolve_reference(width).as_float().unwrap_or(0.0)))
        };

        let descendant =
            get_array(font, b"DescendantFonts").and_then(|fonts| resolve_reference(fonts.first()?).as_dict().ok());
        let mut widths: Vec<_> = assign_widths(
            get_number(font, b"FirstChar").unwrap_or(0.0),
            get_array(font, b"Widths").unwrap_or_default(),
        )
        .collect();
        // A Type 3 font defines its own glyph space.
        let scale = get_array(font, b"FontMatrix")
            .and_then(|matrix| matrix.first()?.as_float().ok())
            .map_or(1.0, |unit_scale| unit_scale * 1000.0);
        for (_, width) in &mut widths {
            *width *= scale;
        }
        let mut width_entries =
            descendant.and_then(|font| get_array(font, b"W")).unwrap_or_default().iter().map(resolve_reference);
        while let (Some(Ok(first_code)), Some(next_entry), ..=0xFFFF) =
            (width_entries.next().map(Object::as_float), width_entries.next(), widths.len())
        {
            match (next_entry, next_entry.as_float()) {
                (Object::Array(consecutive_widths), _) => {
                    widths.extend(assign_widths(first_code, consecutive_widths).take(0x10000))
                }
                (_, Ok(last_code)) => widths.extend(
                    width_entries
                        .next()
                        .and_then(|width| Some((first_code as u32..=last_code as u32, width.as_float().ok()?))),
                ),
                _ => break,
            }
        }
        widths.sort_by_key(|(codes, _)| *codes.start());

        let has_only_glyph_ids =
            !font.has(b"ToUnicode") && get_name(font, b"Encoding").is_some_and(|name| name.starts_with(b"Identity"));
        let family = get_name(font, b"BaseFont").and_then(|name| str::from_utf8(name).ok()?.rsplit('+').next());
        let has_custom_encoding =
            font.has(b"ToUnicode") || (font.has(b"Encoding") && get_name(font, b"Encoding").is_none());
        let may_be_symbol_font = !has_custom_encoding && descendant.is_none();
        Self {
            symbol_decoder: if may_be_symbol_font { family.and_then(symbol_fonts::find_decoder) } else { None },
            encoding: if has_only_glyph_ids {
                None
            } else {
                font.get_font_encoding_with_limit(document, MAX_CMAP_BYTES).ok()
            },
            bytes_per_code: if descendant.is_some() { 2 } else { 1 },
            has_widths: descendant.is_some() || !widths.is_empty(),
            default_width: descendant.map_or(ESTIMATED_WIDTH, |font| get_number(font, b"DW").unwrap_or(1000.0)),
            widths,
        }
    }

    /// Whether the font defines its widths. Otherwise they are estimated.
    pub(super) fn has_widths(&self) -> bool {
        self.has_widths
    }

    pub(super) fn decode_text(&self, codes: &[u8]) -> String {
        if let Some(decode_symbol) = self.symbol_decoder {
            return codes.iter().copied().map(decode_symbol).collect();
        }
        let text = self.encoding.as_ref().and_then(|encoding| encoding.bytes_to_string(codes).ok());
        text.unwrap_or_else(|| "\u{fffd}".repeat(codes.len() / self.bytes_per_code))
    }

    /// Returns each code's width as a multiple of the font size, and whether word spacing applies to it.
    pub(super) fn measure_glyphs(&self, codes: &[u8]) -> impl Iterator<Item = (f32, bool)> {
        codes.chunks(self.bytes_per_code).map(|bytes| {
            let code = bytes.iter().fold(0, |code, &byte| code << 8 | u32::from(byte));
            let candidate = self.widths[..self.widths.partition_point(|(codes, _)| *codes.start() <= code)].last();
            let width =
                candidate.filter(|(codes, _)| codes.contains(&code)).map_or(self.default_width, |(_, width)| *width);
            (width / 1000.0, bytes == b" ")
        })
    }
}
