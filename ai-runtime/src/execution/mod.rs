//! Execution of tool calls and model requests, independent of the entry point that they came through.

mod context;
mod event_sink;
mod host_api;
mod invocation_error;
mod invoker;
mod model_client;
mod previewer;
mod prompt_builder;
mod tool_call;
mod tool_executor;
mod tool_transaction;

#[cfg(feature = "openapi")]
pub(crate) use self::host_api::operation;
pub(crate) use self::{
    context::InvocationContext,
    event_sink::{DiscardSink, EventSink},
    host_api::{HostRouter, HostRules},
    invocation_error::InvocationError,
    invoker::{Invoker, InvokerOptions},
    model_client::{
        BYTES_PER_TOKEN, ModelClient, ModelError, ModelInput, ModelResponse, ModelRoute, ModelSession, RequestContent,
    },
    previewer::Previewer,
    prompt_builder::PromptBuilder,
    tool_call::{CallOrigin, ToolCallError, ToolOffer, ToolScope, ValidatedCall},
    tool_executor::ToolExecutor,
    tool_transaction::{ToolTransactions, TransactionHook, build_conflict_backoff},
};
pub use self::{
    host_api::{HostApi, HostRequest},
    tool_call::Called,
};
