//! Functions for the build script of an `ai-runtime` host.
//!
//! The linker drops a dependency that the source never names, and its tools and agents with it. With this as
//! `build.rs`, and `ai_runtime::include_modules!();` in the crate's root, a module crate is linked by its line in
//! `Cargo.toml` alone:
//!
//! ```no_run
//! # #![allow(clippy::needless_doctest_main)]
//! fn main() {
//!     build_support::link_modules();
//! }
//! ```
//!
//! With the feature `openapi`, `OpenApi` generates tools from the host's own OpenAPI document.

mod lockfile;
mod manifest;
mod modules;
#[cfg(feature = "openapi")]
mod openapi;

use std::{
    env,
    error::Error,
    fs,
    path::{Path, PathBuf},
};

#[cfg(feature = "openapi")]
pub use self::openapi::{OpenApi, Operation};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Finds the dependencies that themselves depend on `ai-runtime`, for `ai_runtime::include_modules!()` to link.
///
/// They may be renamed, optional, inherited from the workspace or target-specific. If they cannot be determined, the
/// build fails with the reason.
pub fn link_modules() {
    if let Err(error) = write_modules() {
        println!("cargo::error=the module crates cannot be linked: {}", error.to_string().replace('\n', " "));
    }
}

fn write_modules() -> Result<()> {
    let manifest_directory = PathBuf::from(get_env_var("CARGO_MANIFEST_DIR")?);
    let output_path = PathBuf::from(get_env_var("OUT_DIR")?).join("ai_modules.rs");
    fs::write(&output_path, modules::generate_source(&manifest_directory, &get_env_var("TARGET")?)?)?;
    println!("cargo::rustc-env=AI_RUNTIME_MODULES={}", output_path.display());
    Ok(())
}

fn get_env_var(name: &str) -> Result<String> {
    Ok(env::var(name).map_err(|error| format!("{name}: {error}; call this from build.rs"))?)
}

/// Reads a TOML file, and tells cargo to rerun the build script when it changes.
fn read_toml<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    println!("cargo::rerun-if-changed={}", path.display());
    let text = fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?;
    Ok(toml::from_str(&text).map_err(|error| format!("{}: {error}", path.display()))?)
}
