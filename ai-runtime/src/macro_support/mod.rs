//! Everything that generated code refers to, exported as `__private`. None of it is public API.
//!
//! Each trait bound is checked once, at the span of the user's own token, so that one mistake gives one compile error.

#![allow(missing_docs)]

mod dependencies;
mod inputs;
mod returns;

pub use ai_macros::bind_preview;
pub use futures_util::future::BoxFuture;
pub use inventory;
pub use serde_json::Result as JsonResult;

pub use self::{dependencies::*, inputs::*, returns::*};
use crate::definition::{Tool, ToolResult};
#[cfg(feature = "openapi")]
pub use crate::execution::operation::{HostOperation, Operation, Parameter, Style, build_operation_spec};
pub use crate::{
    definition::{
        AgentOptions, AgentRef, AgentSpec, CardSpec, Dependency, Function, Injector, ModelOptions, MutationPolicy,
        SourceLocation, ToolRef, ToolSpec, TransactionSlot,
    },
    schema::{ArgumentFields, FromFields},
};

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a read tool, and this agent is read-only",
    label = "add `mutations = confirm` to the agent, or remove this from its tools"
)]
pub trait ReadTool: Tool {}

pub fn require_read_tool<T: ReadTool>() -> ToolRef {
    ToolRef::new::<T>()
}

/// A placeholder for a value that could not be generated. It occurs only in code that also has a compile error.
pub fn create_placeholder<T>() -> T {
    unreachable!("a placeholder is generated only together with a compile error")
}

/// Runs a sync tool or preview on the blocking pool, in the current span.
pub async fn run_blocking<T: Send + 'static>(
    function: impl FnOnce() -> ToolResult<T> + Send + 'static,
) -> ToolResult<T> {
    let span = tracing::Span::current();
    tokio::task::spawn_blocking(move || span.in_scope(function)).await.map_err(|_| "panicked")?
}
