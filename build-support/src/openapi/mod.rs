//! Tools from the host's own OpenAPI document.

mod codegen;
mod document;
mod response;
mod schema;
mod shape;
mod tool;

use std::{collections::HashMap, fs, path::PathBuf};

use self::{document::Document, tool::Tool};
use crate::{Result, get_env_var};

/// Generates tools from selected operations of an OpenAPI document: 3.0 or 3.1, JSON or YAML.
///
/// They call the host's routes through `HostApi`. `GET` is a read, `DELETE` a destructive mutation, and any other method a
/// mutation. `ai_runtime::include_openapi!(billing)` then declares their module.
///
/// ```no_run
/// use build_support::{OpenApi, Operation};
///
/// OpenApi::new("billing", "openapi.yaml")
///     .operation("getInvoice")
///     .operation(Operation::new("POST /invoices/{id}/void").name("void_invoice").requires("billing.void"))
///     .generate();
/// ```
#[derive(Debug, Clone)]
#[must_use = "nothing is generated until `generate` is called"]
pub struct OpenApi {
    module: String,
    file: PathBuf,
    prefix: Option<String>,
    forwarded_headers: Vec<String>,
    operations: Vec<Operation>,
}

/// One operation to generate a tool from.
#[derive(Debug, Clone)]
#[must_use]
pub struct Operation {
    key: String,
    name: Option<String>,
    requires: Vec<String>,
}

impl OpenApi {
    /// `module` is the first part of the tools' ids, and the name of their Rust module. `file` is relative to the crate.
    pub fn new(module: impl Into<String>, file: impl Into<PathBuf>) -> Self {
        Self {
            module: module.into(),
            file: file.into(),
            prefix: None,
            forwarded_headers: Vec::new(),
            operations: Vec::new(),
        }
    }

    /// Adds an operation, by its `operationId` or as `GET /path`. No other becomes a tool.
    pub fn operation(mut self, operation: impl Into<Operation>) -> Self {
        self.operations.push(operation.into());
        self
    }

    /// Where the document's paths are in the host's router. Without this, it is the path of the first of its `servers`.
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        Self { prefix: Some(prefix.into()), ..self }
    }

    /// Declares that the host forwards this header, with `Builder::forward_header`, so that an operation may require it.
    pub fn forwarded_header(mut self, name: impl Into<String>) -> Self {
        self.forwarded_headers.push(name.into());
        self
    }

    /// Writes the tools. The build fails with the name and the reason of each operation that cannot be one.
    pub fn generate(self) {
        println!("cargo::rerun-if-changed={}", self.file.display());
        if let Err(errors) = self.write_source() {
            for error in errors.to_string().lines() {
                println!("cargo::error={}: {error}", self.file.display());
            }
        }
    }

    fn write_source(&self) -> Result<()> {
        let output_path = PathBuf::from(get_env_var("OUT_DIR")?).join(format!("ai_openapi_{}.rs", self.module));
        Ok(fs::write(output_path, self.source()?)?)
    }

    /// The Rust source that [`generate`](Self::generate) writes.
    ///
    /// # Errors
    /// One error per line.
    pub fn source(&self) -> Result<String> {
        if !codegen::is_identifier(&self.module) {
            return Err(format!("the module `{}` must be an ASCII Rust identifier", self.module).into());
        }
        let document = Document::from_file(&self.file)?;
        let mut source = String::new();
        let mut errors = Vec::new();
        let mut keys_by_tool_name = HashMap::new();
        for operation in &self.operations {
            let result = Tool::new(self, &document, operation).and_then(|tool| {
                match keys_by_tool_name.insert(tool.name.clone(), &operation.key) {
                    Some(other_key) => {
                        Err(format!("`{other_key}` is called `{}` too: give one another `.name(…)`", tool.name).into())
                    }
                    None => Ok(tool),
                }
            });
            match result {
                Ok(tool) => source += &codegen::generate_tool(self, &tool),
                Err(error) => errors.push(format!("`{}` cannot be a tool: {error}", operation.key).replace('\n', " ")),
            }
        }
        if errors.is_empty() { Ok(source) } else { Err(errors.join("\n").into()) }
    }
}

impl Operation {
    /// The operation with this `operationId`, or at `METHOD /path`.
    pub fn new(key: impl Into<String>) -> Self {
        Self { key: key.into(), name: None, requires: Vec::new() }
    }

    /// The tool's name. Without this, it is the `operationId` in snake case.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Adds a permission that the caller needs.
    pub fn requires(mut self, permission: impl Into<String>) -> Self {
        self.requires.push(permission.into());
        self
    }
}

impl From<&str> for Operation {
    fn from(key: &str) -> Self {
        Self::new(key)
    }
}
