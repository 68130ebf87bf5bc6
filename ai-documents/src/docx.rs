//! A Word document as Markdown: its body, then its notes, headers, footers and comments. Tracked changes are accepted.

use std::{mem, ops::ControlFlow};

use quick_xml::events::BytesStart;

use crate::{
    MAX_TEXT_BYTES,
    container::Archive,
    deadline::Deadline,
    error::Result,
    symbol_fonts,
    text::get_prefix,
    xml::{Node, get_attribute, visit_part},
};

/// Moved and deleted text, the fallback copy of a text box, tab stop definitions, and superseded properties.
const SKIPPED_ELEMENTS: [&str; 6] = ["moveFrom", "del", "Fallback", "tabs", "pPrChange", "rPrChange"];
/// In the order of the output.
const PART_KINDS: [&str; 6] = ["document", "footnotes", "endnotes", "header", "footer", "comments"];
const MAX_PART_TEXT_BYTES: usize = 2 * MAX_TEXT_BYTES;
const MAX_HEADING_LEVEL: usize = 6;
const MAX_COLUMN_SPAN: usize = 64;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Part {
    /// An index into [`PART_KINDS`].
    kind_index: usize,
    name: String,
}

impl Part {
    /// Accepts names such as `word/header2.xml`.
    fn from_name(name: &str) -> Option<Self> {
        let kind =
            name.strip_circumfix("word/", ".xml")?.trim_end_matches(|character: char| character.is_ascii_digit());
        let kind_index = PART_KINDS.iter().position(|known_kind| *known_kind == kind)?;
        Some(Self { kind_index, name: name.to_owned() })
    }

    fn is_body(&self) -> bool {
        self.kind_index == 0
    }
}

/// Returns `None` if `archive` is not a Word document.
pub(crate) fn extract_text(archive: &mut Archive<'_>, deadline: Deadline) -> Result<Option<String>> {
    let mut parts: Vec<_> = archive.file_names().filter_map(|name| Part::from_name(&name.ok()?)).collect();
    parts.sort();
    if !parts.first().is_some_and(Part::is_body) {
        return Ok(None);
    }
    let mut markdown = String::new();
    for part in parts {
        let mut writer = MarkdownWriter::default();
        visit_part(archive, &part.name, &SKIPPED_ELEMENTS, deadline, |node| Ok(writer.handle_node(node)))?;
        match writer.output.trim() {
            "" => {}
            text if part.is_body() => markdown.push_str(text),
            text => markdown.extend(["\n\n[", PART_KINDS[part.kind_index], "]\n", text]),
        }
        if markdown.len() > MAX_TEXT_BYTES {
            break;
        }
    }
    Ok(Some(markdown))
}

/// The markup for a run whose formatting changes its meaning.
#[derive(Default)]
struct RunMarkup {
    prefix: &'static str,
    suffix: &'static str,
}

#[derive(Default)]
struct MarkdownWriter {
    output: String,
    is_in_text_element: bool,
    run_markup: RunMarkup,
    is_checkbox_checked: bool,
    /// The number of open table cells.
    cell_depth: usize,
    /// The columns that the outermost open cell spans in addition to its own.
    extra_column_count: usize,
    /// The offset in `output` of the current paragraph, until it gets a heading or list marker.
    unmarked_paragraph_start: Option<usize>,
}

