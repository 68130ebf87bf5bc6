//! Interprets a page's content stream. Text is output in drawing order, and white space is inferred from its positions.

use std::{rc::Rc, slice};

use lopdf::{
    Dictionary, Document, Object, ObjectId, Stream,
    content::{Content, Operation},
};

use super::{
    MAX_STREAM_BYTES, classify_error, find_inherited,
    font::{Font, FontCache},
    get_name,
    load::estimate_parse_cost,
    matrix::Matrix,
};
use crate::{
    MAX_TEXT_BYTES,
    deadline::Deadline,
    error::{ExtractError, Result},
};

/// For the page and all the form XObjects that it draws.
const MAX_PAGE_TOKENS: usize = 500_000;
const MAX_FORM_DEPTH: usize = 12;
/// One more than any operator takes, so that an excess still fails to match.
const MAX_NUMERIC_OPERANDS: usize = 7;
const MAX_GAP_SPACES: usize = 80;
const PARSE_ERROR_NOTE: &str = "\n[This page is damaged, and some of its text may be missing.]";

// Distances between two strings, as multiples of the font size.
const MIN_WORD_GAP: f32 = 0.15;
/// Also separates words, after a repositioning that follows text whose width is only estimated.
const MIN_ESTIMATED_WORD_GAP: f32 = 0.3;
/// A larger move backwards starts a new word.
const MAX_OVERLAP: f32 = 1.0;
/// A wider gap is output at its width, so that a value stays under its column heading.
const MIN_COLUMN_GAP: f32 = 1.5;
const MIN_LINE_SHIFT: f32 = 0.6;
const MIN_SUPERSCRIPT_SHIFT: f32 = 0.2;
const MAX_SUPERSCRIPT_SCALE: f32 = 0.9;

pub(super) fn extract_page_text<'a>(
    document: &'a Document,
    page_id: ObjectId,
    fonts: &mut FontCache<'a>,
    deadline: Deadline,
) -> Result<String> {
    deadline.check_expiry()?;
    let page = document.get_dictionary(page_id).map_err(classify_error)?;
    let resources = find_inherited(document, page, b"Resources");
    let content = document.get_page_content_with_limit(page_id, MAX_STREAM_BYTES).map_err(classify_error)?;
    let mut interpreter = PageInterpreter::new(document, fonts, deadline);
    interpreter.interpret_content(&content, resources, 0)?;
    Ok(interpreter.into_text())
}

/// What the operator `q` saves and `Q` restores.
#[derive(Clone)]
struct GraphicsState<'a> {
    /// From user space to page space.
    transform: Matrix,
    font: Option<Rc<Font<'a>>>,
    font_size: f32,
    leading: f32,
    character_spacing: f32,
    word_spacing: f32,
    horizontal_scale: f32,
    text_rise: f32,
}

impl Default for GraphicsState<'_> {
    fn default() -> Self {
        Self {
            transform: Matrix::IDENTITY,
            font: None,
            font_size: 1.0,
            leading: 0.0,
            character_spacing: 0.0,
            word_spacing: 0.0,
            horizontal_scale: 1.0,
            text_rise: 0.0,
        }
    }
}

/// Where a string ended, in page space.
#[derive(Clone, Copy)]
struct StringEnd {
    page_x: f32,
    page_y: f32,
    font_height: f32,
    /// `false` if the font has no widths, so that the position is an estimate.
    is_exact: bool,
}

struct PageInterpreter<'a, 'cache> {
    document: &'a Document,
    fonts: &'cache mut FontCache<'a>,
    deadline: Deadline,
    remaining_tokens: usize,
    state: GraphicsState<'a>,
    line_matrix: Matrix,
    text_matrix: Matrix,
    previous_end: Option<StringEnd>,
    /// Whether a positioning operator has run since `previous_end`.
    is_repositioned: bool,
    has_parse_error: bool,
    output: String,
}

impl<'a, 'cache> PageInterpreter<'a, 'cache> {
    fn new(document: &'a Document, fonts: &'cache mut FontCache<'a>, deadline: Deadline) -> Self {
        Self {
            document,
            fonts,
            deadline,
            remaining_tokens: MAX_PAGE_TOKENS,
            state: GraphicsState::default(),
            line_matrix: Matrix::IDENTITY,
            text_matrix: Matrix::IDENTITY,
            previous_end: None,
            is_repositioned: true,
            has_parse_error: false,
            output: String::new(),
        }
    }

    fn into_text(mut self) -> String {
        if self.has_parse_error && !self.output.is_empty() {
            self.output.push_str(PARSE_ERROR_NOTE);
        }
        self.output
    }

