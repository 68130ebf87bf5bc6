//! XLSX, streamed cell by cell. Loading a whole sheet would allocate its bounding rectangle, however sparse it is.

use std::io::Cursor;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};

use super::{
    format::format_value,
    writer::{CellPosition, WorkbookWriter},
};
use crate::{
    deadline::Deadline,
    error::{ExtractError, Result},
};

pub(crate) fn extract_text(bytes: &[u8], deadline: Deadline) -> Result<String> {
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(ExtractError::from_parse_error)?;
    let mut writer = WorkbookWriter::default();
    for sheet in workbook.sheets_metadata().to_vec() {
        writer.begin_sheet(&sheet.name, sheet.visible != SheetVisible::Visible)?;
        if sheet.typ != SheetType::WorkSheet {
            continue;
        }
        let mut cells = workbook.worksheet_cells_reader(&sheet.name).map_err(ExtractError::from_parse_error)?;
        while let Some(cell) = cells.next_cell_with_formula().map_err(ExtractError::from_parse_error)? {
            deadline.check_expiry()?;
            let text = match (cell.value, cell.formula) {
                // Libraries that generate workbooks write formulas without a cached value.
                (DataRef::Empty, Some(formula)) => format!("={formula}"),
                (value, _) => format_value(&value.into()),
            };
            let position = CellPosition { row: cell.pos.0.into(), column: cell.pos.1.into() };
            if writer.write_cell(position, &text).is_break() {
                break;
            }
        }
    }
    writer.into_text()
}
