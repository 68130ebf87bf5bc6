//! An AI assistant inside an Axum application.
//!
//! Annotate functions with [`#[ai_tool]`](ai_tool) and [`#[ai_agent]`](ai_agent), and mount [`Ai::router`]. Signed-in
//! users chat with agents that can do what they can do and no more. No write happens until a person has seen its
//! [`Preview`] and confirmed it, and then it happens once.
//!
//! ```no_run
//! use ai_runtime::prelude::*;
//! use axum::{Extension, Router};
//!
//! /// Count the words in a text.
//! #[ai_tool(read)]
//! fn count_words(text: String) -> usize {
//!     text.split_whitespace().count()
//! }
//!
//! /// Helps with writing.
//! #[ai_agent(tools = [count_words])]
//! fn editor() -> &'static str {
//!     "You help people to write."
//! }
//!
//! # async fn start() -> Result<(), ai_runtime::BuildError> {
//! let ai = Ai::builder().build().await?;
//! let sign_in = Extension(Caller::new("acme", "demo")); // in a real host, its own middleware
//! let app: Router = Router::new().nest("/api/ai", ai.router()).layer(sign_in);
//! # Ok(()) }
//! ```

#[cfg(not(any(feature = "sqlite", feature = "postgres")))]
compile_error!("ai-runtime needs a database: turn on its feature `sqlite` or `postgres`");

// Each module uses only those in the groups below it.
pub mod testing;

mod api;

mod http;

mod services;

mod admin;
mod maintenance;

mod runner;

#[cfg(feature = "code-mode")]
mod code_mode;
mod conversation;

mod events;
mod gate;
mod macro_support;

mod execution;

mod attachment;
mod policy;

mod tenant;

mod config;
mod telemetry;

pub mod provider;
mod store;

mod definition;

mod schema;

mod types;

mod error;
mod limits;
mod polling;
mod shutdown;

pub use ai_documents::{Document, ExtractError, TextExtractor};
/// Describes an agent: a prompt, and the tools that it may use.
///
/// The function returns the prompt: a string or a [`Prompt`], or a [`ToolResult`] of one. It may be async and borrow
/// what a read tool may. One owned parameter is the typed page context. The doc comment is the description that users
/// see.
///
/// ```
/// use ai_runtime::prelude::*;
///
/// #[derive(Deserialize, JsonSchema)]
/// struct Page {
///     order: i64,
/// }
///
/// /// Answers questions about orders.
/// #[ai_agent(label = "Order support", requires = "orders.view", suggestions = ["What shipped today?"])]
/// fn support(page: Option<Page>) -> Prompt {
///     let prompt = Prompt::new("You help the staff of a shop.");
///     match page {
///         Some(page) => prompt.context(format!("The user is looking at order {}.", page.order)),
///         None => prompt,
///     }
/// }
/// ```
///
/// | Option | Meaning |
/// |---|---|
/// | `tools = [path, …]` | The only tools that it can call |
/// | `requires = "permission"` or `[…]` | Permissions that the caller needs, all of them |
/// | `mutations = confirm` or `auto` | Without it the agent is read-only |
/// | `label`, `suggestions = […]` | Passed to clients by `GET /agents` |
/// | `accepts = [image, pdf, file]` | The kinds of file that can be attached to a message; `file` is any other. Without it, none |
/// | `model`, `temperature`, `max_output_tokens` | Sent to the provider |
/// | `reasoning = none`, `minimal`, `low`, `medium` or `high` | The reasoning effort, sent to the provider |
/// | `max_steps = 1..=50` | The step limit of a run |
/// | `output = Type` | The type of its answer in [object mode](AgentHandle::object) |
/// | `detached` | A run finishes even if its client disconnects |
/// | `code_mode` | For callers with `ai.code`, the model calls the read tools from JavaScript. It needs the Cargo feature `code-mode` |
/// | `opt_in` | It is served only where the builder [includes](Builder::include) it |
/// | `module = "name"` | The first part of its id, instead of the crate's name |
pub use ai_macros::ai_agent;
/// Makes a type the payload of one kind of [`Card`], which gives that card a type in TypeScript.
///
/// ```
/// use ai_runtime::prelude::*;
///
/// #[ai_card("parcel")]
/// #[derive(Serialize, JsonSchema)]
/// struct Parcel {
///     city: String,
/// }
///
/// /// Show where the parcel is.
/// #[ai_tool(read)]
/// fn track(call: &Call) {
///     call.show(&Parcel { city: "Oslo".into() });
/// }
/// ```
pub use ai_macros::ai_card;
/// Describes what a mutation would change. A tool names it with `preview = path`, within the same crate.
///
/// It takes any of its tool's arguments by name, borrows what it needs, and returns a [`Preview`] or a [`ToolResult`]
/// of one. It runs when the change is proposed and again when it is confirmed; if its records differ, nothing is
/// written.
///
/// ```
/// use ai_runtime::{prelude::*, sqlx};
///
/// /// Set the price of a product.
/// #[ai_tool(mutation, preview = preview_price)]
/// async fn set_price(tx: &mut Transaction<'_, Sqlite>, id: i64, cents: i64) -> ToolResult<()> {
///     sqlx::query("UPDATE products SET cents = $2 WHERE id = $1").bind(id).bind(cents).execute(&mut **tx).await?;
///     Ok(())
/// }
///
/// #[ai_preview]
/// async fn preview_price(tx: &mut Transaction<'_, Sqlite>, cents: i64, id: i64) -> ToolResult<Preview> {
///     let now: i64 = sqlx::query_scalar("SELECT cents FROM products WHERE id = $1").bind(id).fetch_one(&mut **tx).await?;
///     Ok(Preview::new("Change a price").record(Record::new("product", id).change("cents", now, cents)))
/// }
/// ```
pub use ai_macros::ai_preview;
/// Exposes a function to the model as a tool. It stays an ordinary function.
///
/// Borrowed parameters are injected by the host, and owned ones come from the model. Doc comments are the descriptions, and `serde`
/// and `schemars` attributes work on parameters. It is async, or sync on the blocking pool, and returns a `Serialize`
/// value or a `Result` of one.
///
/// ```
/// use ai_runtime::{prelude::*, sqlx};
///
/// /// Count the orders of at least a given size.
/// #[ai_tool(read, requires = "orders.view")]
/// async fn count_orders(
///     db: &SqlitePool,
///     caller: &Caller,
///     /// The smallest total to count, in cents.
///     #[schemars(range(min = 1))]
///     min_cents: Option<i64>,
/// ) -> ToolResult<i64> {
///     let query = sqlx::query_scalar("SELECT count(*) FROM orders WHERE tenant = $1 AND total_cents >= $2");
///     Ok(query.bind(caller.tenant()).bind(min_cents.unwrap_or(0)).fetch_one(db).await?)
/// }
/// ```
///
/// | Option | Meaning |
/// |---|---|
/// | `read` or `mutation` | One is required. A mutation runs only after it is confirmed |
/// | `destructive` | A mutation that always needs confirmation, also under `mutations = auto` |
/// | `preview = path` | The [`#[ai_preview]`](ai_preview) that shows the change |
/// | `requires = "permission"` or `[…]` | Permissions that the caller needs, all of them |
/// | `module = "name"` | The first part of its id, instead of the crate's name |
pub use ai_macros::ai_tool;
pub use jiff::Timestamp;
#[doc(no_inline)]
pub use {axum, object_store, schemars, serde, serde_json, sqlx};

