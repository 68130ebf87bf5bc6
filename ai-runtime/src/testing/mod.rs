//! Testing agents without a provider. Only the model is simulated: the tools, policy, gate and store are real.
//!
//! ```
//! use ai_runtime::{prelude::*, testing::{self, Client, Reply, ScriptedModel}};
//!
//! /// Send the newsletter.
//! #[ai_tool(mutation)]
//! async fn send_newsletter(subject: String) -> String {
//!     format!("Sent: {subject}")
//! }
//!
//! /// Writes newsletters.
//! #[ai_agent(tools = [send_newsletter], mutations = confirm)]
//! fn editor() -> &'static str {
//!     "You write the newsletter."
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let model = ScriptedModel::new([Reply::call(send_newsletter::ID, json!({ "subject": "May" }))]);
//! let ai = testing::builder().agent::<editor>().provider(model).build().await?;
//! let client = Client::new(&ai, Caller::new("acme", 1));
//!
//! let turn = client.chat(editor::ID, "Send May's newsletter").await?;
//! let action = client.confirm(&turn.actions[0].id).await?;
//! assert_eq!(action.result.unwrap(), json!("Sent: May"));
//! # Ok(()) }
//! ```

mod client;
#[cfg(any(feature = "recording", feature = "typescript"))]
mod diff;
mod model;
#[cfg(feature = "recording")]
mod recording;
mod reply;
mod sample;
#[cfg(feature = "typescript")]
mod typescript;

#[cfg(feature = "recording")]
pub use self::recording::Recording;
#[cfg(feature = "typescript")]
pub use self::typescript::assert_typescript;
pub use self::{
    client::{Client, Response, Turn},
    model::ScriptedModel,
    reply::Reply,
};
use crate::{Ai, Builder};
pub use crate::{
    provider::{ModelMessage, ModelRequest, OfferedTool},
    types::Clock,
};

/// A builder that ignores the environment, keeps its store and files in memory and has no limit on chats.
///
/// It prints the private cause of a tool's failure, so the output of a failing test includes it. Without the `sqlite`
/// feature, set a store.
pub fn builder() -> Builder {
    Ai::builder().print_errors().environment([
        ("AI_DATABASE_URL", "sqlite::memory:"),
        ("AI_FILES_URL", "memory:"),
        ("AI_CHATS_PER_MINUTE", "0"),
    ])
}
