//! Provider-specific data that is sent back with a step. Its JSON is a stored format.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Json;

/// Opaque data that a provider needs back with a step, such as signed reasoning.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Echo {
    /// The provider and model that produced it. It is sent to no other.
    pub(crate) source: String,
    /// The reply's parts in their original order. The step's text, reasoning and calls are distributed over them.
    #[serde(rename = "pieces")]
    pub(crate) parts: Vec<EchoPart>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct EchoPart {
    pub(crate) kind: EchoPartKind,
    /// The length of its slice of the step's text or reasoning.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub(crate) bytes: usize,
    /// The provider's id for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) id: Option<String>,
    /// Protocol-specific metadata, such as a signature.
    #[serde(rename = "note", default, skip_serializing_if = "Option::is_none")]
    pub(crate) metadata: Option<Json>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum EchoPartKind {
    Text,
    Reasoning,
    Call,
    /// Metadata only.
    Item,
}

impl Echo {
    /// It comes back as [`ModelMessage::Echo`](crate::provider::ModelMessage::Echo).
    pub fn new(data: &Value) -> Self {
        Self::from_parts(vec![EchoPart {
            kind: EchoPartKind::Item,
            bytes: 0,
            id: None,
            metadata: Some(Json::serialize_infallible(data)),
        }])
    }

    pub(crate) fn from_parts(parts: Vec<EchoPart>) -> Self {
        Self { source: String::new(), parts }
    }
}

fn is_zero(bytes: &usize) -> bool {
    *bytes == 0
}
