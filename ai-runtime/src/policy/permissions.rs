//! The rules that depend on the caller alone.

use crate::{
    definition::{AgentDef, ToolDef},
    error::{Error, ErrorCode, Result},
    types::Caller,
};

pub(super) const CODE_MODE_PERMISSION: &str = "ai.code";
const ADMIN_PERMISSION: &str = "ai.manage";

pub(super) fn check_agent_permissions(caller: &Caller, agent: &AgentDef) -> Result<()> {
    let Some(permission) = agent.options.requires.iter().find(|permission| !caller.has(permission)) else {
        return Ok(());
    };
    let message = format!("The agent `{}` requires the permission `{permission}`", agent.id);
    Err(Error::new(ErrorCode::AgentFeaturesDenied, message))
}

pub(super) fn check_tool_permissions(caller: &Caller, tool: &ToolDef) -> Result<()> {
    let Some(permission) = tool.requires.iter().find(|permission| !caller.has(permission)) else { return Ok(()) };
    let message = format!("The tool `{}` requires the permission `{permission}`", tool.id);
    Err(Error::new(ErrorCode::ToolFeaturesDenied, message))
}

/// Checks that `caller` may read its tenant's settings, or change them if `is_write`.
pub(crate) fn check_admin(caller: &Caller, is_write: bool) -> Result<()> {
    // An unattended caller could otherwise turn on `autoApproveWrites`, or write the prompt of the user's next chat.
    if is_write && caller.is_unattended() {
        return Err(Error::new(ErrorCode::Forbidden, "Only a person can change the assistant's settings"));
    }
    caller.has(ADMIN_PERMISSION).ok_or_else(|| {
        let message = format!("Managing the assistant requires the permission `{ADMIN_PERMISSION}`");
        Error::new(ErrorCode::Forbidden, message)
    })
}

pub(crate) fn check_can_confirm(caller: &Caller) -> Result<()> {
    (!caller.is_unattended()).ok_or_else(|| Error::new(ErrorCode::Forbidden, "Only a person can confirm a change"))
}

/// An unattended caller can change only what an unattended caller created. `subject` names that in the error.
pub(crate) fn check_can_change(caller: &Caller, subject: &str, is_subject_unattended: bool) -> Result<()> {
    (is_subject_unattended || !caller.is_unattended()).ok_or_else(|| Error::unattended_change(subject))
}
