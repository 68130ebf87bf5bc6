//! Parses the body and headers of an error response, in all the formats that vendors use.

use std::time::{Duration, SystemTime};

use axum::http::HeaderMap;
use serde_json::Value;

use crate::types::parse_json_lenient;

pub(in crate::provider) const MAX_ERROR_BODY_BYTES: usize = 64 * 1024;
/// About one year, so that a sum of delays cannot overflow.
const MAX_DELAY_SECONDS: f64 = 3.2e7;

pub(super) struct ErrorBody {
    /// The only part of the body that may be shown or logged.
    pub(super) message: Option<String>,
    /// An HTTP error status that the body states.
    pub(super) status: Option<u16>,
    pub(super) retry_after: Option<Duration>,
    /// The whole error, for keyword matching.
    pub(super) lowercase_json: String,
}

impl ErrorBody {
    pub(super) fn parse(body: &[u8]) -> Self {
        let mut body_prefix = body.get(..MAX_ERROR_BODY_BYTES).unwrap_or(body).to_vec();
        let root: Value = parse_json_lenient(&mut body_prefix).unwrap_or_default();
        let envelope = root.get(0).unwrap_or(&root);
        let error = envelope.get("error").unwrap_or(envelope);
        // OpenRouter's own message is generic. The upstream provider's body is in `metadata.raw`.
        let upstream_body = error["metadata"]["raw"]
            .as_str()
            .map(|text| serde_json::from_str(text).unwrap_or_else(|_| Value::from(text)));
        let message = upstream_body.as_ref().and_then(find_message).or_else(|| find_message(envelope));
        let code = ["code", "status_code", "status"].iter().find_map(|key| u16::try_from(error[key].as_u64()?).ok());
        Self {
            message: message.map(str::to_owned),
            status: code.filter(|code| (400..600).contains(code)),
            retry_after: find_retry_delay(error),
            lowercase_json: envelope.to_string().to_lowercase(),
        }
    }
}

fn find_message(value: &Value) -> Option<&str> {
    match value {
        Value::String(text) => Some(text),
        Value::Array(items) => find_message(items.first()?),
        Value::Object(fields) => {
            ["error", "message", "detail", "msg"].iter().find_map(|&key| find_message(fields.get(key)?))
        }
        _ => None,
    }
}

/// Google's `RetryInfo`, such as `"retryDelay": "34.4s"`.
fn find_retry_delay(error: &Value) -> Option<Duration> {
    let details = error["details"].as_array()?;
    details.iter().filter_map(|detail| detail["retryDelay"].as_str()?.strip_suffix('s')).find_map(parse_seconds)
}

/// Reads `Retry-After-Ms`, or else `Retry-After` as seconds or an HTTP date.
pub(super) fn parse_retry_after(headers: &HeaderMap) -> Option<Duration> {
    let get_header = |name| headers.get(name)?.to_str().ok();
    if let Some(scaled_delay) = get_header("retry-after-ms").and_then(parse_seconds) {
        return Some(scaled_delay / 1000);
    }
    let value = get_header("retry-after")?;
    parse_seconds(value).or_else(|| {
        let retry_at = httpdate::parse_http_date(value).ok()?;
        Some(retry_at.duration_since(SystemTime::now()).unwrap_or_default())
    })
}

fn parse_seconds(text: &str) -> Option<Duration> {
    let seconds: f64 = text.trim().parse().ok()?;
    Duration::try_from_secs_f64(seconds.clamp(0.0, MAX_DELAY_SECONDS)).ok()
}
