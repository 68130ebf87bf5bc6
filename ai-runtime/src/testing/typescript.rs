use std::{env, fs, path::Path};

use super::diff::{DiffInput, format_unified_diff};

/// Fails, with a diff, unless the file at `path` contains [`typescript()`](crate::typescript). With `AI_UPDATE=1` it
/// writes the file instead.
///
/// ```no_run
/// ai_runtime::testing::assert_typescript("web/assistant.ts");
/// ```
///
/// # Panics
/// If the file is stale or missing, or cannot be written.
#[track_caller]
pub fn assert_typescript(path: impl AsRef<Path>) {
    let path = path.as_ref();
    let file_name = path.display().to_string();
    let expected = crate::typescript();
    if env::var_os("AI_UPDATE").is_some_and(|value| value == "1") {
        let result = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, &expected));
        result.unwrap_or_else(|error| panic!("{file_name} cannot be written: {error}"));
    }
    let hint = "Run this test with AI_UPDATE=1 to write it";
    let contents =
        fs::read_to_string(path).unwrap_or_else(|error| panic!("{file_name} cannot be read: {error}. {hint}."));
    // Git and editors on Windows add a byte order mark and CRLF line endings.
    let actual = contents.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    if actual != expected {
        let diff = format_unified_diff(
            DiffInput { label: &file_name, text: &actual },
            DiffInput { label: "the definitions", text: &expected },
        );
        panic!("{file_name} is stale. {hint}.\n{diff}");
    }
}
