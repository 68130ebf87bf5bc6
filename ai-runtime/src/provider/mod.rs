//! Model providers: a vendor from the built-in catalog, or your own [`Adapter`].

mod adapter;
mod address_policy;
mod backend;
pub(crate) mod catalog;
mod client;
mod config;
mod downgrade;
mod endpoint;
mod error;
mod history;
mod interceptor;
mod media;
mod model_request;
mod network;
mod protocol;
mod reply;
mod request;

pub use self::{
    adapter::Adapter,
    config::Provider,
    downgrade::DisabledOptions,
    error::{ProviderError, ProviderErrorKind},
    media::{FileContent, MediaCapabilities, ModelFile},
    model_request::{CompletedCall, HistoryEntry, ModelMessage, ModelRequest, ModelStep, OfferedTool},
    reply::{Finish, RawCall, ReplyEvent, ReplyStream},
};
pub(crate) use self::{
    address_policy::AddressPolicy,
    client::ProviderClient,
    config::{ConfigError, ConfigField},
    history::History,
    interceptor::Interceptor,
    network::{Network, NetworkOptions},
    request::{OutputSchema, Request},
};
pub use crate::types::Echo;
