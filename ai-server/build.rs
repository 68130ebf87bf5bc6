//! Bundles the web components, unless the crate was packaged with a bundle, and lists the files for `src/ui.rs`.

use std::{
    env,
    error::Error,
    fs,
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const BUNDLER_FILES: [&str; 4] = [".npmrc", "package.json", "package-lock.json", "bundle.mjs"];

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var_os("CARGO_FEATURE_UI").is_some()
        && let Err(error) = write_script_list()
    {
        eprintln!("{error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn write_script_list() -> Result<()> {
    let ui_directory = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("ui");
    let output_directory = PathBuf::from(env::var("OUT_DIR")?);
    let bundle_directory = if ui_directory.join("src").exists() {
        build_bundle(&ui_directory, &output_directory)?
    } else {
        ui_directory.join("dist")
    };
    let mut scripts = String::new();
    for entry in fs::read_dir(bundle_directory)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "js")
            && let Some(name) = path.file_name()
        {
            let gzip_path = path.with_added_extension("gz");
            scripts += &format!(
                "Script {{ name: {name:?}, uncompressed: include_bytes!({path:?}), gzip: include_bytes!({gzip_path:?}) }},"
            );
        }
    }
    Ok(fs::write(output_directory.join("scripts.rs"), format!("&[{scripts}]"))?)
}

/// Returns the bundle's directory. The npm packages are installed in `output_directory`, because a build script must
/// not modify the source tree.
fn build_bundle(ui_directory: &Path, output_directory: &Path) -> Result<PathBuf> {
    println!("cargo::rerun-if-changed=ui/src");
    for file_name in BUNDLER_FILES {
        println!("cargo::rerun-if-changed=ui/{file_name}");
        fs::copy(ui_directory.join(file_name), output_directory.join(file_name))?;
    }
    let lockfile = fs::read(ui_directory.join("package-lock.json"))?;
    let installed_lockfile_path = output_directory.join("node_modules/installed-lock");
    if fs::read(&installed_lockfile_path).ok().as_ref() != Some(&lockfile) {
        let mut npm = Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" });
        npm.args(["ci", "--omit=dev", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund"]);
        run_command(npm.current_dir(output_directory))?;
        fs::write(installed_lockfile_path, lockfile)?;
    }
    run_command(Command::new("node").arg("bundle.mjs").arg(ui_directory.join("src")).current_dir(output_directory))?;
    Ok(output_directory.join("dist"))
}

fn run_command(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(|error| {
        format!("From a checkout, ai-server's feature `ui` needs Node.js 26 or newer, with npm. `{program}` cannot be run: {error}")
    })?;
    if !output.status.success() {
        return Err(format!("`{program}` failed:\n{}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(())
}
