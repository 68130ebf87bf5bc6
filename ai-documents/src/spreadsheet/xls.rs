//! XLS. `calamine` loads the whole workbook, and copies a shared string or formula into each cell that uses it. So the
//! BIFF records are scanned first, to bound the size of those copies.

use std::{io::Cursor, iter};

use calamine::{Reader, SheetVisible, Xls, XlsError, XlsOptions};

use super::{
    format::format_value,
    writer::{CellPosition, WorkbookWriter},
};
use crate::error::{ExtractError, Result};

/// A cell takes 32 bytes. The count includes the empty cells of each sheet's bounding rectangle.
const MAX_CELL_COUNT: usize = 4_000_000;
const MAX_COPIED_BYTES: usize = 64 * 1024 * 1024;

const FORMULA_RECORD: u16 = 0x0006;
const CONTINUE_RECORD: u16 = 0x003C;
const STRING_TABLE_RECORD: u16 = 0x00FC;
const STRING_CELL_RECORD: u16 = 0x00FD;
const SHARED_FORMULA_RECORDS: [u16; 2] = [0x04BC, 0x0221];

const STRING_TABLE_HEADER_BYTES: usize = 8;
/// Where a string cell has its index into the string table.
const STRING_INDEX_OFFSET: usize = 6;

const WIDE_CHARACTERS_FLAG: usize = 0x01;
const PHONETIC_DATA_FLAG: usize = 0x04;
const FORMATTING_RUNS_FLAG: usize = 0x08;
const FORMATTING_RUN_BYTES: usize = 4;

/// `workbook_stream` is the stream of BIFF records inside the compound file `bytes`.
pub(crate) fn extract_text(bytes: &[u8], workbook_stream: &[u8]) -> Result<String> {
    if estimate_copied_bytes(workbook_stream) > MAX_COPIED_BYTES {
        return Err(ExtractError::TooComplex);
    }
    let mut options = XlsOptions::default();
    options.max_cells = MAX_CELL_COUNT;
    let mut workbook = Xls::new_with_options(Cursor::new(bytes), options).map_err(|error| match error {
        XlsError::Password => ExtractError::Encrypted,
        XlsError::CellLimitExceeded { .. } => ExtractError::TooComplex,
        error => ExtractError::from_parse_error(error),
    })?;
    let mut writer = WorkbookWriter::default();
    for sheet in workbook.sheets_metadata().to_vec() {
        writer.begin_sheet(&sheet.name, sheet.visible != SheetVisible::Visible)?;
        let range = workbook.worksheet_range(&sheet.name).map_err(ExtractError::from_parse_error)?;
        let (first_row, first_column) = range.start().unwrap_or_default();
        for (row_offset, column_offset, value) in range.used_cells() {
            let position = CellPosition {
                row: u64::from(first_row) + row_offset as u64,
                column: u64::from(first_column) + column_offset as u64,
            };
            if writer.write_cell(position, &format_value(value)).is_break() {
                break;
            }
        }
    }
    writer.into_text()
}

struct Record<'a> {
    record_type: u16,
    data: &'a [u8],
}

/// Ends at the first truncated record.
fn parse_records(mut stream: &[u8]) -> impl Iterator<Item = Record<'_>> {
    iter::from_fn(move || {
        let record_type = read_little_endian(&mut stream, 2)? as u16;
        let length = read_little_endian(&mut stream, 2)?;
        Some(Record { record_type, data: stream.split_off(..length)? })
    })
}

/// Removes an unsigned integer of `byte_count` bytes from the start of `input`.
fn read_little_endian(input: &mut &[u8], byte_count: usize) -> Option<usize> {
    let bytes = input.split_off(..byte_count)?;
    Some(bytes.iter().rfold(0, |value, &byte| value << 8 | usize::from(byte)))
}

fn estimate_copied_bytes(stream: &[u8]) -> usize {
    let string_lengths = list_string_lengths(stream);
    let max_formula_bytes = parse_records(stream)
        .filter(|record| SHARED_FORMULA_RECORDS.contains(&record.record_type))
        .map(|record| record.data.len())
        .max();
    let copy_sizes = parse_records(stream).filter_map(|record| match record.record_type {
        STRING_CELL_RECORD => {
            let string_index = read_little_endian(&mut record.data.get(STRING_INDEX_OFFSET..)?, 4)?;
            string_lengths.get(string_index).copied()
        }
        FORMULA_RECORD => max_formula_bytes,
        _ => None,
    });
    copy_sizes.fold(0, usize::saturating_add)
}

/// Returns the character count of each string in the shared string table.
fn list_string_lengths(stream: &[u8]) -> Vec<usize> {
    let mut records = parse_records(stream);
    let Some(table) = records.find(|record| record.record_type == STRING_TABLE_RECORD) else { return Vec::new() };
    let mut reader = StringTableReader {
        fragment: table.data.get(STRING_TABLE_HEADER_BYTES..).unwrap_or_default(),
        continuations: records.take_while(|record| record.record_type == CONTINUE_RECORD).map(|record| record.data),
    };
    iter::from_fn(|| reader.read_string_length()).collect()
}

/// A cursor in the shared string table, which is split across several records.
struct StringTableReader<'a, I> {
    /// The unread data of the current record.
    fragment: &'a [u8],
    continuations: I,
}

impl<'a, I: Iterator<Item = &'a [u8]>> StringTableReader<'a, I> {
    /// Advances past one string, and returns its character count.
    fn read_string_length(&mut self) -> Option<usize> {
        if self.fragment.is_empty() {
            self.fragment = self.continuations.next()?;
        }
        let character_count = self.read_integer(2)?;
        let flags = self.read_integer(1)?;
        let run_count = if flags & FORMATTING_RUNS_FLAG != 0 { self.read_integer(2)? } else { 0 };
        let phonetic_bytes = if flags & PHONETIC_DATA_FLAG != 0 { self.read_integer(4)? } else { 0 };
        self.skip_characters(character_count, flags)?;
        self.skip_bytes(phonetic_bytes.saturating_add(FORMATTING_RUN_BYTES * run_count))?;
        Some(character_count)
    }

    fn read_integer(&mut self, byte_count: usize) -> Option<usize> {
        read_little_endian(&mut self.fragment, byte_count)
    }

    fn skip_characters(&mut self, mut remaining_count: usize, mut flags: usize) -> Option<()> {
        loop {
            let character_bytes = if flags & WIDE_CHARACTERS_FLAG != 0 { 2 } else { 1 };
            let skipped_count = remaining_count.min(self.fragment.len() / character_bytes);
            self.fragment = &self.fragment[skipped_count * character_bytes..];
            remaining_count -= skipped_count;
            if remaining_count == 0 {
                return Some(());
            }
            // A record that continues a string's characters starts with new flags.
            self.fragment = self.continuations.next()?;
            flags = self.read_integer(1)?;
        }
    }

    fn skip_bytes(&mut self, mut remaining_bytes: usize) -> Option<()> {
        while remaining_bytes > self.fragment.len() {
            remaining_bytes -= self.fragment.len();
            self.fragment = self.continuations.next()?;
        }
        self.fragment = &self.fragment[remaining_bytes..];
        Some(())
    }
}
