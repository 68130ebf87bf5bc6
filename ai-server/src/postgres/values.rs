//! Encodes a column value of any type as JSON. Postgres serializes and truncates it, so every type is supported and no
//! large value is transferred.

use serde_json::value::{RawValue, to_raw_value};

pub(super) const TRUNCATION_MARKER: &str = "…[cut]";
/// The largest integer that every JSON parser represents exactly.
const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;
/// The longest escape sequence in a JSON string: a surrogate pair.
const MAX_ESCAPE_LENGTH: usize = r"\ud83d\ude00".len();

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Encoding {
    /// The output of `to_json`.
    Json,
    /// A number up to [`MAX_SAFE_INTEGER`], and a string beyond it.
    BigInteger,
    /// A string, because a client would parse a JSON number as a float.
    Decimal,
    DecimalArray,
    /// Truncated before serialization, which dominates the cost of a large value.
    Text,
    Bytes,
    /// One line of `EXPLAIN`, which cannot be wrapped in a subquery.
    PlanLine,
}

pub(super) struct Cell {
    pub(super) json: Box<RawValue>,
    pub(super) is_truncated: bool,
}

impl Encoding {
    pub(super) fn from_type_name(type_name: &str) -> Self {
        match type_name {
            "int8" => Self::BigInteger,
            "numeric" | "unknown" => Self::Decimal,
            "int8[]" | "numeric[]" => Self::DecimalArray,
            "text" | "varchar" => Self::Text,
            "bytea" => Self::Bytes,
            _ => Self::Json,
        }
    }

    /// Converts the text that Postgres returned for one value, and truncates it to `max_bytes`.
    pub(super) fn build_cell(self, text: Option<&str>, max_bytes: usize) -> Cell {
        let Some(text) = text else { return Cell { json: RawValue::NULL.to_owned(), is_truncated: false } };
        let is_truncated = text.len() > max_bytes;
        let json = match self {
            Self::PlanLine if is_truncated => {
                to_json_string(&(text[..text.floor_char_boundary(max_bytes)].to_owned() + TRUNCATION_MARKER))
            }
            Self::PlanLine => to_json_string(text),
            _ if is_truncated => {
                let prefix = decode_truncated_json(&text[..text.floor_char_boundary(max_bytes)]);
                to_json_string(&(prefix + TRUNCATION_MARKER))
            }
            Self::BigInteger if text.parse::<i64>().is_ok_and(|number| number.unsigned_abs() > MAX_SAFE_INTEGER) => {
                to_json_string(text)
            }
            _ => RawValue::from_string(text.to_owned()).unwrap_or_else(|_| to_json_string(text)),
        };
        Cell { json, is_truncated }
    }

    /// Returns SQL that serializes `column` to JSON text. It keeps one character more than `max_length`, so that
    /// [`Self::build_cell`] can detect truncation.
    fn build_expression(self, column: &str, max_length: usize) -> String {
        let value = match self {
            Self::Decimal => format!("{column}::pg_catalog.text"),
            Self::DecimalArray => format!("{column}::pg_catalog.text[]"),
            Self::Text => format!("pg_catalog.left({column}::pg_catalog.text, {max_length})"),
            Self::Bytes => format!("pg_catalog.substr({column}, 1, {max_length})"),
            Self::Json | Self::BigInteger | Self::PlanLine => column.to_owned(),
        };
        format!("pg_catalog.left(pg_catalog.to_json({value})::pg_catalog.text, {})", max_length + 1)
    }
}

fn to_json_string(text: &str) -> Box<RawValue> {
    to_raw_value(text).unwrap_or_default()
}

/// Returns the decoded prefix of a truncated JSON string, which can end inside an escape sequence. Any other truncated
/// JSON is returned unchanged.
fn decode_truncated_json(json: &str) -> String {
    json.char_indices()
        .rev()
        .take(MAX_ESCAPE_LENGTH)
        .find_map(|(end_offset, _)| serde_json::from_str(&format!("{}\"", &json[..end_offset])).ok())
        .unwrap_or_else(|| json.to_owned())
}

/// Wraps the unmodified `sql` in a query that returns at most `max_rows` rows and serializes each value to JSON.
/// Postgres also rejects a write in a subquery.
pub(super) fn wrap_statement(sql: &str, encodings: &[Encoding], max_value_length: usize, max_rows: usize) -> String {
    let aliases: Vec<_> = (0..encodings.len()).map(|index| format!("c{index}")).collect();
    let expressions: Vec<_> = encodings
        .iter()
        .zip(&aliases)
        .map(|(encoding, alias)| encoding.build_expression(alias, max_value_length))
        .collect();
    let alias_list = if aliases.is_empty() { String::new() } else { format!("({})", aliases.join(", ")) };
    format!("SELECT {} FROM (\n{sql}\n) AS result {alias_list} LIMIT {max_rows}", expressions.join(", "))
}
