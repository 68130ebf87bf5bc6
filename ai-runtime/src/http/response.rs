//! JSON responses, including errors.

use std::marker::PhantomData;

use axum::{
    http::{HeaderName, StatusCode, header},
    response::{IntoResponse, Response},
};
use schemars::JsonSchema;
use serde::Serialize;

use crate::error::{Error, ErrorCode};

/// Every response is one user's, so none may be cached.
const NO_STORE: [(HeaderName, &str); 1] = [(header::CACHE_CONTROL, "no-store")];

/// A response whose body is a `T`, as the OpenAPI document then states.
pub(super) struct JsonResponse<T, const STATUS: u16 = 200>(Response, PhantomData<fn() -> T>);

impl<T: Serialize, const STATUS: u16> JsonResponse<T, STATUS> {
    pub(super) fn new(body: T) -> Self {
        let status = StatusCode::from_u16(STATUS).unwrap_or_default();
        Self((status, NO_STORE, axum::Json(body)).into_response(), PhantomData)
    }

    pub(super) fn with_header(self, name: &'static str, value: &str) -> Self {
        Self(([(name, value)], self.0).into_response(), PhantomData)
    }
}

impl<T, const STATUS: u16> IntoResponse for JsonResponse<T, STATUS> {
    fn into_response(self) -> Response {
        self.0
    }
}

/// A response, or a fallback without content.
pub(super) enum Either<T, F> {
    Primary(T),
    Fallback(F),
}

impl<T: IntoResponse, F: IntoResponse> IntoResponse for Either<T, F> {
    fn into_response(self) -> Response {
        match self {
            Self::Primary(response) => response.into_response(),
            Self::Fallback(response) => (NO_STORE, response).into_response(),
        }
    }
}

/// The body of every error response.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Error")]
pub(super) struct ErrorBody<Code = ErrorCode> {
    /// A sentence that names the cause.
    error: String,
    code: Code,
}

/// An error in the format of the assistant's routes, `{"error": "…", "code": "…"}`, for the layers in front of them.
///
/// ```
/// use ai_runtime::{ErrorResponse, axum::http::StatusCode};
///
/// let rejection = ErrorResponse::new(StatusCode::UNAUTHORIZED, "unauthenticated", "The session has expired");
/// ```
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ErrorResponse {
    /// The HTTP status.
    pub status: StatusCode,
    /// The machine-readable code, in snake case.
    pub code: &'static str,
    /// A sentence that names the cause.
    pub message: String,
}

impl ErrorResponse {
    /// Creates the response.
    pub fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into() }
    }
}

impl IntoResponse for ErrorResponse {
    fn into_response(self) -> Response {
        build_error_response(self.status, self.code, self.message)
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let mut response = build_error_response(get_status(self.code()), self.code(), self.to_string());
        if let Some(delay) = self.retry_after() {
            response.headers_mut().insert(header::RETRY_AFTER, (delay.as_secs() + 1).into());
        }
        response
    }
}

fn build_error_response(status: StatusCode, code: impl Serialize, message: String) -> Response {
    (status, NO_STORE, axum::Json(ErrorBody { error: message, code })).into_response()
}

fn get_status(code: ErrorCode) -> StatusCode {
    use ErrorCode::*;
    match code {
        ValidationError | AttachmentTypeNotAccepted | ModelNotAllowed | EscalationNotAllowed | BaseUrlNotAllowed => {
            StatusCode::BAD_REQUEST
        }
        Unauthenticated => StatusCode::UNAUTHORIZED,
        Forbidden | AgentFeaturesDenied | ToolFeaturesDenied | MutationBlockedByPolicy => StatusCode::FORBIDDEN,
        NotFound | AgentUnknown | ConversationNotFound | PendingActionNotFound | AttachmentNotFound => {
            StatusCode::NOT_FOUND
        }
        MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
        ConversationBusy | AgentMismatch | ApprovalPending | InvalidStatus | Expired => StatusCode::CONFLICT,
        StaleVersion | SchemaDrift => StatusCode::PRECONDITION_FAILED,
        TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        ToolFailed => StatusCode::UNPROCESSABLE_ENTITY,
        RateLimited | BudgetExceeded => StatusCode::TOO_MANY_REQUESTS,
        Internal => StatusCode::INTERNAL_SERVER_ERROR,
        ProviderError => StatusCode::BAD_GATEWAY,
        NotConfigured | StoreUnavailable | ShuttingDown => StatusCode::SERVICE_UNAVAILABLE,
    }
}
