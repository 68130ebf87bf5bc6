//! Tools and agents as the attributes describe them, their registry, and dependency injection.

mod agent;
mod call;
mod card;
mod function;
mod id;
mod injection;
mod location;
mod manifest;
mod prompt;
mod registry;
mod selection;
mod tool;
mod tool_error;
#[cfg(feature = "typescript")]
mod typescript;
mod validate;

#[cfg(feature = "typescript")]
pub use self::typescript::typescript;
pub use self::{
    agent::{Agent, AgentOptions, AgentRef, AgentSpec, ModelOptions, MutationPolicy, Outputs},
    call::Call,
    card::CardSpec,
    function::Function,
    injection::{Dependency, Injector, TransactionSlot},
    location::SourceLocation,
    manifest::manifest,
    prompt::Prompt,
    tool::{Tool, ToolRef, ToolSpec},
    tool_error::{ToolError, ToolResult},
};
pub(crate) use self::{
    agent::{AgentDef, OutputDef},
    id::to_wire_name,
    injection::{DependencyKind, DependencySource},
    registry::Registry,
    selection::AgentSelection,
    tool::ToolDef,
    tool_error::ToolErrorKind,
    validate::{AvailableDependencies, validate_dependencies},
};
