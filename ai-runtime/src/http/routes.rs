//! The table of routes, which feeds both the router and the OpenAPI document.

use axum::{
    handler::Handler,
    http::Method,
    routing::{MethodFilter, MethodRouter, on},
};

#[cfg(feature = "openapi")]
use super::openapi::{Operation, Signature};
use super::{
    handlers::{actions, admin, agents, attachments, conversations, events, health},
    protocols::{ai_sdk, native},
    state::AppState,
};

pub(super) struct Route {
    /// A parameter's name is one that the host's prefix is unlikely to use.
    pub(super) path: &'static str,
    pub(super) handler: MethodRouter<AppState>,
    #[cfg(feature = "openapi")]
    pub(super) description: RouteDescription,
}

#[cfg(feature = "openapi")]
pub(super) struct RouteDescription {
    pub(super) method: Method,
    pub(super) operation_id: &'static str,
    pub(super) summary: &'static str,
    pub(super) describe_signature: fn(&mut Operation<'_>),
}

#[cfg(not(feature = "openapi"))]
trait Signature<Extractors> {}
#[cfg(not(feature = "openapi"))]
impl<H, Extractors> Signature<Extractors> for H {}

#[cfg_attr(not(feature = "openapi"), expect(unused_variables))]
fn define_route<H, Extractors: 'static>(
    method: Method,
    path: &'static str,
    handler: H,
    operation_id: &'static str,
    summary: &'static str,
) -> Route
where
    H: Handler<Extractors, AppState> + Signature<Extractors>,
{
    Route {
        path,
        handler: MethodFilter::try_from(method.clone()).map(|filter| on(filter, handler)).unwrap_or_default(),
        #[cfg(feature = "openapi")]
        description: RouteDescription { method, operation_id, summary, describe_signature: H::describe },
    }
}

const GET: Method = Method::GET;
const POST: Method = Method::POST;
const PUT: Method = Method::PUT;
const PATCH: Method = Method::PATCH;
const DELETE: Method = Method::DELETE;

#[rustfmt::skip]
pub(super) fn list_user_routes() -> Vec<Route> {
    vec![
        define_route(GET, "/health", health::get_health, "getHealth", "Whether the assistant can answer this caller"),
        define_route(GET, "/agents", agents::list_agents, "listAgents", "The agents that the caller may use"),
        define_route(POST, "/chat", ai_sdk::start_chat, "chat", "Chat in the AI SDK's protocol"),
        define_route(POST, "/chat/events", native::start_chat, "chatWithEvents", "Chat in plain events"),
        #[cfg(feature = "ag-ui")]
        define_route(POST, "/chat/ag-ui", super::protocols::ag_ui::start_chat, "chatWithAgUi", "Chat in AG-UI"),
        define_route(GET, "/chat/{ai_id}/stream", ai_sdk::rejoin_chat, "rejoinChat", "Replay and follow a detached run"),
        define_route(POST, "/chat/{ai_id}/stop", conversations::stop_run, "stopChat", "Stop a conversation's run"),
        define_route(POST, "/chat-object", native::generate_object, "askForObject", "Ask for an agent's typed output"),
        define_route(GET, "/events", events::follow_events, "followEvents", "Follow the caller's action events"),
        define_route(GET, "/actions", actions::list_actions, "listActions", "The caller's inbox and audit trail"),
        define_route(GET, "/actions/{ai_id}", actions::get_action, "getAction", "One action"),
        define_route(POST, "/actions/{ai_id}/confirm", actions::confirm_action, "confirmAction", "Run a pending action, once"),
        define_route(POST, "/actions/{ai_id}/cancel", actions::cancel_action, "cancelAction", "Decline a pending action"),
        define_route(POST, "/actions/{ai_id}/revise", actions::revise_action, "reviseAction", "Replace an action by one with other input"),
        define_route(GET, "/conversations", conversations::list_conversations, "listConversations", "The caller's conversations"),
        define_route(POST, "/conversations/import", conversations::import_conversation, "importConversation", "Store a conversation from elsewhere"),
        define_route(GET, "/conversations/{ai_id}", conversations::get_transcript, "getConversation", "A conversation's latest messages"),
        define_route(PATCH, "/conversations/{ai_id}", conversations::rename_conversation, "renameConversation", "Give a conversation a title"),
        define_route(DELETE, "/conversations/{ai_id}", conversations::delete_conversation, "deleteConversation", "Delete a conversation and its files"),
        define_route(POST, "/attachments", attachments::upload_file, "uploadAttachment", "Upload a file"),
        define_route(GET, "/attachments/{ai_id}", attachments::download_file, "downloadAttachment", "Download a file"),
        define_route(DELETE, "/attachments/{ai_id}", attachments::delete_file, "deleteAttachment", "Delete a file"),
    ]
}

#[rustfmt::skip]
pub(super) fn list_admin_routes() -> Vec<Route> {
    const PROMPT_PATH: &str = "/agents/{ai_id}/prompt-override";
    const POLICY_PATH: &str = "/agents/{ai_id}/mutation-policy";
    vec![
        define_route(GET, "/providers", admin::list_providers, "listProviders", "The catalogue of providers"),
        define_route(GET, "/settings", admin::get_settings, "getSettings", "The tenant's settings"),
        define_route(PUT, "/settings", admin::save_settings, "saveSettings", "Replace the tenant's settings"),
        define_route(POST, "/test", admin::test_settings, "testSettings", "Try unsaved settings, or the resolved ones"),
        define_route(POST, "/models", admin::list_models, "listModels", "The models that a provider offers"),
        define_route(GET, "/agents", admin::describe_agents, "describeAgents", "Each agent with its prompt, tools and overrides"),
        define_route(GET, PROMPT_PATH, admin::get_prompt, "getPromptOverride", "What the tenant adds to a prompt, and its versions"),
        define_route(PUT, PROMPT_PATH, admin::save_prompt, "savePromptOverride", "Save a new version of that"),
        define_route(GET, POLICY_PATH, admin::get_policy, "getMutationPolicy", "An agent's policy in this tenant"),
        define_route(PUT, POLICY_PATH, admin::save_policy, "saveMutationPolicy", "Tighten an agent's policy"),
        define_route(DELETE, POLICY_PATH, admin::delete_policy, "deleteMutationPolicy", "Return to the agent's own policy"),
        define_route(GET, "/usage", admin::get_usage, "getUsage", "Tokens by day, agent and model"),
    ]
}
