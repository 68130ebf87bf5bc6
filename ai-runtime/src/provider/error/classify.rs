//! Maps an error response to a [`ProviderErrorKind`].

use super::ProviderErrorKind;

const QUOTA_KEYWORDS: &[&str] =
    &["insufficient_quota", "perday", "credit balance", "insufficient balance", "usage limits"];
const API_KEY_KEYWORDS: &[&str] = &["api key", "api_key", "api-key", "apikey", "authentication_error"];
const CONTEXT_KEYWORDS: &[&str] = &[
    "context length",
    "context_length",
    "context size",
    "context window",
    "context limit",
    "maximum context",
    "prompt is too long",
    "input is too long",
    "prompt too long",
    "maximum prompt length",
    "input token count",
    "range of input length",
    "model token limit",
    "prompt exceeds max length",
    "reduce the length",
];
const NOT_FOUND_KEYWORDS: &[&str] = &[
    "not found",
    "not_found",
    "notfound",
    "not exist",
    "no such model",
    "unknown model",
    "invalid model",
    "invalid_model",
    "not a valid model",
    "decommissioned",
    "supported api model",
];

/// The status alone is not sufficient: an invalid API key can be a 400, and an exhausted quota a 429.
///
/// `lowercase_json` is `null` if the body is not JSON.
pub(super) fn classify_error(status: Option<u16>, lowercase_json: &str) -> ProviderErrorKind {
    let contains_any = |keywords: &[&str]| keywords.iter().any(|keyword| lowercase_json.contains(keyword));
    match status {
        Some(402) => ProviderErrorKind::QuotaExceeded,
        _ if contains_any(QUOTA_KEYWORDS) => ProviderErrorKind::QuotaExceeded,
        Some(408 | 429) => ProviderErrorKind::Unavailable,
        Some(403) if contains_any(&["model_not_found"]) => ProviderErrorKind::UnknownModel,
        // A firewall's HTML page, or a vendor that blocks this region.
        Some(403) if lowercase_json == "null" || contains_any(&["country", "region", "moderation"]) => {
            ProviderErrorKind::Other
        }
        Some(401 | 403) => ProviderErrorKind::Unauthorized,
        Some(413) => ProviderErrorKind::ContextTooLong,
        _ if contains_any(CONTEXT_KEYWORDS) => ProviderErrorKind::ContextTooLong,
        // llama.cpp returns 500 for a request that its configuration does not support.
        Some(500) if contains_any(&["not supported", "--jinja"]) => ProviderErrorKind::BadRequest,
        Some(500..) => ProviderErrorKind::Unavailable,
        Some(404) if contains_any(&["support image"]) => ProviderErrorKind::BadRequest,
        _ if contains_any(&["model", "deployment"]) && contains_any(NOT_FOUND_KEYWORDS)
            || contains_any(&["no endpoints found for"]) =>
        {
            ProviderErrorKind::UnknownModel
        }
        _ if contains_any(API_KEY_KEYWORDS) => ProviderErrorKind::Unauthorized,
        Some(404) if contains_any(&["item with id"]) => ProviderErrorKind::BadRequest,
        Some(300..400 | 404 | 405) => ProviderErrorKind::InvalidUrl,
        Some(400 | 415 | 422) => ProviderErrorKind::BadRequest,
        Some(_) => ProviderErrorKind::Other,
        None if contains_any(&["invalid_request", "invalid_prompt", "permission_error"]) => {
            ProviderErrorKind::BadRequest
        }
        None => ProviderErrorKind::Unavailable,
    }
}