#[cfg(feature = "typescript")]
pub use crate::definition::typescript;
#[cfg(feature = "openapi")]
pub use crate::http::openapi::openapi;
pub use crate::{
    api::{AgentHandle, Ai, AnyAgent, Builder, ToolHandle},
    attachment::Attachments,
    definition::{Agent, Call, Outputs, Prompt, Tool, ToolError, ToolResult, manifest},
    error::{BuildError, Error, ErrorCode},
    execution::{Called, HostApi, HostRequest},
    http::ErrorResponse,
    maintenance::Health,
    provider::Provider,
    runner::Events,
    store::{Database, migrate, migrate_url},
    types::{
        Action, ActionError, ActionErrorCode, ActionEvent, ActionQuery, ActionStatus, AgentEvent, Answer, Attachment,
        Caller, Card, Change, Conversation, ConversationQuery, Json, Message, MessagePart, Page, Preview, Record, Role,
        StopReason, ToolCall, Transcript, TranscriptQuery, Usage,
    },
};

/// All that a file of tools and agents needs.
pub mod prelude {
    #[cfg(feature = "postgres")]
    #[doc(no_inline)]
    pub use sqlx::{PgPool, Postgres};
    #[cfg(feature = "sqlite")]
    #[doc(no_inline)]
    pub use sqlx::{Sqlite, SqlitePool};
    #[doc(no_inline)]
    pub use {
        schemars::{self, JsonSchema},
        serde::{Deserialize, Serialize},
        serde_json::{Value, json},
        sqlx::Transaction,
    };

    #[doc(no_inline)]
    pub use crate::{
        Agent as _, Ai, Attachments, Call, Caller, Card, HostApi, Preview, Prompt, Record, Tool as _, ToolError,
        ToolResult, ai_agent, ai_card, ai_preview, ai_tool,
    };
}

#[doc(hidden)]
pub mod __private {
    pub use crate::{macro_support::*, types::truncate_text};
}

/// Links the host's module crates, so that their tools and agents are found.
///
/// The linker drops a dependency that the source never names. This names each one that
/// `build_support::link_modules()`, called from the host's `build.rs`, has found in `Cargo.toml`.
#[macro_export]
macro_rules! include_modules {
    () => {
        ::core::include!(::core::env!(
            "AI_RUNTIME_MODULES",
            "`include_modules!()` needs a build.rs that calls `build_support::link_modules()`"
        ));
    };
}

/// Declares the module of tools that `build_support::OpenApi` has made under this name.
#[cfg(feature = "openapi")]
#[macro_export]
macro_rules! include_openapi {
    ($visibility:vis $module:ident) => {
        $visibility mod $module {
            use $crate::{__private as __ai, Tool as __Tool};
            ::core::include!(::core::concat!(::core::env!("OUT_DIR"), "/ai_openapi_", ::core::stringify!($module), ".rs"));
        }
    };
}

/// A proptest configuration that generates the same cases on every run.
#[cfg(test)]
fn seeded_config() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
