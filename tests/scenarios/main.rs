//! The framework through its public API, in one binary that links once.
//!
//! Most directories test the `ai-runtime` module of the same name. The files listed here run once, and those listed in
//! `each_database.rs` run once per database.

#![allow(clippy::duplicate_mod, reason = "a tool names its driver, so `each_database` is compiled once for each")]

mod on_postgres;
mod on_sqlite;
mod support;

mod attachment {
    pub(crate) mod extraction;
    mod host_extractor;
}
mod code_mode;
mod config;
mod definition {
    mod compile_errors;
    mod linking;
    mod validation;
}
mod end_to_end {
    mod browser;
    mod clients;
    mod shop;
}
mod execution {
    mod host_operations;
}
mod http {
    mod ag_ui;
    mod mcp;
}
mod policy {
    mod entry_points;
}
mod provider;
mod snapshots;
mod store {
    mod default_store;
    mod outages;
    mod postgres_roles;
}
mod telemetry;
mod testing {
    mod recording;
    mod scripted_model;
}
