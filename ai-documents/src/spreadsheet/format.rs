//! Locale-independent formatting of cell values.

use calamine::{Data, ExcelDateTime};

const MILLISECONDS_PER_DAY: f64 = 86_400_000.0;

pub(super) fn format_value(value: &Data) -> String {
    match value {
        Data::Float(number) => format_number(*number),
        Data::Bool(true) => "TRUE".to_owned(),
        Data::Bool(false) => "FALSE".to_owned(),
        Data::DateTime(datetime) => format_excel_datetime(datetime),
        Data::DateTimeIso(datetime) => format_iso_datetime(datetime),
        other => other.to_string(),
    }
}

/// Rounds to the 15 significant digits that a spreadsheet displays, so that 0.1 + 0.2 is 0.3.
pub(super) fn format_number(number: f64) -> String {
    let rounded = if number.fract() == 0.0 { number } else { format!("{number:.14e}").parse().unwrap_or(number) };
    if rounded == 0.0 || (1e-9..1e21).contains(&rounded.abs()) { rounded.to_string() } else { format!("{rounded:e}") }
}

fn format_excel_datetime(datetime: &ExcelDateTime) -> String {
    if datetime.is_duration() || datetime.as_f64() < 1.0 {
        return format_duration((datetime.as_f64() * MILLISECONDS_PER_DAY).round() as i64);
    }
    let (year, month, day, hour, minute, second, millisecond) = datetime.to_ymd_hms_milli();
    let seconds_since_midnight = (i64::from(hour) * 60 + i64::from(minute)) * 60 + i64::from(second);
    let time_of_day = format_duration(seconds_since_midnight * 1000 + i64::from(millisecond));
    format_iso_datetime(&format!("{year:04}-{month:02}-{day:02}T{time_of_day}"))
}

/// Formats as `HH:MM:SS`, with milliseconds unless they are zero.
pub(super) fn format_duration(milliseconds: i64) -> String {
    let sign = if milliseconds < 0 { "-" } else { "" };
    let seconds = milliseconds.unsigned_abs() / 1000;
    let fraction = match milliseconds.unsigned_abs() % 1000 {
        0 => String::new(),
        remainder => format!(".{remainder:03}"),
    };
    format!("{sign}{:02}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

/// Omits a time of midnight, and separates the date from the time with a space.
pub(super) fn format_iso_datetime(datetime: &str) -> String {
    datetime.trim_end_matches("T00:00:00").replace('T', " ")
}
