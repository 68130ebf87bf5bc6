//! The only path to a mutation: propose, confirm, execute, revise, cancel and expire.
//!
//! ```text
//! pending ─► confirmed | failed | cancelled | expired
//!    └─► executing ─► confirmed | failed
//! ```
//!
//! Each transition is one compare-and-set. The loser of a race reads the winner's result.

mod action_locks;
mod action_reader;
mod approval_service;
mod decision;
mod execute;

pub(crate) use self::{
    action_reader::ActionReader,
    approval_service::{ApprovalService, Approver},
    execute::MutationExecutor,
};
