//! Ready-made parts for a host of [`ai_runtime`], each behind a Cargo feature. The `ai-server` binary combines them.
//!
//! | Feature | Provides |
//! |---|---|
//! | `ui` | [`ui`]: the chat, approvals and settings as web components |
//! | `sign-in` | [`SignIn`], a layer that creates a `Caller` from a token or an API key |
//! | `jwt` | [`Jwt`], for that layer |
//! | `mcp` | [`mcp`]: the caller's tools for any MCP client |
//! | `postgres` | [`postgres`]: routes that inspect a database and cannot change it, and an agent that uses them |

#[cfg(any(feature = "postgres", feature = "sign-in"))]
mod error;
#[cfg(feature = "mcp")]
pub mod mcp;
#[cfg(feature = "postgres")]
pub mod postgres;
#[cfg(feature = "sign-in")]
mod sign_in;
#[cfg(feature = "ui")]
pub mod ui;

#[cfg(feature = "jwt")]
pub use self::sign_in::{Algorithm, Jwt};
#[cfg(feature = "sign-in")]
pub use self::sign_in::{SetupError, SignIn, SignedIn};

#[cfg(all(doctest, feature = "binary"))]
#[doc = concat!(include_str!("../../docs/server.md"), include_str!("../../docs/sign-in.md"), include_str!("../../docs/ui.md"))]
mod docs {}

#[cfg(all(doctest, feature = "mcp", feature = "sign-in"))]
#[doc = include_str!("../../docs/mcp.md")]
mod mcp_docs {}
