//! Writes cells as CSV, and divides the text limit between the sheets.

use std::{iter, ops::ControlFlow};

use crate::{
    MAX_TEXT_BYTES,
    error::{ExtractError, Result},
    text::{get_prefix, truncate_with_marker},
};

/// With this many, each sheet's share of the text limit still fits its name and a few rows.
const MAX_SHEET_COUNT: usize = 250;
const MAX_SHEET_NAME_BYTES: usize = 120;
const SHEET_SEPARATOR: &str = "\n\n";
const TRUNCATION_MARKER: &str = "[This sheet is cut here.]";

#[derive(Clone, Copy)]
pub(super) struct CellPosition {
    pub(super) row: u64,
    pub(super) column: u64,
}

#[derive(Default)]
pub(super) struct WorkbookWriter {
    sheets: Vec<String>,
    has_cells: bool,
    /// The last cell that was written to the current sheet.
    previous_position: Option<CellPosition>,
}

impl WorkbookWriter {
    pub(super) fn begin_sheet(&mut self, name: &str, is_hidden: bool) -> Result<()> {
        if self.sheets.len() == MAX_SHEET_COUNT {
            return Err(ExtractError::TooComplex);
        }
        let name = truncate_sheet_name(name);
        let suffix = if is_hidden { " (hidden)" } else { "" };
        self.sheets.push(format!("## Sheet: {name}{suffix}\n"));
        self.previous_position = None;
        Ok(())
    }

    /// Cells must arrive in row-major order. Empty rows are omitted. Breaks when the current sheet is full.
    pub(super) fn write_cell(&mut self, position: CellPosition, value: &str) -> ControlFlow<()> {
        let Some(sheet) = self.sheets.last_mut().filter(|sheet| sheet.len() <= MAX_TEXT_BYTES) else {
            return ControlFlow::Break(());
        };
        if value.trim().is_empty() {
            return ControlFlow::Continue(());
        }
        let comma_count = match self.previous_position {
            Some(previous) if previous.row == position.row => position.column.saturating_sub(previous.column).max(1),
            Some(_) => {
                sheet.push('\n');
                position.column
            }
            None => position.column,
        };
        sheet.extend(iter::repeat_n(',', comma_count.min(MAX_TEXT_BYTES as u64) as usize));
        let value = get_prefix(value, MAX_TEXT_BYTES);
        if value.contains([',', '"', '\n', '\r']) {
            sheet.extend(["\"", &value.replace('"', "\"\""), "\""]);
        } else {
            sheet.push_str(value);
        }
        self.previous_position = Some(position);
        self.has_cells = true;
        ControlFlow::Continue(())
    }

    /// Each sheet gets an equal share of the text limit. What a short sheet does not use goes to the longer ones.
    pub(super) fn into_text(mut self) -> Result<String> {
        if !self.has_cells {
            return Err(ExtractError::Empty);
        }
        let sheet_count = self.sheets.len();
        let mut remaining_bytes = MAX_TEXT_BYTES - SHEET_SEPARATOR.len() * sheet_count;
        let mut sheets_by_length: Vec<_> = self.sheets.iter_mut().collect();
        sheets_by_length.sort_by_key(|sheet| sheet.len());
        for (index, sheet) in sheets_by_length.into_iter().enumerate() {
            truncate_with_marker(sheet, remaining_bytes / (sheet_count - index), TRUNCATION_MARKER);
            remaining_bytes = remaining_bytes.saturating_sub(sheet.len());
        }
        let trimmed_sheets: Vec<_> = self.sheets.iter().map(|sheet| sheet.trim_end()).collect();
        Ok(trimmed_sheets.join(SHEET_SEPARATOR))
    }
}

fn truncate_sheet_name(name: &str) -> String {
    if name.len() <= MAX_SHEET_NAME_BYTES {
        return name.to_owned();
    }
    format!("{}…", get_prefix(name, MAX_SHEET_NAME_BYTES - '…'.len_utf8()))
}
