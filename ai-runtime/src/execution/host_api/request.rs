//! Building and sending one request to a route of the host.

use axum::{
    body::{Body, Bytes},
    http::{Method, Request, StatusCode, header, request},
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{Value, value::RawValue};

use super::HostApi;
use crate::{
    definition::{ToolError, ToolResult},
    limits,
    types::{Json, truncate_text},
};

/// How much of a response body an error message quotes.
const MAX_ERROR_BODY_BYTES: usize = limits::MAX_RESULT_BYTES / 4;
/// Every character except the unreserved ones of RFC 3986.
const PATH_SEGMENT_ENCODE_SET: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// A request to one of the host's routes. Errors in building it are returned by [`send`](Self::send).
#[must_use = "a request does nothing until it is sent"]
pub struct HostRequest<'a> {
    host_api: &'a HostApi,
    method: Method,
    route: &'static str,
    builder: request::Builder,
    path_params: Vec<(&'static str, String)>,
    query: Result<String, serde_urlencoded::ser::Error>,
    body: serde_json::Result<Vec<u8>>,
}

impl<'a> HostRequest<'a> {
    pub(super) fn new(host_api: &'a HostApi, method: Method, route: &'static str) -> Self {
        let builder = Request::builder().method(method.clone()).header(header::ACCEPT, "application/json");
        Self {
            host_api,
            method,
            route,
            builder,
            path_params: Vec::new(),
            query: Ok(String::new()),
            body: Ok(Vec::new()),
        }
    }
}

impl HostRequest<'_> {
    /// Replaces `{name}` in the route with `value`, encoded as one path segment.
    pub fn param(mut self, name: &'static str, value: impl ToString) -> Self {
        self.path_params.push((name, value.to_string()));
        self
    }

    /// Sets the query string from a struct or a list of pairs.
    pub fn query(self, query: impl Serialize) -> Self {
        Self { query: serde_urlencoded::to_string(query), ..self }
    }

    /// Sets a JSON body.
    pub fn json(self, body: impl Serialize) -> Self {
        self.with_body("application/json", serde_json::to_vec(&body))
    }

    /// Adds a header, such as `If-Match` or `Idempotency-Key`. The caller's credentials cannot be replaced.
    pub fn header(self, name: &'static str, value: impl ToString) -> Self {
        Self { builder: self.builder.header(name, value.to_string()), ..self }
    }

    /// Sends the request. A 2xx status always succeeds, because the route has already had its effect: the result is the
    /// body as JSON, or as a string if it is not JSON, or `null` if it is empty.
    ///
    /// A 412 is [`ToolError::stale`], and any other 4xx is an error whose body is sent to the model. Any other status is
    /// a private error, which is logged.
    pub async fn send(self) -> ToolResult<Value> {
        let method = self.method.clone();
        let route = self.route;
        let (status, body) = self.execute_request().await?;
        if status.is_success() {
            return Ok(parse_success_body(&body));
        }
        if status == StatusCode::PRECONDITION_FAILED {
            return Err(ToolError::stale());
        }
        let body_text = truncate_text(&String::from_utf8_lossy(&body), MAX_ERROR_BODY_BYTES);
        if status.is_client_error() {
            return Err(ToolError::new(format!("{status}: {body_text}").trim_end_matches([':', ' '])));
        }
        Err(format!("{method} {route} answered {status}: {body_text}").into())
    }

    /// Like [`send`](Self::send), but returns every status to the tool, and preserves the JSON text of the body: the
    /// order of its fields and the precision of its numbers.
    pub async fn fetch(self) -> ToolResult<(StatusCode, Json)> {
        let (status, body) = self.execute_request().await?;
        let json = match serde_json::from_slice::<&RawValue>(&body) {
            Ok(raw_json) => Json::try_serialize(raw_json)?,
            Err(_) if body.is_empty() => Json::try_serialize(&Value::Null)?,
            Err(_) => Json::try_serialize(&String::from_utf8_lossy(&body))?,
        };
        Ok((status, json))
    }

    pub(super) fn with_body(self, media_type: &str, body: serde_json::Result<Vec<u8>>) -> Self {
        Self { body, ..self }.header("content-type", media_type)
    }

    async fn execute_request(self) -> ToolResult<(StatusCode, Bytes)> {
        let link = self.host_api.authorize_request(&self.method, self.route)?;
        let path = build_path(self.route, &self.path_params)?;
        let query = self.query?;
        let uri = if query.is_empty() { path } else { format!("{path}?{query}") };
        let request = self.builder.uri(uri).body(Body::from(self.body?))?;

        let response = link.send_request(request).await;
        let status = response.status();
        let body = axum::body::to_bytes(response.into_body(), limits::MAX_HOST_RESPONSE_BYTES).await?;
        Ok((status, body))
    }
}

fn parse_success_body(body: &[u8]) -> Value {
    if body.is_empty() {
        return Value::Null;
    }
    serde_json::from_slice(body).unwrap_or_else(|_| String::from_utf8_lossy(body).into())
}

/// Replaces each placeholder of `route` with its percent-encoded value from `path_params`.
fn build_path(route: &str, path_params: &[(&str, String)]) -> ToolResult<String> {
    let mut path = route.to_owned();
    for (name, value) in path_params {
        let placeholder = format!("{{{name}}}");
        if !path.contains(&placeholder) {
            return Err(format!("the route {route} has no {placeholder}").into());
        }
        // Encoding does not hide dot segments from a handler or proxy that decodes the value and uses it as a path.
        let has_dot_segment = value.split(['/', '\\']).any(|segment| segment == "." || segment == "..");
        if value.is_empty() || has_dot_segment {
            return Err(ToolError::new(format!("`{name}` cannot be empty, or hold `.` or `..` as a path segment.")));
        }
        path = path.replace(&placeholder, &utf8_percent_encode(value, PATH_SEGMENT_ENCODE_SET).to_string());
    }
    if path.contains('{') {
        return Err(format!("the route {route} has a parameter that was not filled").into());
    }
    Ok(path)
}
