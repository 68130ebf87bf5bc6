//! Axum extractors. Every rejection is an [`Error`], so that all have the same format.

use std::marker::PhantomData;

use axum::{
    body::Body,
    extract::{FromRequest, FromRequestParts, Path, Request},
    http::{HeaderMap, header, request::Parts},
};
use futures_util::StreamExt;
use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};

use super::request_body::{MAX_PARSE_ERROR_BYTES, build_parse_error};
use crate::{
    error::{Error, ErrorCode, Result},
    execution::HostRouter,
    limits,
    policy::check_admin,
    types::{Caller, parse_json_lenient, truncate_text},
};

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Error;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self> {
        let caller = request.extensions.get::<Self>().cloned();
        let caller = caller.ok_or_else(|| Error::new(ErrorCode::Unauthenticated, "Sign in first"))?;
        Ok(match request.extensions.get::<HostRouter>() {
            Some(host) => host.link_caller(caller, request),
            None => caller,
        })
    }
}

/// A caller who may manage their tenant's assistant.
pub(super) struct Admin(pub(super) Caller);

impl<S: Sync> FromRequestParts<S> for Admin {
    type Rejection = Error;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self> {
        let caller = Caller::from_request_parts(request, state).await?;
        check_admin(&caller, !request.method.is_safe())?;
        Ok(Self(caller))
    }
}

/// The id in the path, ignoring any parameters of the host's prefix.
#[derive(Deserialize)]
pub(super) struct PathId {
    #[serde(rename = "ai_id")]
    pub(super) id: String,
}

impl<S: Send + Sync> FromRequestParts<S> for PathId {
    type Rejection = Error;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self> {
        let Path(id) = Path::from_request_parts(request, state)
            .await
            .map_err(|_| Error::invalid("The path is not valid UTF-8"))?;
        Ok(id)
    }
}

pub(super) struct Query<T>(pub(super) T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Error;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self> {
        let query = axum::extract::Query::try_from_uri(&request.uri);
        query
            .map(|query| Self(query.0))
            .map_err(|rejection| Error::invalid(truncate_text(&rejection.body_text(), MAX_PARSE_ERROR_BYTES)))
    }
}

/// A `T` as JSON of at most `LIMIT` bytes, kept so that what is parsed from it can borrow.
pub(super) struct JsonBody<T, const LIMIT: usize = { limits::MAX_BODY_BYTES }>(Vec<u8>, PhantomData<fn() -> T>);

impl<S: Sync, T, const LIMIT: usize> FromRequest<S> for JsonBody<T, LIMIT> {
    type Rejection = Error;

    async fn from_request(request: Request<Body>, _: &S) -> Result<Self> {
        let build_size_error = || Error::too_large("The request body", LIMIT);
        if read_content_length(request.headers()).is_some_and(|length| length > LIMIT) {
            return Err(build_size_error());
        }
        let mut body = Vec::new();
        let mut chunks = request.into_body().into_data_stream();
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|error| Error::invalid(format!("The request body cannot be read: {error}")))?;
            if body.len() + chunk.len() > LIMIT {
                return Err(build_size_error());
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Self(body, PhantomData))
    }
}

impl<T, const LIMIT: usize> JsonBody<T, LIMIT> {
    pub(super) fn parse(mut self) -> Result<T>
    where
        T: DeserializeOwned,
    {
        self.parse_as()
    }

    /// For a `T` that borrows, or that is read by hand. An empty body reads as `{}`.
    pub(super) fn parse_as<'a, U: Deserialize<'a>>(&'a mut self) -> Result<U> {
        match self.0.trim_ascii_start().first() {
            None => self.0 = b"{}".to_vec(),
            // serde would read an array as the fields in order.
            Some(b'[') => return Err(Error::invalid("The request body must be a JSON object")),
            Some(_) => {}
        }
        parse_json_lenient(&mut self.0).map_err(build_parse_error)
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct AgentQuery {
    /// The agent's id, unless the body names it.
    agent: Option<String>,
}

impl AgentQuery {
    pub(super) fn new(agent_id: String) -> Self {
        Self { agent: Some(agent_id) }
    }

    /// The AI SDK's client cannot keep a query on every request, so the body may name the agent instead.
    pub(super) fn resolve_agent_id(self, body_agent_id: Option<String>) -> Result<String> {
        self.agent.or(body_agent_id).ok_or_else(|| Error::invalid("Name the agent: add `?agent=ID`"))
    }
}

pub(super) fn read_content_length(headers: &HeaderMap) -> Option<usize> {
    headers.get(header::CONTENT_LENGTH)?.to_str().ok()?.parse().ok()
}