    fn interpret_content(&mut self, content: &[u8], resources: Option<&'a Object>, form_depth: usize) -> Result<()> {
        if form_depth > MAX_FORM_DEPTH {
            return Err(ExtractError::TooComplex);
        }
        let mut saved_states = Vec::new();
        for Operation { operator, operands } in self.parse_operations(content)? {
            if self.output.len() > MAX_TEXT_BYTES {
                break;
            }
            match operator.as_str() {
                "q" => saved_states.push(self.state.clone()),
                "Q" => {
                    if let Some(state) = saved_states.pop() {
                        self.state = state;
                    }
                }
                "Tf" => self.select_font(resources, &operands)?,
                "Do" => {
                    if let Some(Object::Stream(xobject)) = self.find_resource(resources, b"XObject", &operands)
                        && get_name(&xobject.dict, b"Subtype") == Some(b"Form")
                    {
                        self.interpret_form(xobject, resources, form_depth + 1)?;
                    }
                }
                operator => {
                    let numbers = collect_numbers(&operands);
                    self.update_graphics_state(operator, &numbers);
                    self.update_text_position(operator, &numbers);
                    self.show_text(operator, &operands);
                }
            }
        }
        Ok(())
    }

    /// Charges the page's token budget. If `content` is malformed, returns the operations before the error.
    fn parse_operations(&mut self, content: &[u8]) -> Result<Vec<Operation>> {
        let cost = 1 + estimate_parse_cost(content);
        self.remaining_tokens = self.remaining_tokens.checked_sub(cost).ok_or(ExtractError::TooComplex)?;
        if let Ok(parsed) = Content::decode_strict(content) {
            return Ok(parsed.operations);
        }
        self.has_parse_error = true;
        Ok(Content::decode(content).map_err(classify_error)?.operations)
    }

