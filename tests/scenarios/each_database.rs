//! The scenarios that run on both databases. `on_postgres` and `on_sqlite` each include this file with their own `Db`.

#[path = "support/bank.rs"]
pub(super) mod bank;
#[path = "support/test_app.rs"]
pub(super) mod test_app;

mod api {
    use super::*;
    mod in_process;
}
mod attachment {
    use super::*;
    pub(super) mod uploads;
}
mod conversation {
    use super::*;
    mod long_conversations;
    mod turns;
}
mod definition {
    use super::*;
    mod arguments;
}
mod events {
    use super::*;
    mod delivery;
}
mod execution {
    use super::*;
    mod host_api;
}
mod gate {
    use super::*;
    mod confirm;
    mod reference_model;
    mod revise;
    mod transactions;
    mod without_transaction;
}
mod http {
    use super::*;
    mod ai_sdk;
    mod routes;
}
mod maintenance {
    use super::*;
    mod erasure;
    mod shutdown;
}
mod policy {
    use super::*;
    mod safe_defaults;
}
mod provider {
    use super::*;
    mod streaming;
}
mod runner {
    use super::*;
    mod agent_loop;
}
mod store {
    use super::*;
    mod formats;
    mod processes;
}
mod tenant {
    use super::*;
    mod overrides;
    mod settings;
}

use ai_runtime::{Builder, testing};

use super::{Db, create_database};

type Pool = sqlx::Pool<Db>;

/// Creates a builder with its own store, for tests that need no host tables.
async fn create_store_builder() -> Builder {
    crate::support::log::start_capture();
    let database = create_database().await;
    // Providing `database` keeps its temporary directory alive.
    testing::builder().store_url(&database.url).provide(database)
}
