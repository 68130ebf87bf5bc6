//! The chat protocols. Each parses its request into a `RunRequest`, and encodes the run's events.

#[cfg(feature = "ag-ui")]
pub(super) mod ag_ui;
pub(super) mod ai_sdk;
pub(super) mod native;
