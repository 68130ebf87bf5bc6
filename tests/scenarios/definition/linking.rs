//! A host whose module crates appear in `Cargo.toml` alone, built for release with LTO.

use std::{path::Path, process::Command};

fn list_linked_tools(permissions: &str) -> String {
    let tests_directory = Path::new(env!("CARGO_MANIFEST_DIR"));
    let temporary_directory = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let fixture = tests_directory.join("linking");
    // Starting from the workspace's lock file gives the fixture the same versions, with nothing more to download.
    let cached_lock_path = temporary_directory.join("linking.lock");
    let lock_file = std::fs::read(tests_directory.join("../Cargo.lock")).unwrap();
    if std::fs::read(&cached_lock_path).ok().as_ref() != Some(&lock_file) || !fixture.join("Cargo.lock").exists() {
        std::fs::write(fixture.join("Cargo.lock"), &lock_file).unwrap();
        std::fs::write(cached_lock_path, &lock_file).unwrap();
    }
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["run", "--release", "--offline", "--package", "host", "--features", permissions]).current_dir(fixture);
    let output = cargo.env("CARGO_TARGET_DIR", temporary_directory.join("linking")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

#[test]
fn a_module_crate_is_linked_by_its_manifest_entry() {
    let default_tools = "for_this_target.tool inherited.tool other_lib_name.tool";
    assert_eq!(list_linked_tools(""), format!("{default_tools} renamed.tool renamed.type"));
    let extra_tools = "for_this_target.tool implicit.tool inherited.tool optional.tool";
    assert_eq!(list_linked_tools("extras"), format!("{extra_tools} other_lib_name.tool renamed.tool renamed.type"));
}
