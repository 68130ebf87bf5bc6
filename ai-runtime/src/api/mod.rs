//! The host's entry points: the builder, [`Ai`], and the handles for use in process.

mod agent_handle;
mod ai;
mod build;
mod builder;
mod tool_handle;
mod wiring;

use serde::Serialize;
use serde_json::Value;

pub use self::{
    agent_handle::{AgentHandle, AnyAgent},
    ai::Ai,
    builder::Builder,
    tool_handle::ToolHandle,
};
use crate::error::{Error, Result};

/// `subject` names the argument in the error.
fn serialize_argument(subject: &str, value: impl Serialize) -> Result<Value> {
    serde_json::to_value(value).map_err(|error| Error::invalid(format!("{subject} cannot be written as JSON: {error}")))
}
