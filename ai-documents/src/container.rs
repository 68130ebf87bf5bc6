//! The containers of office files: ZIP archives of XML parts, and the older compound files.

use std::io::{self, Cursor, Read};

use zip::{ZipArchive, result::ZipError};

use crate::{
    builtin::COMPOUND_FILE_SIGNATURE,
    deadline::Deadline,
    error::{ExtractError, Result},
};

const MIB: u64 = 1024 * 1024;
/// Office files decompress to about ten times their size.
const MAX_COMPRESSION_RATIO: u64 = 100;
/// Allowed at any ratio, because a small file can have a higher one.
const MIN_DECOMPRESSION_LIMIT_BYTES: u64 = 32 * MIB;
const MAX_DECOMPRESSION_LIMIT_BYTES: u64 = 256 * MIB;
/// For a part that is loaded into memory as a whole, such as a workbook's shared strings.
const MAX_BUFFERED_PART_BYTES: u64 = 48 * MIB;
const MAX_ENTRY_COUNT: usize = 10_000;

pub(crate) type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

/// Returns `None` if the container has no document in a supported format.
pub(crate) fn extract_text(bytes: &[u8], deadline: Deadline) -> Result<Option<String>> {
    if bytes.starts_with(COMPOUND_FILE_SIGNATURE) { extract_compound_file(bytes) } else { extract_zip(bytes, deadline) }
}

fn extract_compound_file(bytes: &[u8]) -> Result<Option<String>> {
    #[cfg_attr(not(feature = "spreadsheets"), allow(unused_mut))]
    let mut compound_file = cfb::CompoundFile::open(Cursor::new(bytes)).map_err(ExtractError::from_parse_error)?;
    if compound_file.exists("EncryptedPackage") {
        return Err(ExtractError::Encrypted);
    }
    #[cfg(feature = "spreadsheets")]
    if let Some(stream_name) = ["Workbook", "Book"].into_iter().find(|name| compound_file.exists(name)) {
        let stream = compound_file.open_stream(stream_name).map_err(ExtractError::from_parse_error)?;
        let mut workbook_stream = Vec::new();
        stream.take(bytes.len() as u64).read_to_end(&mut workbook_stream).map_err(ExtractError::from_parse_error)?;
        return crate::spreadsheet::xls::extract_text(bytes, &workbook_stream).map(Some);
    }
    Ok(None)
}

fn extract_zip(bytes: &[u8], deadline: Deadline) -> Result<Option<String>> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(ExtractError::from_parse_error)?;
    check_decompressed_size(&mut archive, bytes.len() as u64, deadline)?;
    #[cfg(feature = "docx")]
    if let Some(text) = crate::docx::extract_text(&mut archive, deadline)? {
        return Ok(Some(text));
    }
    #[cfg(feature = "spreadsheets")]
    if archive.index_for_name("xl/workbook.xml").is_some() {
        return crate::spreadsheet::xlsx::extract_text(bytes, deadline).map(Some);
    } else if let Some(text) = crate::spreadsheet::ods::extract_text(&mut archive, deadline)? {
        return Ok(Some(text));
    }
    Ok(None)
}

/// Checks the declared sizes against the limits, and decompresses each entry to verify its declared size.
fn check_decompressed_size(archive: &mut Archive<'_>, archive_bytes: u64, deadline: Deadline) -> Result<()> {
    let max_bytes =
        (archive_bytes * MAX_COMPRESSION_RATIO).clamp(MIN_DECOMPRESSION_LIMIT_BYTES, MAX_DECOMPRESSION_LIMIT_BYTES);
    let is_too_large = archive.decompressed_size().is_some_and(|declared_bytes| declared_bytes > max_bytes.into());
    if is_too_large || archive.len() > MAX_ENTRY_COUNT {
        return Err(ExtractError::TooComplex);
    }
    let mut remaining_bytes = max_bytes;
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(|error| match error {
            ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => ExtractError::Encrypted,
            error => ExtractError::from_parse_error(error),
        })?;
        let declared_bytes = entry.size();
        let is_buffered = entry.name_raw().strip_prefix(b"xl/").is_some_and(|name| !name.contains(&b'/'));
        if is_buffered && declared_bytes > MAX_BUFFERED_PART_BYTES {
            return Err(ExtractError::TooComplex);
        }
        remaining_bytes = remaining_bytes.checked_sub(declared_bytes).ok_or(ExtractError::TooComplex)?;
        let actual_bytes =
            io::copy(&mut entry.take(declared_bytes + 1), &mut io::sink()).map_err(ExtractError::from_parse_error)?;
        if actual_bytes > declared_bytes {
            return Err(ExtractError::TooComplex);
        }
        deadline.check_expiry()?;
    }
    Ok(())
}
