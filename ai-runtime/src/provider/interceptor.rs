//! The hook through which a recording observes a provider.

use super::{ModelRequest, ReplyStream};

pub(crate) trait Interceptor: Send + Sync + 'static {
    /// Called for each step. Returns the stream that the caller reads instead of `reply`.
    fn intercept_reply(
        &self,
        provider_id: &str,
        default_model: &str,
        request: ModelRequest,
        reply: ReplyStream,
    ) -> ReplyStream;
}
