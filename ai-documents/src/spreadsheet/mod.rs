//! A workbook as one block of CSV for each sheet.

mod format;
pub(crate) mod ods;
mod writer;
pub(crate) mod xls;
pub(crate) mod xlsx;
