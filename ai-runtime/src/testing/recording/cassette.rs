//! The file format of a recording. It stores protocol-independent requests and replies, so it cannot contain an API
//! key, a URL or a header.

use std::{error::Error, fs, io, path::Path};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    provider::{Finish, RawCall, ReplyEvent},
    types::Usage,
};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Cassette {
    pub(super) provider: String,
    pub(super) model: String,
    pub(super) steps: Vec<RecordedStep>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct RecordedStep {
    /// In normalised form.
    pub(super) request: Value,
    pub(super) reply: Vec<RecordedEvent>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum RecordedEvent {
    Text(String),
    Reasoning(String),
    Usage(Usage),
    End { finish: Finish, calls: Vec<RawCall> },
}

impl Cassette {
    pub(super) fn read_file(path: &Path) -> Result<Self, Box<dyn Error>> {
        let text = fs::read_to_string(path)?;
        Ok(serde_json::from_str(text.trim_start_matches('\u{feff}'))?)
    }

    pub(super) fn write_file(&self, path: &Path) -> io::Result<()> {
        let text = serde_json::to_string_pretty(self)? + "\n";
        if let Some(directory) = path.parent() {
            fs::create_dir_all(directory)?;
        }
        fs::write(path, text)
    }
}

/// Coalesces consecutive events of one kind. Drops an echo, which only the real provider can use.
pub(super) fn append_event(reply: &mut Vec<RecordedEvent>, event: ReplyEvent) {
    match (reply.last_mut(), event) {
        (Some(RecordedEvent::Text(text)), ReplyEvent::Text(delta))
        | (Some(RecordedEvent::Reasoning(text)), ReplyEvent::Reasoning(delta)) => text.push_str(&delta),
        (Some(RecordedEvent::Usage(previous_usage)), ReplyEvent::Usage(usage)) => *previous_usage = usage,
        (_, ReplyEvent::Text(text)) => reply.push(RecordedEvent::Text(text)),
        (_, ReplyEvent::Reasoning(text)) => reply.push(RecordedEvent::Reasoning(text)),
        (_, ReplyEvent::Usage(usage)) => reply.push(RecordedEvent::Usage(usage)),
        (_, ReplyEvent::End { finish, calls }) => reply.push(RecordedEvent::End { finish, calls }),
        (_, ReplyEvent::Echo(_)) => {}
    }
}

impl From<RecordedEvent> for ReplyEvent {
    fn from(event: RecordedEvent) -> Self {
        match event {
            RecordedEvent::Text(text) => Self::Text(text),
            RecordedEvent::Reasoning(text) => Self::Reasoning(text),
            RecordedEvent::Usage(usage) => Self::Usage(usage),
            RecordedEvent::End { finish, calls } => Self::End { finish, calls },
        }
    }
}
