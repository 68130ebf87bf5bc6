//! Records a real provider's replies once, and replays them.

mod cassette;
mod handle;
mod normalize;

use std::{env, fmt, path::PathBuf, thread};

use self::handle::CassetteHandle;
use crate::provider::Provider;

/// A real provider's replies, stored in a file. With `AI_RECORD=1` they are recorded, and otherwise replayed.
///
/// A request that differs from the recorded one fails, and the test panics with a diff.
///
/// ```no_run
/// use ai_runtime::{Provider, testing::{self, Recording}};
///
/// let recording = Recording::new("tests/recordings/refund.json");
/// let real = Provider::new("anthropic").api_key(std::env::var("AI_API_KEY").unwrap_or_default());
/// let builder = testing::builder().provider(recording.provider(real));
/// // The test goes here.
/// recording.finish();
/// ```
#[must_use = "end a recording with `finish`"]
pub struct Recording {
    path: PathBuf,
    is_recording: bool,
    handle: CassetteHandle,
}

impl Recording {
    /// The recording in the file at `path`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            is_recording: env::var_os("AI_RECORD").is_some_and(|value| value == "1"),
            handle: CassetteHandle::default(),
        }
    }

    /// Whether to record. It overrides `AI_RECORD`.
    pub fn record(mut self, on: bool) -> Self {
        self.is_recording = on;
        self
    }

    /// Omits every field with this name from tools' arguments and results. Use it for a value that differs in each run.
    pub fn ignore_field(self, name: impl Into<String>) -> Self {
        self.handle.ignore_field(name.into());
        self
    }

    /// The provider to pass to the builder. A replay sends no request to `real`, so it needs no API key.
    ///
    /// # Panics
    /// In a replay, if the file cannot be read.
    #[track_caller]
    pub fn provider(&self, real: Provider) -> Provider {
        if self.is_recording {
            self.handle.create_recording_provider(real)
        } else {
            self.handle.create_replay_provider(&self.path, &real)
        }
    }

    /// Writes the file, or checks that every step was replayed. A test that fails earlier leaves the file unchanged.
    ///
    /// # Panics
    /// If the provider failed, or a request differed or was never made.
    #[track_caller]
    pub fn finish(self) {
        let result =
            if self.is_recording { self.handle.save_recording(&self.path) } else { self.handle.verify_replay() };
        if let Err(error) = result {
            panic!("{}: {error}", self.path.display());
        }
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        if !thread::panicking()
            && let Some(mismatch) = self.handle.take_mismatch()
        {
            panic!("{}: {mismatch}", self.path.display());
        }
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Recording").field("path", &self.path).finish_non_exhaustive()
    }
}
