//! A provider's settings, and their validation into a [`ProviderClient`].

use std::{fmt, sync::Arc};

use reqwest::{
    Url,
    header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue},
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Map, Value};

use super::{
    Adapter, AddressPolicy, Interceptor, MediaCapabilities, Network, ProviderClient,
    adapter::AdapterBackend,
    catalog::{self, Vendor},
    endpoint::{Endpoint, EndpointConfig},
    error::Redactor,
    protocol::{BodyOptions, Protocol},
};

/// A value in the base URL's query is treated as a credential from this length.
const MIN_QUERY_SECRET_BYTES: usize = 20;

/// An invalid provider setting. The caller names the field, because hosts and tenants use different names.
#[derive(Debug)]
pub(crate) struct ConfigError {
    pub(crate) field: ConfigField,
    /// Follows the field's name in a sentence. It never contains the field's value.
    pub(crate) message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ConfigField {
    Provider,
    BaseUrl,
    ApiKey,
    Header,
    Extra,
}

impl ConfigError {
    pub(super) fn new(field: ConfigField, message: impl Into<String>) -> Self {
        Self { field, message: message.into() }
    }
}

/// The service that runs the model. Pass one to [`Builder::provider`](crate::Builder::provider), or set the `AI_*` variables.
///
/// ```
/// use ai_runtime::{Provider, serde_json::json};
///
/// let hosted = Provider::new("anthropic").api_key("sk-ant-…");
/// let local = Provider::compatible("http://localhost:11434/v1", "qwen3");
/// let tuned = Provider::new("openai").model("gpt-5.4").api_key("sk-…").extra(json!({ "service_tier": "flex" }));
/// ```
#[derive(Clone)]
#[must_use]
pub struct Provider {
    id: String,
    adapter: Option<Arc<dyn Adapter>>,
    model: String,
    base_url: String,
    api_key: SecretString,
    headers: Vec<(String, SecretString)>,
    extra_json: Vec<Value>,
    prompt_caching: bool,
    interceptor: Option<Arc<dyn Interceptor>>,
}

impl Provider {
    /// A vendor from the catalog, with its default base URL and model: `openai`, `anthropic`, `gemini`, `azure`,
    /// `deepseek`, `qwen`, `glm`, `moonshot`, `mistral`, `xai`, `groq`, `openrouter` or `compatible`.
    pub fn new(id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            adapter: None,
            model: String::new(),
            base_url: String::new(),
            api_key: SecretString::default(),
            headers: Vec::new(),
            extra_json: Vec::new(),
            prompt_caching: true,
            interceptor: None,
        }
    }

    /// Any server that implements OpenAI Chat Completions. `/chat/completions` is appended to `base_url` unchanged.
    pub fn compatible(base_url: impl Into<String>, model: impl Into<String>) -> Self {
        Self::new(catalog::COMPATIBLE_VENDOR_ID).base_url(base_url).model(model)
    }

    /// A provider of your own. `id` distinguishes its [`Echo`](super::Echo)es from those of other providers.
    pub fn custom(id: impl Into<String>, model: impl Into<String>, adapter: impl Adapter) -> Self {
        Self { adapter: Some(Arc::new(adapter)), ..Self::new(id).model(model) }
    }

    /// The model, unless an agent names another.
    pub fn model(self, name: impl Into<String>) -> Self {
        Self { model: name.into(), ..self }
    }

    /// Replaces the vendor's default base URL.
    pub fn base_url(self, url: impl Into<String>) -> Self {
        Self { base_url: url.into(), ..self }
    }

    /// The API key. It is sent only to the base URL.
    pub fn api_key(self, key: impl Into<String>) -> Self {
        Self { api_key: key.into().into(), ..self }
    }

