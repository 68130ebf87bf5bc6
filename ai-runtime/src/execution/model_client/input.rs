use std::sync::Arc;

use crate::{
    attachment::RenderCapabilities,
    definition::{ModelOptions, ToolDef},
    error::Result,
    provider::{History, OutputSchema},
};

/// The ratio by which tokens are estimated from text.
pub(crate) const BYTES_PER_TOKEN: usize = 4;

/// The part of a request that does not depend on the model.
pub(crate) struct RequestContent<'a> {
    pub(crate) options: ModelOptions,
    pub(crate) instructions: &'a str,
    pub(crate) tools: &'a [Arc<ToolDef>],
    pub(crate) output: Option<OutputSchema<'a>>,
    pub(crate) history: History<'a>,
}

/// What a model is asked. The request is rebuilt for each attempt, since a fallback model may accept other content.
pub(crate) trait ModelInput: Send + Sync {
    /// The history includes only the echoes that are stored under `echo_source`.
    fn build_content<'a>(&'a self, echo_source: Option<&'a str>) -> RequestContent<'a>;

    /// The size of the request's text, for estimating its usage.
    fn estimate_bytes(&self) -> usize;

    /// For the request's span.
    fn conversation_id(&self) -> Option<&str> {
        None
    }

    /// Prepares the history's files for a model with these capabilities.
    fn render_files(&mut self, _capabilities: RenderCapabilities) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }

    /// Called after a context-length error. Returns whether the history became smaller.
    fn shrink_history(&mut self) -> bool {
        false
    }
}