impl MarkdownWriter {
    /// Breaks when the output is full.
    fn handle_node(&mut self, node: Node<'_>) -> ControlFlow<()> {
        match node {
            Node::Start(name, element) => self.handle_start(name, element),
            Node::Text(text) => self.handle_text(text),
            Node::End(name) => self.handle_end(name),
        }
        if self.output.len() <= MAX_PART_TEXT_BYTES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    fn handle_start(&mut self, name: &str, element: &BytesStart<'_>) {
        match name {
            "t" => {
                self.is_in_text_element = true;
                self.output.push_str(self.run_markup.prefix);
            }
            "r" => self.run_markup = RunMarkup::default(),
            "vertAlign" if get_attribute(element, "val").as_deref() == Some("superscript") => {
                self.run_markup = RunMarkup { prefix: "^", suffix: "" };
            }
            "strike" | "dstrike" if is_enabled(element) => self.run_markup = RunMarkup { prefix: "~~", suffix: "~~" },
            "sym" => self.output.push(decode_symbol(element).unwrap_or(char::REPLACEMENT_CHARACTER)),
            "checkBox" => self.is_checkbox_checked = false,
            "default" | "checked" => self.is_checkbox_checked = is_enabled(element),
            "sup" => self.output.push_str("^("),
            "num" => self.output.push('('),
            "den" => self.output.push_str(")/("),
            "tab" | "ptab" => self.output.push('\t'),
            "noBreakHyphen" => self.output.push('-'),
            "br" | "cr" | "txbxContent" => self.write_line_break(),
            "p" => self.unmarked_paragraph_start = Some(self.output.len()),
            "numPr" => self.write_paragraph_marker("- "),
            "pStyle" => self.apply_paragraph_style(&get_attribute(element, "val").unwrap_or_default()),
            "tc" => {
                if self.cell_depth == 0 {
                    self.write_cell_separators(1);
                }
                self.cell_depth += 1;
            }
            "gridBefore" if self.cell_depth == 0 => self.write_cell_separators(get_column_count(element)),
            "gridSpan" if self.cell_depth == 1 => self.extra_column_count = get_column_count(element).saturating_sub(1),
            _ => {}
        }
    }

    fn handle_text(&mut self, text: &str) {
        if !self.is_in_text_element {
            return;
        }
        let text = get_prefix(text, MAX_PART_TEXT_BYTES);
        if self.cell_depth > 0 {
            self.output.push_str(&text.replace('|', r"\|"));
        } else {
            self.output.push_str(text);
        }
    }

    fn handle_end(&mut self, name: &str) {
        match name {
            "t" => {
                self.is_in_text_element = false;
                self.output.push_str(self.run_markup.suffix);
            }
            "checkBox" => self.output.push(if self.is_checkbox_checked { '☒' } else { '☐' }),
            "den" | "sup" => self.output.push(')'),
            "p" if !self.output.ends_with("\n\n") => self.write_line_break(),
            "tc" => {
                self.cell_depth -= 1;
                if self.cell_depth == 0 {
                    let extra_column_count = mem::take(&mut self.extra_column_count);
                    self.write_cell_separators(extra_column_count);
                } else {
                    self.output.push_str("; ");
                }
            }
            "tr" => self.output.push_str(if self.cell_depth == 0 { "|\n" } else { "<br> " }),
            _ => {}
        }
    }

    fn apply_paragraph_style(&mut self, style_id: &str) {
        if style_id == "Title" {
            self.write_paragraph_marker("# ");
        } else if style_id.starts_with("ListBullet") || style_id.starts_with("ListNumber") {
            self.write_paragraph_marker("- ");
        } else if let Some(level) = style_id.strip_prefix("Heading").and_then(|level| level.parse::<usize>().ok()) {
            self.write_paragraph_marker(&format!("{} ", "#".repeat(level.min(MAX_HEADING_LEVEL))));
        }
    }

    /// A paragraph gets at most one marker, and only before its text and outside tables.
    fn write_paragraph_marker(&mut self, marker: &str) {
        if self.cell_depth == 0 && self.unmarked_paragraph_start.take() == Some(self.output.len()) {
            self.output.push_str(marker);
        }
    }

    /// Inside a cell this writes a space, because a newline would end the table row.
    fn write_line_break(&mut self) {
        self.output.push(if self.cell_depth > 0 { ' ' } else { '\n' });
    }

    fn write_cell_separators(&mut self, count: usize) {
        self.output.push_str(&"| ".repeat(count));
    }
}

fn decode_symbol(element: &BytesStart<'_>) -> Option<char> {
    let code = u16::from_str_radix(&get_attribute(element, "char")?, 16).ok()?;
    let decode_code = symbol_fonts::find_decoder(&get_attribute(element, "font")?)?;
    Some(decode_code(code as u8))
}

/// A toggle property is on unless its value turns it off.
fn is_enabled(element: &BytesStart<'_>) -> bool {
    !matches!(get_attribute(element, "val").as_deref(), Some("0" | "false" | "off"))
}

fn get_column_count(element: &BytesStart<'_>) -> usize {
    get_attribute(element, "val").and_then(|count| count.parse().ok()).unwrap_or(0).min(MAX_COLUMN_SPAN)
}
