//! The Rust code in the docs, compiled and run as doc tests.

#[doc = include_str!("../../README.md")]
mod readme {}

#[doc = include_str!("../../docs/tools.md")]
mod tools {}

#[doc = include_str!("../../docs/agents.md")]
mod agents {}

#[doc = include_str!("../../docs/approvals.md")]
mod approvals {}

#[doc = include_str!("../../docs/testing.md")]
mod testing {}

#[doc = include_str!("../../docs/events.md")]
mod events {}

#[doc = include_str!("../../docs/databases.md")]
mod databases {}

#[doc = include_str!("../../docs/deployment.md")]
mod deployment {}

#[doc = include_str!("../../docs/providers.md")]
mod providers {}

#[doc = include_str!("../../docs/tenants.md")]
mod tenants {}

#[doc = include_str!("../../docs/files.md")]
mod files {}

#[doc = include_str!("../../docs/code-mode.md")]
mod code_mode {}

#[doc = include_str!("../../docs/typescript.md")]
mod typescript {}

#[doc = include_str!("../../docs/openapi.md")]
mod openapi {}

#[doc = include_str!("../../docs/tracing.md")]
mod tracing {}
