//! Helpers for the scenarios and for the `ledger` and `measure` programs: temporary databases and real processes.

mod database;
#[cfg(doctest)]
mod docs;
mod helpers;
pub mod ledger;
mod postgres;
mod server;

pub use crate::{
    database::Database,
    helpers::{assert_contains, serve, wait_until},
    postgres::Postgres,
    server::Server,
};
