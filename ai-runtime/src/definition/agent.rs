//! Agents: the data that `#[ai_agent]` generates, and the definition that is built from it.

use std::{any::TypeId, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Function, Prompt, SourceLocation, ToolDef, ToolRef, id::parse_module};
use crate::{
    schema::{Codec, InputSchema},
    types::Json,
};

/// Implemented by the marker type that `#[ai_agent]` declares with the name of its function.
#[diagnostic::on_unimplemented(message = "`{Self}` is not an agent", label = "name a function marked `#[ai_agent]`")]
pub trait Agent: 'static {
    /// The agent's id: `module.function`.
    const ID: &'static str;

    #[doc(hidden)]
    fn build_spec() -> AgentSpec;
}

/// An agent whose `output` is `T`. `#[ai_agent]` implements it.
#[diagnostic::on_unimplemented(
    message = "the agent `{Self}` does not have the output type `{T}`",
    label = "set `output = …` in its `#[ai_agent]`, and expect that type here"
)]
pub trait Outputs<T> {}

// These doc comments are part of the OpenAPI document.
/// What an agent may do with mutations, from the tightest to the loosest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[doc(hidden)]
pub enum MutationPolicy {
    /// It runs none.
    ReadOnly,
    /// Each waits for the user.
    ConfirmRequired,
    /// Those that are not destructive run unasked.
    AutoApprove,
}

/// An agent's model parameters. A parameter that is `None` is omitted from the request.
#[derive(Debug, Clone, Copy, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[doc(hidden)]
pub struct ModelOptions {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_output_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<&'static str>,
}

/// The options of `#[ai_agent]` that are plain data. They are serialised into the manifest.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
#[doc(hidden)]
pub struct AgentOptions {
    pub label: &'static str,
    pub description: &'static str,
    pub requires: &'static [&'static str],
    pub mutation_policy: MutationPolicy,
    pub suggestions: &'static [&'static str],
    pub accepts: &'static [&'static str],
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_steps: Option<u32>,
    pub detached: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub code_mode: bool,
    #[serde(skip)]
    pub opt_in: bool,
    #[serde(flatten)]
    pub model: ModelOptions,
}

/// The data that `#[ai_agent]` generates.
#[doc(hidden)]
pub struct AgentSpec {
    pub options: AgentOptions,
    pub tools: Vec<ToolRef>,
    pub page: Option<Codec>,
    pub output: Option<Codec>,
    pub prompt: Function<Prompt>,
    pub location: SourceLocation,
}

/// A reference to an agent, which the linker collects.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct AgentRef {
    pub(super) id: &'static str,
    pub(super) marker_type: TypeId,
    pub(super) build_spec: fn() -> AgentSpec,
}

inventory::collect!(AgentRef);

impl AgentRef {
    pub const fn new<A: Agent>() -> Self {
        Self { id: A::ID, marker_type: TypeId::of::<A>(), build_spec: A::build_spec }
    }
}

/// The definition of an agent.
pub(crate) struct AgentDef {
    pub(crate) id: String,
    pub(crate) options: AgentOptions,
    /// In the order that the agent lists them.
    pub(crate) tools: Vec<Arc<ToolDef>>,
    /// The schema of its page context.
    pub(crate) page: Option<InputSchema>,
    pub(crate) output: Option<OutputDef>,
    pub(crate) prompt: Function<Prompt>,
    pub(crate) location: SourceLocation,
}

impl AgentDef {
    /// `tools` are the definitions of `spec.tools`.
    pub(super) fn new(id: &str, spec: AgentSpec, tools: Vec<Arc<ToolDef>>) -> Self {
        Self {
            id: id.to_owned(),
            options: spec.options,
            tools,
            page: spec.page.map(InputSchema::from_codec),
            output: spec.output.map(OutputDef::new),
            prompt: spec.prompt,
            location: spec.location,
        }
    }

    pub(crate) fn module(&self) -> &str {
        parse_module(&self.id)
    }

    pub(crate) fn find_tool(&self, id: &str) -> Option<&Arc<ToolDef>> {
        self.tools.iter().find(|tool| tool.id == id)
    }
}

/// The type of an agent's structured output.
pub(crate) struct OutputDef {
    /// Validates the model's answer.
    pub(crate) input: InputSchema,
    /// The portable schema, which is sent to the provider.
    pub(crate) schema: Json,
}

impl OutputDef {
    fn new(codec: Codec) -> Self {
        let input = InputSchema::from_codec(codec);
        let schema = Json::serialize_infallible(&input.to_portable_schema());
        Self { input, schema }
    }
}
