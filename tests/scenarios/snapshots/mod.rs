//! Snapshots of the external contract, in `tests/snapshots`. To accept a change, run with `AI_UPDATE=1` and read the
//! diff.

mod openapi;
mod public_api;

use std::{env, fs, path::Path, process::Command};

/// Asserts that `tests/snapshots/{file_name}` contains `actual`. With `AI_UPDATE=1` it writes the file instead.
fn assert_snapshot(file_name: &str, actual: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("snapshots").join(file_name);
    if env::var_os("AI_UPDATE").is_some_and(|value| value == "1") {
        fs::write(&path, actual).unwrap();
        return;
    }
    if fs::read_to_string(&path).unwrap() == actual {
        return;
    }
    let actual_path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(file_name);
    fs::write(&actual_path, actual).unwrap();
    let diff = Command::new("diff").arg("-U2").arg(&path).arg(&actual_path).output().unwrap();
    panic!(
        "snapshot `{file_name}` differs. To accept the change, run this test with AI_UPDATE=1\n{}",
        String::from_utf8_lossy(&diff.stdout)
    );
}
