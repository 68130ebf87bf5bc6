//! Maps an action's final state to the result of a decision on it, which is the same however often that is repeated.

use crate::{
    error::{Error, ErrorCode, Result},
    types::{Action, ActionErrorCode, ActionStatus},
};

/// A mutation that ran is `Ok`, even if it failed.
pub(super) fn into_confirm_result(action: Action) -> Result<Action> {
    match (action.status, &action.error) {
        (ActionStatus::Confirmed, _) => Ok(action),
        (_, Some(error)) => match error.code {
            ActionErrorCode::StaleVersion => Err(Error::new(ErrorCode::StaleVersion, error.message.clone())),
            ActionErrorCode::SchemaDrift => Err(Error::new(ErrorCode::SchemaDrift, error.message.clone())),
            ActionErrorCode::ToolFailed | ActionErrorCode::OutcomeUnknown => Ok(action),
        },
        (_, None) => Err(build_not_pending_error(&action)),
    }
}

/// A revised action has the status `cancelled` too, but that is an error, since its revision can still be confirmed.
pub(super) fn into_cancel_result(action: Action) -> Result<Action> {
    let is_cancelled = action.status == ActionStatus::Cancelled && action.revised_to.is_none();
    if is_cancelled { Ok(action) } else { Err(build_not_pending_error(&action)) }
}

pub(super) fn build_not_pending_error(action: &Action) -> Error {
    match (action.status, &action.revised_to) {
        (ActionStatus::Expired, _) => {
            Error::new(ErrorCode::Expired, "The action has expired; ask for the change again")
        }
        (_, Some(revision_id)) => {
            Error::new(ErrorCode::InvalidStatus, format!("The action was revised; decide {revision_id} instead"))
        }
        (status, None) => Error::new(ErrorCode::InvalidStatus, format!("The action is already {}", status.as_str())),
    }
}
