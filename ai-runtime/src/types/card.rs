use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Json;

/// Something that a tool shows to the user beside its result. The model never sees it.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Card {
    /// Names the component that draws it.
    pub component_id: String,
    /// That component's data.
    pub payload: Json,
}

impl Card {
    /// The component id of the gate's own cards, which no tool can show.
    pub(crate) const APPROVAL: &str = "approval";

    /// A card for the client's component `component_id`. A payload that JSON cannot hold is logged and becomes `null`.
    pub fn new(component_id: impl Into<String>, payload: impl Serialize) -> Self {
        let component_id = component_id.into();
        let payload = Json::try_serialize(&payload).unwrap_or_else(|error| {
            tracing::error!(component_id, %error, "a card's payload cannot be serialised");
            Json::serialize_infallible(&())
        });
        Self { component_id, payload }
    }
}