    /// Sends this header with every request. It replaces a built-in header of the same name. Its value is redacted from
    /// errors and logs, like the API key.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into().into()));
        self
    }

    /// Merges this JSON object into every request's body. Objects are merged field by field, and `null` removes a field.
    pub fn extra(mut self, json: Value) -> Self {
        self.extra_json.push(json);
        self
    }

    /// Whether to send cache breakpoints to vendors that need them. Those charge extra for a cache write. On by default.
    pub fn prompt_caching(self, on: bool) -> Self {
        Self { prompt_caching: on, ..self }
    }

    #[cfg_attr(not(feature = "recording"), expect(dead_code))]
    pub(crate) fn with_interceptor(self, interceptor: impl Interceptor) -> Self {
        Self { interceptor: Some(Arc::new(interceptor)), ..self }
    }

    /// The capabilities that its adapter states, if it is a custom provider with this `id`.
    #[cfg_attr(not(feature = "recording"), expect(dead_code))]
    pub(crate) fn get_adapter_capabilities(&self, id: &str) -> Option<MediaCapabilities> {
        let adapter = self.adapter.as_ref()?;
        (self.id == id).then(|| adapter.media_capabilities())
    }

    /// Empty if no model is set.
    pub(crate) fn configured_model(&self) -> &str {
        self.model.trim()
    }

    /// Whether it targets a vendor's hosted API, which always requires credentials, and has none.
    pub(crate) fn is_missing_api_key(&self) -> bool {
        let is_hosted_api = self.adapter.is_none() && self.base_url.trim().is_empty();
        is_hosted_api && self.headers.is_empty() && self.get_api_key().is_empty()
    }

    /// Validates the settings without opening a socket. `address_policy` applies unless the base URL is the vendor's
    /// default.
    pub(crate) fn build_client(
        self,
        network: &Arc<Network>,
        address_policy: AddressPolicy,
    ) -> Result<ProviderClient, ConfigError> {
        let mut model = self.configured_model().to_owned();
        if let Some(adapter) = &self.adapter {
            let backend = AdapterBackend::new(adapter.clone(), self.build_redactor(None));
            return Ok(ProviderClient::new(self.id, model, Arc::new(backend), self.interceptor));
        }
        let vendor = Vendor::find_by_id(&self.id)?;
        let base_url = vendor.parse_base_url(&self.base_url)?;
        let is_default_url = vendor.parse_base_url("").is_ok_and(|default_url| default_url == base_url);
        let config = EndpointConfig {
            vendor,
            headers: self.build_headers(vendor)?,
            redactor: self.build_redactor(Some(&base_url)),
            base_url,
            body_options: BodyOptions {
                extra_fields: parse_extra_fields(self.extra_json)?,
                prompt_caching: self.prompt_caching,
            },
            address_policy: if is_default_url { AddressPolicy::Any } else { address_policy },
        };
        if model.is_empty() {
            model.push_str(vendor.default_model.unwrap_or_default());
        }
        let endpoint = Endpoint::new(config, network.clone());
        Ok(ProviderClient::new(vendor.id.to_owned(), model, Arc::new(endpoint), self.interceptor))
    }

    fn get_api_key(&self) -> &str {
        self.api_key.expose_secret().trim()
    }

    fn build_headers(&self, vendor: &Vendor) -> Result<HeaderMap, ConfigError> {
        let mut headers = HeaderMap::new();
        if matches!(vendor.protocol, Protocol::Anthropic) {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        let api_key = self.get_api_key();
        if !api_key.is_empty() {
            let (name, text) = match vendor.api_key_header {
                Some(name) => (HeaderName::from_static(name), api_key.to_owned()),
                None => (AUTHORIZATION, format!("Bearer {api_key}")),
            };
            let message = "contains a line break or another invalid character: paste it again";
            let value = parse_sensitive_value(&text).ok_or_else(|| ConfigError::new(ConfigField::ApiKey, message))?;
            headers.insert(name, value);
        }
        for (name, value) in &self.headers {
            let build_error = || ConfigError::new(ConfigField::Header, format!("`{name}` is not a valid header"));
            let header_name = HeaderName::try_from(name.trim()).map_err(|_| build_error())?;
            let header_value = parse_sensitive_value(value.expose_secret().trim()).ok_or_else(build_error)?;
            headers.insert(header_name, header_value);
        }
        Ok(headers)
    }

    fn build_redactor(&self, base_url: Option<&Url>) -> Redactor {
        let mut secrets: Vec<SecretString> = self.headers.iter().map(|(_, value)| value.clone()).collect();
        for (_, value) in base_url.into_iter().flat_map(Url::query_pairs) {
            if value.len() >= MIN_QUERY_SECRET_BYTES {
                secrets.push(value.as_ref().into());
            }
        }
        secrets.push(self.get_api_key().into());
        secrets.extend(base_url.and_then(Url::password).map(SecretString::from));
        Redactor::new(secrets)
    }
}

// The base URL is omitted as well as the API key, because gateways accept credentials in it.
impl fmt::Debug for Provider {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Provider").field("id", &self.id).field("model", &self.model).finish_non_exhaustive()
    }
}

/// `None` unless `text` is a valid ASCII header value.
fn parse_sensitive_value(text: &str) -> Option<HeaderValue> {
    if !text.is_ascii() {
        return None;
    }
    let mut value = HeaderValue::try_from(text).ok()?;
    value.set_sensitive(true);
    Some(value)
}

fn parse_extra_fields(extra_json: Vec<Value>) -> Result<Vec<Map<String, Value>>, ConfigError> {
    extra_json
        .into_iter()
        .map(|json| match json {
            Value::Object(fields) => Ok(fields),
            _ => Err(ConfigError::new(ConfigField::Extra, "must be a JSON object")),
        })
        .collect()
}
