//! The result of a mutation tool and of `get_action`.

use ai_runtime::{Action, ActionStatus, schemars::JsonSchema};
use serde::Serialize;
use url::Url;

// The doc comments below are sent to MCP clients, as descriptions in the output schema.

/// A proposed change, and where it stands.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(crate = "ai_runtime::schemars", rename = "Standing")]
pub(super) struct ActionStatusResult {
    /// What has happened, and what to do next.
    message: &'static str,
    /// Where the user confirms or declines, while the action is pending.
    #[serde(skip_serializing_if = "Option::is_none")]
    approval_url: Option<String>,
    #[serde(flatten)]
    action: Action,
}

impl ActionStatusResult {
    pub(super) fn new(mut action: Action, approval_page: &Url) -> Self {
        // Cards are rendered for the user and are never sent to a model.
        action.cards.clear();
        let approval_url = (action.status == ActionStatus::Pending).then(|| {
            let mut url = approval_page.clone();
            url.set_fragment(Some(&format!("ai-action={}", action.id)));
            url.into()
        });
        Self { message: describe_status(&action), approval_url, action }
    }
}

fn describe_status(action: &Action) -> &'static str {
    match action.status {
        ActionStatus::Pending => {
            "Nothing has changed yet. Show the user the preview and `approvalUrl`, where they decide. \
             Afterwards `get_action` gives the outcome."
        }
        ActionStatus::Executing => "The user has confirmed, and the change is being made. Ask again shortly.",
        ActionStatus::Confirmed => "The user confirmed, and the change was made.",
        ActionStatus::Failed => "The user confirmed, and the change did not succeed. See `error`.",
        ActionStatus::Cancelled if action.revised_to.is_some() => {
            "The user has put another action in its place. See `revisedTo`."
        }
        ActionStatus::Cancelled => "It was declined or withdrawn. Nothing was changed.",
        ActionStatus::Expired => "Nobody decided in time. Nothing was changed.",
    }
}
