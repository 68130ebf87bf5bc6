//! The handlers of `tools/list` and `tools/call`.

use std::{fmt, sync::Arc};

use ai_runtime::{Action, Ai, Called, Caller, Error, ToolHandle};
use axum::http::request::Parts;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
        ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
};
use serde_json::{Value, json};
use url::Url;

use super::{
    action_status::ActionStatusResult,
    catalog::{self, GET_ACTION_TOOL},
};

const MAX_RESULT_BYTES: usize = 1024 * 1024;

#[derive(Clone)]
pub(super) struct McpServer {
    ai: Ai,
    approval_page: Arc<Url>,
}

impl ServerHandler for McpServer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("ai-server", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.ai.tools(get_caller(&context)?).await.map_err(to_internal_error)?;
        let mut mcp_tools: Vec<_> = tools.iter().map(catalog::describe_tool).collect();
        if tools.iter().any(ToolHandle::is_mutation) {
            mcp_tools.push(catalog::describe_get_action_tool());
        }
        // The list depends on the caller's current permissions, so it must not be cached.
        Ok(ListToolsResult::with_all_items(mcp_tools).with_cache_scope(CacheScope::Private).with_ttl_ms(0))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let caller = get_caller(&context)?;
        let input = Value::Object(request.arguments.unwrap_or_default());
        let result = match self.ai.tool(caller, &request.name).await.map_err(to_internal_error)? {
            Some(tool) => tokio::select! {
                result = self.invoke_tool(&tool, input) => result,
                () = context.ct.cancelled() => Err(CallError::Cancelled),
            },
            None if request.name == GET_ACTION_TOOL => self.get_action(caller, &input).await,
            // A tool that the policy denies gets the same error as one that does not exist.
            None => return Err(ErrorData::invalid_params(format!("There is no tool `{:.100}`", request.name), None)),
        };
        Ok(result.unwrap_or_else(|error| CallToolResult::error(vec![ContentBlock::text(error.to_string())])).into())
    }
}

impl McpServer {
    pub(super) fn new(ai: Ai, approval_page: Url) -> Self {
        Self { ai, approval_page: Arc::new(approval_page) }
    }

    async fn invoke_tool(&self, tool: &ToolHandle, input: Value) -> Result<CallToolResult, CallError> {
        match tool.call(input).await? {
            Called::Staged(action) => Ok(self.build_status_result(*action)),
            Called::Read { result, .. } if result.as_str().len() > MAX_RESULT_BYTES => Err(CallError::ResultTooLarge),
            Called::Read { result, .. } => {
                let mut mcp_result = CallToolResult::success(vec![ContentBlock::text(result.as_str())]);
                mcp_result.structured_content = catalog::build_structured_content(tool, &result);
                Ok(mcp_result)
            }
        }
    }

    async fn get_action(&self, caller: &Caller, input: &Value) -> Result<CallToolResult, CallError> {
        let action_id = input["id"].as_str().ok_or(CallError::MissingActionId)?;
        let action = self.ai.action(caller, action_id).await?;
        // A token can have fewer permissions than its user, and must not read the results of tools that it cannot call.
        if self.ai.tool(caller, &action.tool_name).await?.is_none() {
            return Err(CallError::ToolNotPermitted);
        }
        Ok(self.build_status_result(action))
    }

    fn build_status_result(&self, action: Action) -> CallToolResult {
        CallToolResult::structured(json!(ActionStatusResult::new(action, &self.approval_page)))
    }
}

/// A failure that is reported to the model as a tool result with `isError`, not as a protocol error.
#[derive(Debug)]
enum CallError {
    Runtime(Error),
    Cancelled,
    ResultTooLarge,
    MissingActionId,
    ToolNotPermitted,
}

impl From<Error> for CallError {
    fn from(error: Error) -> Self {
        Self::Runtime(error)
    }
}

impl fmt::Display for CallError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Runtime(error) => write!(formatter, "{error}"),
            Self::Cancelled => formatter.write_str("The call was cancelled"),
            Self::ResultTooLarge => {
                write!(formatter, "The result is larger than {MAX_RESULT_BYTES} bytes. Ask for less.")
            }
            Self::MissingActionId => formatter.write_str("Give the action's `id`, as a string"),
            Self::ToolNotPermitted => formatter.write_str("That action is of a tool that you cannot use"),
        }
    }
}

fn get_caller(context: &RequestContext<RoleServer>) -> Result<&Caller, ErrorData> {
    let caller = context.extensions.get::<Parts>().and_then(|request| request.extensions.get());
    caller.ok_or_else(|| ErrorData::internal_error("The request has no caller", None))
}

fn to_internal_error(error: Error) -> ErrorData {
    ErrorData::internal_error(error.to_string(), Some(json!({ "code": error.code() })))
}
