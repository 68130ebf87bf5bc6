//! The protocol-independent request for one step. It borrows the conversation's log and the tool definitions.

use std::sync::Arc;

use serde_json::Value;

use super::{DisabledOptions, History};
use crate::{
    definition::{ModelOptions, ToolDef},
    types::Json,
};

pub(crate) struct Request<'a> {
    pub(crate) model: &'a str,
    pub(crate) options: ModelOptions,
    pub(crate) instructions: &'a str,
    pub(crate) tools: &'a [Arc<ToolDef>],
    pub(crate) output: Option<OutputSchema<'a>>,
    pub(crate) history: History<'a>,
    pub(crate) disabled_options: DisabledOptions,
}

/// The schema of a structured output.
#[derive(Clone, Copy)]
pub(crate) struct OutputSchema<'a> {
    pub(crate) schema: &'a Json,
    /// Set once the model has finished calling tools. A vendor that accepts only tools or a schema then gets the schema.
    pub(crate) overrides_tools: bool,
}

impl<'a> Request<'a> {
    /// The tools to offer and the output schema to enforce. `accepts_both` is whether the vendor allows both in one
    /// request.
    pub(super) fn select_tools_and_schema(&self, accepts_both: bool) -> (&'a [Arc<ToolDef>], Option<Value>) {
        let schema = self.select_schema(accepts_both);
        let tools = if schema.is_some() && !accepts_both { &[] } else { self.tools };
        (tools, schema)
    }

    fn select_schema(&self, accepts_both: bool) -> Option<Value> {
        let output = self.output?;
        let conflicts_with_tools = !accepts_both && !output.overrides_tools && !self.tools.is_empty();
        if conflicts_with_tools || self.disabled_options.output_schema {
            return None;
        }
        let schema: Value = output.schema.parse().ok()?;
        // No vendor enforces a schema whose root is not an object.
        (schema["type"] == "object").then_some(schema)
    }
}
