use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Card, Json, Preview, TimestampSchema};
use crate::limits;

/// A proposed mutation, and afterwards the record of what became of it.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Action {
    /// Its id, which is also the tool's idempotency key.
    pub id: String,
    /// Where it stands.
    pub status: ActionStatus,
    /// The agent that proposed it.
    pub agent_id: String,
    /// The tool's id.
    pub tool_name: String,
    /// The arguments that the tool runs with, defaults included.
    pub input: Json,
    /// What the user is shown.
    pub preview: Preview,
    /// Whether the tool is marked `destructive`.
    pub destructive: bool,
    /// The conversation in which it was proposed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversation_id: Option<String>,
    /// What the tool returned, once confirmed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<Json>,
    /// The cards that the tool showed, once confirmed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cards: Vec<Card>,
    /// Why it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<ActionError>,
    /// Why it was cancelled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The action that took its place, if the user revised it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revised_to: Option<String>,
    /// When it was proposed.
    #[schemars(with = "TimestampSchema")]
    pub created_at: Timestamp,
    /// When it can no longer be confirmed.
    #[schemars(with = "TimestampSchema")]
    pub expires_at: Timestamp,
    /// When it reached its final status.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<TimestampSchema>")]
    pub resolved_at: Option<Timestamp>,
    /// The user who decided, or `auto` where the agent's policy did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resolved_by: Option<String>,
    /// The number of earlier revisions.
    #[serde(skip)]
    pub(crate) revision: i64,
    /// The deadline of an open action: its expiry while pending, and its tool's deadline while executing.
    #[serde(skip)]
    pub(crate) due_at: Option<Timestamp>,
    /// Whether an unattended caller proposed it.
    #[serde(skip)]
    pub(crate) is_unattended: bool,
}

/// Where an [`Action`] stands. Only `Pending` and `Executing` ever change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ActionStatus {
    /// It waits for the user.
    Pending,
    /// It was confirmed and its tool is running.
    Executing,
    /// Its tool ran and succeeded.
    Confirmed,
    /// It was confirmed and did not succeed.
    Failed,
    /// The user declined it, revised it, or wrote something else instead.
    Cancelled,
    /// Nobody decided in time.
    Expired,
}

/// Why an [`Action`] failed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ActionError {
    /// The kind of failure.
    pub code: ActionErrorCode,
    /// A sentence for the user and the model.
    pub message: String,
}

/// The kind of an [`ActionError`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ActionErrorCode {
    /// The tool returned an error.
    ToolFailed,
    /// What the preview showed was no longer true, so nothing was written.
    StaleVersion,
    /// The tool no longer takes the stored input, so nothing was written.
    SchemaDrift,
    /// The tool started and its end is not known: the change may have happened.
    OutcomeUnknown,
}

/// How an action ended.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Resolution {
    Confirmed { result: Json, cards: Vec<Card> },
    Failed(ActionError),
    Cancelled { reason: Option<String> },
    Revised { to: String },
    Expired,
}

impl Resolution {
    pub(crate) fn failed(code: ActionErrorCode, message: impl Into<String>) -> Self {
        Self::Failed(ActionError { code, message: message.into() })
    }

    pub(crate) fn outcome_unknown() -> Self {
        let message = "The tool did not report back, so the change may have happened. Check before trying again.";
        Self::failed(ActionErrorCode::OutcomeUnknown, message)
    }

    pub(crate) fn status(&self) -> ActionStatus {
        match self {
            Self::Confirmed { .. } => ActionStatus::Confirmed,
            Self::Failed(_) => ActionStatus::Failed,
            Self::Cancelled { .. } | Self::Revised { .. } => ActionStatus::Cancelled,
            Self::Expired => ActionStatus::Expired,
        }
    }
}

impl ActionStatus {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Executing => "executing",
            Self::Confirmed => "confirmed",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::Expired => "expired",
        }
    }

    pub(crate) fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Executing)
    }
}

impl Action {
    /// The reason given when the user writes a new message instead of deciding.
    pub(crate) const SUPERSEDED: &str = "superseded";
    /// The `resolved_by` of an action that the `auto` policy approved.
    pub(crate) const AUTO_APPROVER: &str = "auto";
    pub(crate) const CONVERSATION_DELETED: &str = "conversation_deleted";

    pub(crate) fn resolve(&mut self, resolution: Resolution) {
        self.status = resolution.status();
        match resolution {
            Resolution::Confirmed { result, cards } => {
                self.result = Some(result);
                self.cards = cards;
            }
            Resolution::Failed(error) => self.error = Some(error),
            Resolution::Cancelled { reason } => self.reason = reason,
            Resolution::Revised { to } => {
                self.reason = Some("revised".to_owned());
                self.revised_to = Some(to);
            }
            Resolution::Expired => {}
        }
    }

    /// Whether the host's data has changed because of it, or may have.
    pub(crate) fn may_have_run(&self) -> bool {
        matches!(self.status, ActionStatus::Confirmed | ActionStatus::Executing)
            || self.error.as_ref().is_some_and(|error| error.code == ActionErrorCode::OutcomeUnknown)
    }

    /// Describes the status in one sentence, for the user and the model.
    pub(crate) fn describe_status(&self) -> &str {
        match (self.status, &self.error) {
            (_, Some(error)) => &error.message,
            (ActionStatus::Pending, _) => "The user has not decided yet. Nothing has changed.",
            (ActionStatus::Executing, _) => "The user confirmed the change, and it is being made.",
            (ActionStatus::Cancelled, _) if self.reason.as_deref() == Some(Self::SUPERSEDED) => {
                "The user wrote a new message instead of deciding. Nothing was changed."
            }
            (ActionStatus::Cancelled, _) => "The user declined. Nothing was changed.",
            (ActionStatus::Expired, _) => "The proposal expired before it was confirmed. Nothing was changed.",
            (ActionStatus::Confirmed | ActionStatus::Failed, _) => "The change was made.",
        }
    }

    /// The result of the call that proposed it, as the model sees it. If the user has revised what the model proposed,
    /// it includes the revised input.
    pub(crate) fn build_report(&self, is_revision: bool) -> Json {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Report<'a> {
            status: ActionStatus,
            #[serde(skip_serializing_if = "Option::is_none")]
            code: Option<ActionErrorCode>,
            #[serde(skip_serializing_if = "Option::is_none")]
            message: Option<&'a str>,
            #[serde(skip_serializing_if = "Option::is_none")]
            reason: Option<&'a str>,
            #[serde(skip_serializing_if = "Option::is_none")]
            input_as_revised_by_user: Option<Json>,
            #[serde(skip_serializing_if = "Option::is_none")]
            result: Option<Json>,
        }
        const ENVELOPE_BYTES: usize = 128;

        let max_field_bytes = (limits::MAX_RESULT_BYTES - ENVELOPE_BYTES) / if is_revision { 2 } else { 1 };
        let report = Report {
            status: self.status,
            code: self.error.as_ref().map(|error| error.code),
            message: (self.status != ActionStatus::Confirmed).then(|| self.describe_status()),
            reason: self.reason.as_deref(),
            input_as_revised_by_user: is_revision.then(|| self.input.clone().truncate(max_field_bytes)),
            result: self.result.clone().map(|result| result.truncate(max_field_bytes)),
        };
        Json::serialize_infallible(&report).truncate(limits::MAX_RESULT_BYTES)
    }
}
