//! ODS, streamed from the XML, because one cell can declare a billion repetitions that a library would allocate.

use std::{io::Read, mem, ops::ControlFlow};

use quick_xml::events::BytesStart;

use super::{
    format::{format_duration, format_iso_datetime, format_number},
    writer::{CellPosition, WorkbookWriter},
};
use crate::{
    MAX_TEXT_BYTES,
    container::Archive,
    deadline::Deadline,
    error::{ExtractError, Result},
    text::get_prefix,
    xml::{Node, get_attribute, visit_part},
};

/// Comments, drawings and the previous values of changed cells.
const SKIPPED_ELEMENTS: [&str; 4] = ["annotation", "frame", "shapes", "tracked-changes"];
const MAX_MEDIA_TYPE_BYTES: u64 = 100;
const MAX_CONSECUTIVE_SPACES: u64 = 100;

/// Returns `None` if `archive` is not an OpenDocument spreadsheet.
pub(crate) fn extract_text(archive: &mut Archive<'_>, deadline: Deadline) -> Result<Option<String>> {
    if !is_spreadsheet(archive) {
        return Ok(None);
    }
    if is_encrypted(archive, deadline) {
        return Err(ExtractError::Encrypted);
    }
    let mut parser = ContentParser::default();
    visit_part(archive, "content.xml", &SKIPPED_ELEMENTS, deadline, |node| {
        parser.handle_node(node)?;
        Ok(ControlFlow::Continue(()))
    })?;
    parser.writer.into_text().map(Some)
}

fn is_spreadsheet(archive: &mut Archive<'_>) -> bool {
    let Ok(part) = archive.by_name("mimetype") else { return false };
    let mut media_type = String::new();
    part.take(MAX_MEDIA_TYPE_BYTES).read_to_string(&mut media_type).ok();
    media_type.contains("opendocument.spreadsheet")
}

/// A missing or malformed manifest counts as not encrypted.
fn is_encrypted(archive: &mut Archive<'_>, deadline: Deadline) -> bool {
    let mut has_encryption_data = false;
    let visit_result = visit_part(archive, "META-INF/manifest.xml", &[], deadline, |node| {
        has_encryption_data |= matches!(node, Node::Start("encryption-data", _));
        Ok(ControlFlow::Continue(()))
    });
    visit_result.is_ok() && has_encryption_data
}

#[derive(Default)]
struct ContentParser {
    writer: WorkbookWriter,
    /// The number of non-empty rows that have been written.
    row_count: u64,
    row: OpenRow,
    cell: OpenCell,
    is_in_paragraph: bool,
}

#[derive(Default)]
struct OpenRow {
    repeat_count: u64,
    /// The non-empty cells, up to the text limit.
    cell_runs: Vec<CellRun>,
    text_bytes: usize,
    next_column: u64,
}

/// Adjacent cells with the same value.
struct CellRun {
    first_column: u64,
    repeat_count: u64,
    value: String,
}

#[derive(Default)]
struct OpenCell {
    repeat_count: u64,
    typed_value: Option<String>,
    formula: Option<String>,
    text: String,
}

impl ContentParser {
    fn handle_node(&mut self, node: Node<'_>) -> Result<()> {
        match node {
            Node::Start("table", element) => {
                self.writer.begin_sheet(&get_attribute(element, "name").unwrap_or_default(), false)?;
            }
            Node::Start("table-row", element) => {
                self.row.repeat_count = get_count(element, "number-rows-repeated");
                self.row.next_column = 0;
                self.row.text_bytes = 0;
            }
            Node::Start("table-cell" | "covered-table-cell", element) => {
                self.cell.repeat_count = get_count(element, "number-columns-repeated");
                self.cell.typed_value = format_typed_value(element);
                self.cell.formula = get_attribute(element, "formula");
            }
            Node::Start("p" | "h", _) => {
                self.is_in_paragraph = true;
                if !self.cell.text.is_empty() {
                    self.append_text("\n");
                }
            }
            Node::Start("s", element) => {
                let space_count = get_count(element, "c").min(MAX_CONSECUTIVE_SPACES);
                self.append_text(&" ".repeat(space_count as usize));
            }
            Node::Start("tab", _) => self.append_text("\t"),
            Node::Start("line-break", _) => self.append_text("\n"),
            Node::Text(text) => self.append_text(text),
            Node::End("p" | "h") => self.is_in_paragraph = false,
            Node::End("table-cell" | "covered-table-cell") => self.finish_cell(),
            Node::End("table-row") => self.finish_row(),
            _ => {}
        }
        Ok(())
    }

    fn append_text(&mut self, text: &str) {
        if self.is_in_paragraph && self.cell.text.len() <= MAX_TEXT_BYTES {
            self.cell.text.push_str(get_prefix(text, MAX_TEXT_BYTES));
        }
    }

    fn finish_cell(&mut self) {
        let text = mem::take(&mut self.cell.text);
        let formula = self.cell.formula.take();
        let value = match self.cell.typed_value.take() {
            Some(typed_value) => typed_value,
            None if !text.trim().is_empty() => text,
            None => formula.map_or_default(|formula| formula.replace("of:", "")),
        };
        if !value.trim().is_empty() && self.row.text_bytes <= MAX_TEXT_BYTES {
            self.row.text_bytes += value.len() + 1;
            let repeat_count = self.cell.repeat_count.max(1);
            self.row.cell_runs.push(CellRun { first_column: self.row.next_column, repeat_count, value });
        }
        self.row.next_column = self.row.next_column.saturating_add(self.cell.repeat_count);
    }

    /// Every iteration adds text to the sheet, so the text limit bounds the repetitions.
    fn finish_row(&mut self) {
        let cell_runs = mem::take(&mut self.row.cell_runs);
        if cell_runs.is_empty() {
            return;
        }
        for _ in 0..self.row.repeat_count {
            if self.write_row(&cell_runs).is_break() {
                break;
            }
        }
    }

    fn write_row(&mut self, cell_runs: &[CellRun]) -> ControlFlow<()> {
        self.row_count += 1;
        for run in cell_runs {
            for column_offset in 0..run.repeat_count {
                let position =
                    CellPosition { row: self.row_count, column: run.first_column.saturating_add(column_offset) };
                self.writer.write_cell(position, &run.value)?;
            }
        }
        ControlFlow::Continue(())
    }
}

/// A missing or malformed count is 1.
fn get_count(element: &BytesStart<'_>, attribute_name: &str) -> u64 {
    get_attribute(element, attribute_name).and_then(|count| count.parse().ok()).unwrap_or(1)
}

/// Formats a number, date, time or boolean from the cell's attributes, because its text is in the author's locale.
fn format_typed_value(cell: &BytesStart<'_>) -> Option<String> {
    match get_attribute(cell, "value-type")?.as_str() {
        "float" | "percentage" | "currency" => get_attribute(cell, "value")?.parse().ok().map(format_number),
        "date" => get_attribute(cell, "date-value").as_deref().map(format_iso_datetime),
        "time" => {
            let duration: jiff::SignedDuration = get_attribute(cell, "time-value")?.parse().ok()?;
            Some(format_duration(duration.as_millis().try_into().ok()?))
        }
        "boolean" => get_attribute(cell, "boolean-value").map(|value| value.to_ascii_uppercase()),
        _ => None,
    }
}
