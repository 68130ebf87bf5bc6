//! The compiler's output for each mistake in `tests/ui`.

use std::{fs, path::Path};

/// To accept changed messages, run with `TRYBUILD=overwrite` and read the diff.
#[test]
fn each_mistake_produces_one_error() {
    trybuild::TestCases::new().compile_fail("ui/*.rs");

    let paths =
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("ui")).unwrap().map(|entry| entry.unwrap().path());
    for snapshot_path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "stderr")) {
        let output = fs::read_to_string(&snapshot_path).unwrap();
        let messages = output.lines().filter(|line| line.starts_with("error") || line.starts_with("warning"));
        assert_eq!(messages.count(), 1, "{}", snapshot_path.display());
    }
}
