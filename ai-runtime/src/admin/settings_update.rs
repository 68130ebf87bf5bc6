//! Parsing of the settings that an administrator submits.

use schemars::JsonSchema;
use secrecy::SecretString;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use crate::{
    error::{Error, Result},
    limits,
    provider::catalog::Vendor,
    store::TenantSettings,
    types::truncate_text,
};

const MAX_NAME_BYTES: usize = 200;
const MAX_KEY_BYTES: usize = 4096;
const MAX_URL_BYTES: usize = 2048;
const MAX_ALLOWED_MODELS: usize = 200;
/// The fields that only a response has. They are ignored, so that a response can be submitted unchanged.
const RESPONSE_FIELDS: [&str; 5] = ["hasApiKey", "source", "missing", "problem", "effective"];

/// The fields that a request and a response have in common.
#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct SettingsFields {
    enabled: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    provider: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    base_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_steps: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    auto_approve_writes: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    allowed_models: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    daily_token_budget: Option<u64>,
}

impl From<&TenantSettings> for SettingsFields {
    fn from(settings: &TenantSettings) -> Self {
        Self {
            enabled: settings.enabled,
            provider: settings.provider.clone(),
            model: settings.model.clone(),
            base_url: settings.base_url.clone(),
            max_steps: settings.max_steps,
            auto_approve_writes: settings.auto_approve_writes,
            allowed_models: settings.allowed_models.clone(),
            daily_token_budget: settings.daily_token_budget,
        }
    }
}

#[derive(JsonSchema)]
pub(crate) struct SettingsUpdate {
    #[schemars(skip)]
    pub(super) enabled: Option<bool>,
    /// Whether `enabled` is the only field.
    #[schemars(skip)]
    pub(super) is_toggle: bool,
    #[schemars(flatten, with = "SettingsFields")]
    pub(super) settings: TenantSettings,
    /// Omitted or blank, it keeps the saved key. `null` removes it.
    #[schemars(rename = "apiKey", with = "Option<String>")]
    pub(super) api_key: ApiKeyUpdate,
}

pub(super) enum ApiKeyUpdate {
    /// Omitted or blank, as an untouched password field is.
    Unchanged,
    Removed,
    Replaced(SecretString),
}

impl SettingsUpdate {
    pub(crate) fn from_json(mut fields: Map<String, Value>) -> Result<Self> {
        let fields = &mut fields;
        let is_toggle = fields.len() == 1;
        let removes_key = fields.get("apiKey").is_some_and(Value::is_null);
        let api_key = match take_text(fields, "apiKey", MAX_KEY_BYTES)? {
            Some(key) => ApiKeyUpdate::Replaced(key.into()),
            None if removes_key => ApiKeyUpdate::Removed,
            None => ApiKeyUpdate::Unchanged,
        };
        let vendor = take_text(fields, "provider", MAX_NAME_BYTES)?.map(|id| Vendor::find_by_id(&id)).transpose();
        let vendor = vendor.map_err(|error| Error::invalid(format!("`provider` {}", error.message)))?;
        let base_url = take_text(fields, "baseUrl", MAX_URL_BYTES)?;
        if vendor.is_none() && (base_url.is_some() || matches!(api_key, ApiKeyUpdate::Replaced(_))) {
            return Err(Error::invalid("`provider` must be given with `apiKey` or `baseUrl`"));
        }
        let expected_steps = format!("a whole number from 1 to {}", limits::MAX_STEPS);
        let expected_budget = "a whole number, at least 1";
        let settings = TenantSettings {
            enabled: true,
            provider: vendor.map(|vendor| vendor.id.to_owned()),
            model: take_text(fields, "model", MAX_NAME_BYTES)?,
            base_url: match (vendor, base_url) {
                (Some(vendor), Some(base_url)) => normalize_base_url(vendor, &base_url)?,
                _ => None,
            },
            max_steps: take_field(fields, "maxSteps", &expected_steps, |steps| {
                (1..=limits::MAX_STEPS).contains(steps)
            })?,
            auto_approve_writes: take_field(fields, "autoApproveWrites", "true or false", |_| true)?,
            allowed_models: take_allowed_models(fields)?,
            daily_token_budget: take_field(fields, "dailyTokenBudget", expected_budget, |&tokens| tokens > 0)?,
            sealed_key: None,
        };
        let enabled = take_field(fields, "enabled", "true or false", |_| true)?;
        if let Some(unknown_field) = fields.keys().find(|name| !RESPONSE_FIELDS.contains(&name.as_str())) {
            return Err(Error::invalid(format!("`{}` is not a setting", truncate_text(unknown_field, 40))));
        }
        Ok(Self { enabled, is_toggle, settings, api_key })
    }

