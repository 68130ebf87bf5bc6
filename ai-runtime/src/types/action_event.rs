use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use super::{Action, ActionStatus};
use crate::types::Owner;

/// The end of an action. Each action has exactly one, committed together with its outcome.
///
/// It serialises as browsers get it from `GET /events`, without the input, the preview or the result.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ActionEvent {
    /// The same on every delivery, so that a subscriber can tell a repeat.
    pub id: String,
    /// `ai.action.confirmed`, `ai.action.failed`, `ai.action.cancelled` or `ai.action.expired`. These never change.
    pub kind: &'static str,
    /// The tenant of the action's owner.
    pub tenant: String,
    /// The user to whom the action was proposed.
    pub user: String,
    /// The action, in its final state.
    pub action: Action,
}

impl ActionEvent {
    pub(crate) fn new(owner: &Owner, action: Action) -> Option<Self> {
        let kind = match action.status {
            ActionStatus::Confirmed => "ai.action.confirmed",
            ActionStatus::Failed => "ai.action.failed",
            ActionStatus::Cancelled => "ai.action.cancelled",
            ActionStatus::Expired => "ai.action.expired",
            ActionStatus::Pending | ActionStatus::Executing => return None,
        };
        let id = action.id.replacen("act", "evt", 1);
        Some(Self { id, kind, tenant: owner.tenant.to_string(), user: owner.user.to_string(), action })
    }
}

/// The end of an action.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "ActionEvent")]
pub(crate) struct ActionEventBody<'a> {
    id: &'a str,
    r#type: &'a str,
    category: &'a str,
    entity: &'a str,
    action_id: &'a str,
    tool_name: &'a str,
    records: Vec<RecordKey<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct RecordKey<'a> {
    entity: &'a str,
    id: &'a str,
}

impl Serialize for ActionEvent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let records = self.action.preview.records.iter();
        let event = ActionEventBody {
            id: &self.id,
            r#type: self.kind,
            category: "system",
            entity: "ai_pending_action",
            action_id: &self.action.id,
            tool_name: &self.action.tool_name,
            records: records.map(|record| RecordKey { entity: &record.entity, id: &record.id }).collect(),
        };
        event.serialize(serializer)
    }
}
