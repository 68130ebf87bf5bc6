//! The parts of `Cargo.toml` that determine a dependency's crate name and when it is enabled.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    process::Command,
};

use serde::Deserialize;

use crate::{Result, get_env_var, read_toml};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Manifest {
    #[serde(flatten)]
    pub(crate) unconditional: Dependencies,
    pub(crate) target: BTreeMap<String, Dependencies>,
    pub(crate) workspace: Dependencies,
    pub(crate) lib: Option<Lib>,
    features: BTreeMap<String, Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Dependencies {
    dependencies: BTreeMap<String, DependencySpec>,
}

#[derive(Deserialize)]
pub(crate) struct Lib {
    pub(crate) name: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum DependencySpec {
    Table(Dependency),
    Version(serde::de::IgnoredAny),
}

#[derive(Clone, Default, Deserialize)]
pub(crate) struct Dependency {
    pub(crate) package: Option<String>,
    pub(crate) path: Option<PathBuf>,
    pub(crate) git: Option<String>,
    #[serde(default)]
    pub(crate) optional: bool,
    #[serde(default)]
    pub(crate) workspace: bool,
}

impl Dependencies {
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, Dependency)> {
        self.dependencies.iter().map(|(key, spec)| match spec {
            DependencySpec::Table(dependency) => (key.as_str(), dependency.clone()),
            DependencySpec::Version(_) => (key.as_str(), Dependency::default()),
        })
    }
}

impl Manifest {
    pub(crate) fn from_directory(directory: &Path) -> Result<Self> {
        read_toml(&directory.join("Cargo.toml"))
    }

    /// Returns the Cargo features that enable the optional dependency `key`.
    pub(crate) fn find_enabling_features<'a>(&'a self, key: &'a str) -> Vec<&'a str> {
        let explicit_entry = format!("dep:{key}");
        let enables_dependency =
            |entry: &String| *entry == explicit_entry || entry.split_once('/').is_some_and(|(name, _)| name == key);
        let mut features: Vec<_> = self
            .features
            .iter()
            .filter(|(_, entries)| entries.iter().any(enables_dependency))
            .map(|(name, _)| name.as_str())
            .collect();
        // Unless a feature lists `dep:key`, the dependency defines an implicit feature named `key`.
        if !self.features.values().flatten().any(|entry| *entry == explicit_entry) {
            features.push(key);
        }
        features
    }
}

/// Runs `cargo locate-project`, because workspace membership has many rules. This command resolves nothing and needs no network.
pub(crate) fn find_workspace_root(directory: &Path) -> Result<PathBuf> {
    let output = Command::new(get_env_var("CARGO")?)
        .args(["locate-project", "--workspace", "--message-format=plain", "--manifest-path"])
        .arg(directory.join("Cargo.toml"))
        .output()?;
    let manifest_path = PathBuf::from(String::from_utf8(output.stdout)?.trim());
    let root = manifest_path.parent().ok_or_else(|| String::from_utf8_lossy(&output.stderr).into_owned())?;
    Ok(root.to_owned())
}