    /// The saved key is kept only for the provider and base URL that it was saved with.
    pub(super) fn keeps_saved_key(&self, saved: &TenantSettings) -> bool {
        matches!(self.api_key, ApiKeyUpdate::Unchanged)
            && self.settings.provider == saved.provider
            && self.settings.base_url == saved.base_url
    }

    pub(super) fn new_api_key(&self) -> Option<&SecretString> {
        if let ApiKeyUpdate::Replaced(key) = &self.api_key { Some(key) } else { None }
    }
}

/// Returns the canonical form of the base URL, or `None` for the vendor's default.
fn normalize_base_url(vendor: &Vendor, input: &str) -> Result<Option<String>> {
    let url = vendor.parse_base_url(input).map_err(|error| Error::invalid(format!("`baseUrl` {}", error.message)))?;
    let is_credential =
        |name: &str| ["key", "token", "secret", "password"].iter().any(|word| name.to_lowercase().contains(word));
    let has_userinfo = !url.username().is_empty() || url.password().is_some();
    if has_userinfo || url.query_pairs().any(|(name, _)| is_credential(&name)) {
        let message = "`baseUrl` is stored and shown as it is, so it cannot hold a password or a key: use `apiKey`";
        return Err(Error::invalid(message));
    }
    if vendor.parse_base_url("").is_ok_and(|default_url| default_url == url) {
        return Ok(None);
    }
    let text = if url.query().is_some() { url.as_str() } else { url.as_str().trim_end_matches('/') };
    Ok(Some(text.to_owned()))
}

/// The error never quotes the value, which may be a key in the wrong field.
fn take_field<T: DeserializeOwned>(
    fields: &mut Map<String, Value>,
    name: &str,
    expected: &str,
    is_valid: impl Fn(&T) -> bool,
) -> Result<Option<T>> {
    match serde_json::from_value::<Option<T>>(fields.remove(name).unwrap_or_default()) {
        Ok(value) if value.as_ref().is_none_or(is_valid) => Ok(value),
        _ => Err(Error::invalid(format!("`{name}` must be {expected}"))),
    }
}

fn take_text(fields: &mut Map<String, Value>, name: &str, max_bytes: usize) -> Result<Option<String>> {
    let expected = format!("one line of text, of at most {max_bytes} bytes");
    let text = take_field(fields, name, &expected, |text: &String| is_single_line(text, max_bytes))?;
    Ok(text.map(|text| trim_invisible(&text).to_owned()).filter(|text| !text.is_empty()))
}

fn take_allowed_models(fields: &mut Map<String, Value>) -> Result<Option<Vec<String>>> {
    let is_valid_name = |name: &String| is_single_line(name, MAX_NAME_BYTES) && !trim_invisible(name).is_empty();
    let is_valid_list = |names: &Vec<String>| names.len() <= MAX_ALLOWED_MODELS && names.iter().all(is_valid_name);
    let expected = format!("a list of at most {MAX_ALLOWED_MODELS} names");
    let names = take_field(fields, "allowedModels", &expected, is_valid_list)?;
    Ok(names.map(|names| names.iter().map(|name| trim_invisible(name).to_owned()).collect()))
}

fn is_single_line(text: &str, max_bytes: usize) -> bool {
    text.len() <= max_bytes && !trim_invisible(text).contains(char::is_control)
}

/// Text that is copied from a web page can include zero-width characters.
fn trim_invisible(text: &str) -> &str {
    text.trim_matches(|character: char| character.is_whitespace() || matches!(character, '\u{200b}' | '\u{feff}'))
}
