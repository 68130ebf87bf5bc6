//! The backend of the built-in vendors: an HTTP API at one base URL, with one set of credentials.

use std::{mem, sync::Arc};

use axum::body::Bytes;
use futures_util::{FutureExt, StreamExt, TryFutureExt, TryStreamExt, future::BoxFuture};
use http_body_util::{BodyExt, Limited};
use reqwest::{
    Response, Url,
    header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue},
};
use serde::Deserialize;
use tokio::time::timeout;

use super::{
    AddressPolicy, MediaCapabilities, Network, ProviderError, ReplyStream, Request,
    backend::Backend,
    catalog::Vendor,
    error::{MAX_ERROR_BODY_BYTES, Redactor},
    network::convert_send_error,
    protocol::{BodyOptions, Protocol},
};
use crate::limits;

pub(super) struct EndpointConfig {
    pub(super) vendor: &'static Vendor,
    pub(super) base_url: Url,
    pub(super) headers: HeaderMap,
    pub(super) redactor: Redactor,
    pub(super) body_options: BodyOptions,
    pub(super) address_policy: AddressPolicy,
}

pub(super) struct Endpoint {
    config: EndpointConfig,
    network: Arc<Network>,
}

impl Backend for Endpoint {
    /// Encodes the request immediately, and sends it when the stream is first polled.
    fn stream_reply(self: Arc<Self>, request: &Request<'_>) -> ReplyStream {
        let protocol = &self.config.vendor.protocol;
        let mut url = self.build_url(protocol.get_route());
        let body = protocol.encode_request(request, &self.config.body_options, &mut url);
        let endpoint = self.clone();
        let events = async move {
            // Boxed, so that the stream does not keep the memory of this large future.
            let response = Box::pin(endpoint.send_request(url, Some(body))).await?;
            Ok(protocol.decode_response(response, endpoint.network.read_timeout()))
        };
        events.try_flatten_stream().map_err(move |error| error.redact_and_log(&self.config.redactor)).boxed()
    }

    fn media_capabilities(&self) -> MediaCapabilities {
        self.config.vendor.media_capabilities
    }

    fn list_models(&self, _default_model: &str) -> BoxFuture<'_, Result<Vec<String>, ProviderError>> {
        self.fetch_models().map_err(|error| error.redact_and_log(&self.config.redactor)).boxed()
    }

    fn check_address(&self) -> BoxFuture<'_, Result<(), ProviderError>> {
        Box::pin(async {
            match self.config.address_policy {
                AddressPolicy::Any => Ok(()),
                AddressPolicy::PublicOnly => self.network.check_public_url(&self.config.base_url).await,
            }
        })
    }

    fn get_custom_host(&self) -> Option<&str> {
        let has_default_url = self.config.vendor.default_base_url.is_some();
        if has_default_url { None } else { self.config.base_url.host_str() }
    }
}

impl Endpoint {
    pub(super) fn new(config: EndpointConfig, network: Arc<Network>) -> Self {
        Self { config, network }
    }

    fn build_url(&self, route: &str) -> Url {
        let base_url = &self.config.base_url;
        let mut url = base_url.clone();
        url.set_path(&[base_url.path().trim_end_matches('/'), route].concat());
        url
    }

    /// Sends a POST with `body`, or a GET without one. A status other than 2xx is an error.
    async fn send_request(&self, url: Url, body: Option<Vec<u8>>) -> Result<Response, ProviderError> {
        let read_timeout = self.network.read_timeout();
        let exchange = async {
            let client = self.network.get_client(&url, self.config.address_policy).await?;
            let request = match body {
                Some(body) => client
                    .post(url)
                    .body(body)
                    .header(CONTENT_TYPE, const { HeaderValue::from_static("application/json") })
                    .header(ACCEPT, const { HeaderValue::from_static("text/event-stream") }),
                None => client.get(url),
            };
            let mut response = request
                .headers(self.config.headers.clone())
                .send()
                .await
                .map_err(|error| convert_send_error(error, read_timeout))?;
            let status = response.status();
            if status.is_success() {
                return Ok(response);
            }
            let headers = mem::take(response.headers_mut());
            let error_body = read_body(response, MAX_ERROR_BODY_BYTES).await;
            Err(ProviderError::from_response(status, &headers, &error_body))
        };
        // The client's own timeout does not cover the address check, or an error body that arrives slowly.
        timeout(read_timeout, exchange).await.map_err(|_| ProviderError::from_read_timeout(read_timeout))?
    }

    async fn fetch_models(&self) -> Result<Vec<String>, ProviderError> {
        let mut url = self.build_url("/models");
        let page_size_parameter = match self.config.vendor.protocol {
            Protocol::Anthropic => Some("limit"),
            Protocol::Gemini => Some("pageSize"),
            Protocol::OpenAiChat(_) | Protocol::OpenAiResponses => None,
        };
        if let Some(parameter) = page_size_parameter {
            url.query_pairs_mut().append_pair(parameter, "1000");
        }
        let response = self.send_request(url, None).await?;
        let body = read_body(response, limits::MAX_REPLY_BYTES).await;
        let models =
            serde_json::from_slice::<ModelList>(&body).ok().and_then(|list| list.data.or(list.models)).ok_or_else(
                || ProviderError::new("The provider did not answer with a list of models; check its base URL"),
            )?;
        let mut names: Vec<_> = models
            .into_iter()
            .filter(ListedModel::supports_chat)
            .map(ListedModel::into_name)
            .filter(|name| !name.is_empty())
            .collect();
        names.sort();
        names.dedup();
        Ok(names)
    }
}

/// Gemini uses `models`, and the other protocols use `data`.
#[derive(Deserialize)]
struct ModelList {
    data: Option<Vec<ListedModel>>,
    models: Option<Vec<ListedModel>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ListedModel {
    id: Option<String>,
    name: Option<String>,
    supported_generation_methods: Option<Vec<String>>,
}

impl ListedModel {
    fn supports_chat(&self) -> bool {
        let methods = self.supported_generation_methods.as_ref();
        methods.is_none_or(|methods| methods.iter().any(|method| method == "generateContent"))
    }

    fn into_name(self) -> String {
        self.id.unwrap_or_else(|| self.name.unwrap_or_default().replace("models/", ""))
    }
}

/// Empty if reading fails or the body exceeds `max_bytes`.
async fn read_body(response: Response, max_bytes: usize) -> Bytes {
    let body = Limited::new(reqwest::Body::from(response), max_bytes);
    body.collect().await.map_or_default(|collected| collected.to_bytes())
}