    /// Looks up the resource that the first operand names.
    fn find_resource(&self, resources: Option<&'a Object>, category: &[u8], operands: &[Object]) -> Option<&'a Object> {
        let entries = resources?.as_dict().ok()?.get_deref(category, self.document).ok()?.as_dict().ok()?;
        entries.get_deref(operands.first()?.as_name().ok()?, self.document).ok()
    }

    fn select_font(&mut self, resources: Option<&'a Object>, operands: &[Object]) -> Result<()> {
        self.deadline.check_expiry()?;
        let dictionary: Option<&Dictionary> =
            self.find_resource(resources, b"Font", operands).and_then(|font| font.as_dict().ok());
        self.state.font = dictionary.map(|dictionary| self.fonts.get_or_load(self.document, dictionary));
        self.state.font_size = collect_numbers(operands).first().copied().unwrap_or(1.0);
        Ok(())
    }

    fn interpret_form(&mut self, form: &'a Stream, parent_resources: Option<&'a Object>, depth: usize) -> Result<()> {
        let content = form.get_plain_content_with_limit(MAX_STREAM_BYTES).map_err(classify_error)?;
        self.deadline.check_expiry()?;
        let saved_state = self.state.clone();
        let matrix_operands = form.dict.get(b"Matrix").and_then(Object::as_array);
        let form_matrix = Matrix::from_operands(&matrix_operands.map_or_default(|operands| collect_numbers(operands)));
        self.state.transform = form_matrix.multiply_by(saved_state.transform);
        let resources = form.dict.get_deref(b"Resources", self.document).ok().or(parent_resources);
        self.interpret_content(&content, resources, depth)?;
        self.state = saved_state;
        Ok(())
    }

    fn update_graphics_state(&mut self, operator: &str, numbers: &[f32]) {
        let state = &mut self.state;
        match (operator, numbers) {
            ("cm", _) => state.transform = Matrix::from_operands(numbers).multiply_by(state.transform),
            ("TL", &[leading]) => state.leading = leading,
            ("TD", &[_, offset_y]) => state.leading = -offset_y,
            ("Tc", &[spacing]) => state.character_spacing = spacing,
            ("Tw", &[spacing]) => state.word_spacing = spacing,
            ("\"", &[word_spacing, character_spacing]) => {
                state.word_spacing = word_spacing;
                state.character_spacing = character_spacing;
            }
            ("Ts", &[text_rise]) => state.text_rise = text_rise,
            ("Tz", &[percent]) => state.horizontal_scale = percent / 100.0,
            _ => {}
        }
    }

    fn update_text_position(&mut self, operator: &str, numbers: &[f32]) {
        self.line_matrix = match (operator, numbers) {
            ("BT" | "Tm", _) => Matrix::from_operands(numbers),
            ("Td" | "TD", &[offset_x, offset_y]) => self.line_matrix.translate_by(offset_x, offset_y),
            ("T*" | "'" | "\"", _) => self.line_matrix.translate_by(0.0, -self.state.leading),
            _ => return,
        };
        self.text_matrix = self.line_matrix;
        self.is_repositioned = true;
    }

    fn show_text(&mut self, operator: &str, operands: &[Object]) {
        let elements = match (operator, operands.last()) {
            ("TJ", Some(Object::Array(elements))) => elements,
            ("Tj" | "'" | "\"", Some(string)) => slice::from_ref(string),
            _ => return,
        };
        for element in elements {
            if let Object::String(codes, _) = element {
                if self.output.len() <= MAX_TEXT_BYTES {
                    self.show_string(codes.get(..MAX_TEXT_BYTES).unwrap_or(codes));
                }
            } else if let Ok(adjustment) = element.as_float() {
                // The adjustment is in thousandths of the font size, and a positive one moves backwards.
                self.advance_text_position(-adjustment / 1000.0 * self.state.font_size);
            }
        }
    }

    fn show_string(&mut self, codes: &[u8]) {
        let Some(font) = self.state.font.clone() else { return };
        let text = font.decode_text(codes);
        let start_matrix = self.get_rendering_matrix();
        self.advance_text_position(self.measure_string(&font, codes));
        if text.is_empty() {
            return;
        }
        let font_height = self.state.font_size.abs() * start_matrix.shear_x.hypot(start_matrix.scale_y);
        self.write_separator(start_matrix, font_height, &text);
        self.output.push_str(&text);

        let end_matrix = self.get_rendering_matrix();
        self.previous_end = Some(StringEnd {
            page_x: end_matrix.offset_x,
            page_y: end_matrix.offset_y,
            font_height,
            is_exact: font.has_widths(),
        });
        self.is_repositioned = false;
    }

    /// Writes what the distance from the previous string to `start_matrix` implies: a line break, spaces or `^`.
    fn write_separator(&mut self, start_matrix: Matrix, font_height: f32, next_text: &str) {
        let Some(previous) = self.previous_end else { return };
        let Matrix { scale_x, shear_y, offset_x, offset_y, .. } = start_matrix;
        let delta_x = offset_x - previous.page_x;
        let delta_y = offset_y - previous.page_y;
        // Project the distance onto the baseline, which may be rotated, and onto its normal.
        let unit_length = scale_x.hypot(shear_y).max(f32::EPSILON) * font_height.max(previous.font_height);
        let horizontal_gap = (delta_x * scale_x + delta_y * shear_y) / unit_length;
        let vertical_shift = (delta_y * scale_x - delta_x * shear_y) / unit_length;

        let is_gap_estimated = self.is_repositioned && !previous.is_exact;
        let is_word_break = !(-MAX_OVERLAP..=MIN_WORD_GAP).contains(&horizontal_gap)
            || (is_gap_estimated && horizontal_gap.abs() > MIN_ESTIMATED_WORD_GAP);
        if vertical_shift.abs() > MIN_LINE_SHIFT {
            self.output.truncate(self.output.trim_end_matches(' ').len());
            self.output.push('\n');
        } else if horizontal_gap > MIN_COLUMN_GAP {
            let space_count = (2.0 * horizontal_gap).round() as usize;
            self.output.push_str(&" ".repeat(space_count.min(MAX_GAP_SPACES)));
        } else if vertical_shift > MIN_SUPERSCRIPT_SHIFT && font_height < MAX_SUPERSCRIPT_SCALE * previous.font_height {
            self.output.push('^');
        } else if is_word_break && !self.output.ends_with(' ') && !next_text.starts_with(' ') {
            self.output.push(' ');
        }
    }

    /// The width of a string in text space, before horizontal scaling.
    fn measure_string(&self, font: &Font<'_>, codes: &[u8]) -> f32 {
        let GraphicsState { font_size, character_spacing, word_spacing, .. } = self.state;
        let advances = font.measure_glyphs(codes).map(|(width, is_space)| {
            let extra_spacing = if is_space { word_spacing } else { 0.0 };
            width * font_size + character_spacing + extra_spacing
        });
        advances.sum()
    }

    fn advance_text_position(&mut self, distance: f32) {
        self.text_matrix = self.text_matrix.translate_by(distance * self.state.horizontal_scale, 0.0);
    }

    /// From text space at the current position to page space.
    fn get_rendering_matrix(&self) -> Matrix {
        self.text_matrix.translate_by(0.0, self.state.text_rise).multiply_by(self.state.transform)
    }
}

fn collect_numbers(operands: &[Object]) -> Vec<f32> {
    operands.iter().filter_map(|operand| operand.as_float().ok()).take(MAX_NUMERIC_OPERANDS).collect()
}
