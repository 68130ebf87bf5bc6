//! SQL persistence, on SQLite or Postgres. Every method that addresses a user's row takes its owner.
//!
//! Each aggregate has one file, with its row types and its `impl Store` block. Those blocks use only the primitives in
//! `handle`, and express each atomic change as a `Write`.

/// Evaluates `$body` with the driver's value from whichever variant of `$enum` is present.
macro_rules! with_driver {
    ($enum:ident, $value:expr, $binding:pat => $body:expr) => {
        match $value {
            #[cfg(feature = "sqlite")]
            $enum::Sqlite($binding) => $body,
            #[cfg(feature = "postgres")]
            $enum::Postgres($binding) => $body,
        }
    };
}

// Aggregates.
mod actions;
mod attachments;
mod conversations;
mod entries;
mod erasure;
mod leases;
mod outbox;
mod tenants;
mod usage;

// Database access.
mod driver;
mod handle;
mod location;
mod migrate;
#[cfg(feature = "sqlite")]
mod sqlite_guard;
mod statement;
mod transaction;
mod writer;

pub(crate) use self::{
    actions::{ActionFilter, ActionTransition, TransitionOutcome},
    attachments::{AttachmentRow, UploadOutcome},
    conversations::{ConversationFilter, ConversationImport, ConversationRow, ImportOutcome},
    entries::{NewEntry, TurnPage, WindowChanges},
    erasure::DeletionScope,
    handle::Store,
    leases::{AcquireLease, ConversationUpdate, Lease, LeaseAction, LeasedConversation, SaveOutcome},
    location::{StoreLocation, create_private_directory},
    outbox::{Delivery, DeliveryUpdate, SubscriptionStatus},
    tenants::{AgentOverride, PromptSections, PromptVersionRow, TenantConfig, TenantSettings, TenantUpdate},
    transaction::Transaction,
    usage::{Day, UsageRecord, UsageRow},
};
pub use self::{
    driver::Database,
    migrate::{migrate, migrate_url},
};
