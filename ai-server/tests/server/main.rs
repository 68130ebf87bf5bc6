//! `ai-server` through its public API and its binary, on a real Postgres.

mod agent;
mod binary;
mod routes;
mod sign_in;
mod statements;
mod support;
