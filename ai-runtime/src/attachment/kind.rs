//! A file's name and media type. The type that a browser declares is too often wrong, so it is ignored.

pub(super) const PDF_MEDIA_TYPE: &str = "application/pdf";
const PNG_MEDIA_TYPE: &str = "image/png";
const JPEG_MEDIA_TYPE: &str = "image/jpeg";
const GIF_MEDIA_TYPE: &str = "image/gif";
const WEBP_MEDIA_TYPE: &str = "image/webp";
const IMAGE_MEDIA_TYPES: [&str; 4] = [PNG_MEDIA_TYPE, JPEG_MEDIA_TYPE, GIF_MEDIA_TYPE, WEBP_MEDIA_TYPE];

const PDF_SIGNATURE: &[u8] = b"%PDF-";
/// How many of a file's first bytes [`detect_media_type`] needs.
pub(super) const HEADER_BYTES: usize = 1024;

const MAX_FILE_NAME_BYTES: usize = 255;
/// A truncated name keeps this much of its start, and of its end, which has the extension.
const TRUNCATED_PREFIX_BYTES: usize = MAX_FILE_NAME_BYTES - 20;
const TRUNCATED_SUFFIX_BYTES: usize = 16;

/// The kinds that an agent's `accepts` names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FileKind {
    /// With its media type.
    Image(&'static str),
    Pdf,
    Other,
}

impl FileKind {
    pub(super) fn from_media_type(media_type: &str) -> Self {
        match IMAGE_MEDIA_TYPES.into_iter().find(|image_type| *image_type == media_type) {
            Some(image_type) => Self::Image(image_type),
            None if media_type == PDF_MEDIA_TYPE => Self::Pdf,
            None => Self::Other,
        }
    }

    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::Image(_) => "image",
            Self::Pdf => "pdf",
            Self::Other => "file",
        }
    }

    pub(super) fn is_image(self) -> bool {
        matches!(self, Self::Image(_))
    }
}

/// Detects the type from the signature in `header`, or else from the extension. No result is a type that a browser executes.
pub(super) fn detect_media_type(file_name: &str, header: &[u8]) -> &'static str {
    if let Some(media_type) = match_signature(header) {
        return media_type;
    }
    let extension = file_name.rsplit_once('.').map_or_default(|(_, suffix)| suffix.to_ascii_lowercase());
    match extension.as_str() {
        // Some servers send a blank line or a BOM before the signature.
        "pdf" if memchr::memmem::find(header, PDF_SIGNATURE).is_some() => PDF_MEDIA_TYPE,
        "txt" => "text/plain",
        "csv" => "text/csv",
        "tsv" => "text/tab-separated-values",
        "md" | "markdown" => "text/markdown",
        "json" => "application/json",
        "xls" => "application/vnd.ms-excel",
        "xlsx" => "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        "ods" => "application/vnd.oasis.opendocument.spreadsheet",
        "docx" => "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
        _ => "application/octet-stream",
    }
}

fn match_signature(header: &[u8]) -> Option<&'static str> {
    match header {
        [0x89, b'P', b'N', b'G', ..] => Some(PNG_MEDIA_TYPE),
        [0xFF, 0xD8, 0xFF, ..] => Some(JPEG_MEDIA_TYPE),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some(GIF_MEDIA_TYPE),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some(WEBP_MEDIA_TYPE),
        _ => header.starts_with(PDF_SIGNATURE).then_some(PDF_MEDIA_TYPE),
    }
}

/// Removes directories and unsafe characters, and truncates. The result is only displayed, and never used as a path.
pub(super) fn sanitize_file_name(raw_name: &str) -> String {
    let base_name = raw_name.rsplit(['/', '\\']).next().unwrap_or_default().replace(is_unsafe_character, "");
    let name = base_name.trim();
    if name.trim_matches('.').is_empty() {
        return "file".to_owned();
    }
    if name.len() <= MAX_FILE_NAME_BYTES {
        return name.to_owned();
    }
    let prefix = &name[..name.floor_char_boundary(TRUNCATED_PREFIX_BYTES)];
    let suffix = &name[name.ceil_char_boundary(name.len() - TRUNCATED_SUFFIX_BYTES)..];
    format!("{prefix}…{suffix}")
}

/// Control characters, line separators and bidirectional formatting characters.
fn is_unsafe_character(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{200e}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
