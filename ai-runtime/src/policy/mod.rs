//! Permission checks and rate limits. Every entry point checks here, and the gate checks again at confirmation.

mod authorization;
mod authorizer;
mod permissions;
mod rate_limit;

pub(crate) use self::{
    authorization::AgentAuthorization,
    authorizer::Authorizer,
    permissions::{check_admin, check_can_change, check_can_confirm},
    rate_limit::RateLimiter,
};
