//! One run of an agent: from a user's message or decisions, step by step, to its `done` event.

mod admission;
mod agent_loop;
mod decisions;
mod prepare;
mod request;
mod service;
mod stream;
mod structured_output;
mod tool_calls;

pub use self::stream::Events;
pub(crate) use self::{
    admission::Admission,
    agent_loop::AgentLoop,
    decisions::DecisionHandler,
    prepare::RunPreparer,
    request::{ApprovalDecision, NewMessage, RunInput, RunRequest},
    service::Runner,
    structured_output::ObjectAnswer,
};
