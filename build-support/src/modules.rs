//! Generates a `use` declaration for each module crate.

use std::path::Path;

use crate::{
    Result,
    lockfile::{self, RUNTIME_PACKAGE},
    manifest::{Dependencies, Dependency, Manifest, find_workspace_root},
};

pub(crate) fn generate_source(manifest_directory: &Path, target_triple: &str) -> Result<String> {
    let workspace_root = find_workspace_root(manifest_directory)?;
    let manifest = Manifest::from_directory(manifest_directory)?;
    let workspace_dependencies = Manifest::from_directory(&workspace_root)?.workspace;
    let runtime_dependents = lockfile::find_runtime_dependents(&workspace_root)?;
    if runtime_dependents.is_none() {
        println!("cargo::warning=there is no Cargo.lock, so module crates from a registry cannot be found");
    }

    let mut source = String::new();
    for (target_attribute, dependencies) in list_dependency_tables(&manifest, target_triple) {
        for (key, declaration) in dependencies.iter() {
            let inherited = workspace_dependencies.iter().find(|(name, _)| declaration.workspace && *name == key);
            let base_directory = if inherited.is_some() { &workspace_root } else { manifest_directory };
            let dependency = inherited.as_ref().map_or(&declaration, |(_, dependency)| dependency);
            let package = dependency.package.as_deref().unwrap_or(key);
            let is_module = match &runtime_dependents {
                Some(dependents) => dependents.contains(package),
                None => package != RUNTIME_PACKAGE && (dependency.path.is_some() || dependency.git.is_some()),
            };
            if is_module && let Some(crate_name) = resolve_crate_name(key, dependency, base_directory)? {
                source += &target_attribute;
                if declaration.optional {
                    source += &build_feature_attribute(&manifest, key);
                }
                source += &format!("#[allow(unused_imports)] use ::r#{crate_name} as _;\n");
            }
        }
    }
    Ok(source)
}

/// Returns each dependency table that can apply to `target_triple`, with the `#[cfg]` attribute that it needs, if any.
fn list_dependency_tables<'a>(manifest: &'a Manifest, target_triple: &str) -> Vec<(String, &'a Dependencies)> {
    let mut tables = vec![(String::new(), &manifest.unconditional)];
    for (target, dependencies) in &manifest.target {
        let target = target.trim();
        if target.starts_with("cfg(") {
            tables.push((format!("#[{target}] "), dependencies));
        } else if target == target_triple {
            tables.push((String::new(), dependencies));
        }
    }
    tables
}

fn build_feature_attribute(manifest: &Manifest, key: &str) -> String {
    let predicates: Vec<_> =
        manifest.find_enabling_features(key).iter().map(|feature| format!("feature = {feature:?}")).collect();
    format!("#[cfg(any({}))] ", predicates.join(", "))
}

/// Returns the name by which the host's code refers to `dependency`, or `None` if it has no library target.
fn resolve_crate_name(key: &str, dependency: &Dependency, base_directory: &Path) -> Result<Option<String>> {
    let mut name = key.to_owned();
    if let Some(path) = &dependency.path {
        let directory = base_directory.join(path);
        let library = Manifest::from_directory(&directory)?.lib;
        if library.is_none() && !directory.join("src/lib.rs").exists() {
            return Ok(None);
        }
        // A renamed dependency is known by its key, whatever its `lib.name`.
        if dependency.package.is_none()
            && let Some(library_name) = library.and_then(|library| library.name)
        {
            name = library_name;
        }
    }
    Ok(Some(name.replace('-', "_")))
}
