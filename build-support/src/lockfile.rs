//! Finds the packages that depend on the runtime in `Cargo.lock`, whatever their source.

use std::{collections::HashSet, path::Path};

use serde::Deserialize;

use crate::{Result, read_toml};

pub(crate) const RUNTIME_PACKAGE: &str = "ai-runtime";

#[derive(Deserialize)]
struct Lockfile {
    #[serde(rename = "package")]
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    /// Each entry is a name, followed by a version if the name alone is ambiguous.
    #[serde(default)]
    dependencies: Vec<String>,
}

impl Package {
    fn depends_on(&self, name: &str) -> bool {
        self.dependencies.iter().any(|entry| entry.split(' ').next() == Some(name))
    }
}

/// Returns the packages that depend on the runtime, directly or transitively, or `None` if there is no lock file.
pub(crate) fn find_runtime_dependents(workspace_root: &Path) -> Result<Option<HashSet<String>>> {
    let path = workspace_root.join("Cargo.lock");
    if !path.exists() {
        return Ok(None);
    }
    let packages = read_toml::<Lockfile>(&path)?.packages;
    let mut dependents = HashSet::new();
    let mut unvisited = vec![RUNTIME_PACKAGE];
    while let Some(name) = unvisited.pop() {
        for package in packages.iter().filter(|package| package.depends_on(name)) {
            if dependents.insert(package.name.clone()) {
                unvisited.push(&package.name);
            }
        }
    }
    Ok(Some(dependents))
}
