//! Parsing of the `AI_*` variables.

use std::{collections::BTreeMap, ffi::OsString, fmt::Display, ops::RangeInclusive, str::FromStr, time::Duration};

use super::DAY;
use crate::provider::{Provider, catalog::COMPATIBLE_VENDOR_ID};

/// The `AI_*` variables, and the configuration errors found so far. An empty variable counts as unset.
pub(crate) struct Environment {
    variables: BTreeMap<String, OsString>,
    errors: Vec<String>,
}

impl Environment {
    pub(crate) fn new(variables: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        let variables = variables.into_iter().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
        Self { variables: variables.filter(|(name, _)| name.starts_with("AI_")).collect(), errors: Vec::new() }
    }

    pub(crate) fn report_error(&mut self, error: impl Display) {
        self.errors.push(error.to_string());
    }

    pub(crate) fn into_errors(self) -> Vec<String> {
        self.errors
    }

    /// Reads all of the provider's settings or none, so that a key is never sent to a base URL from another source.
    pub(super) fn read_provider(&mut self) -> Option<Provider> {
        let vendor_id = self.read_text("AI_PROVIDER");
        let base_url = self.read_text("AI_BASE_URL");
        if vendor_id.is_none() && base_url.is_none() {
            return None;
        }
        let provider = Provider::new(vendor_id.as_deref().unwrap_or(COMPATIBLE_VENDOR_ID))
            .base_url(base_url.unwrap_or_default())
            .model(self.read_text("AI_MODEL").unwrap_or_default())
            .api_key(self.read_text("AI_API_KEY").unwrap_or_default());
        Some(provider)
    }

    /// Each `AI_<MODULE>_MODEL`, keyed by the variable's name.
    pub(super) fn read_module_models(&mut self) -> BTreeMap<String, String> {
        let names: Vec<_> = self.variables.keys().filter(|name| name.ends_with("_MODEL")).cloned().collect();
        names.into_iter().filter_map(|name| Some((name.clone(), self.read_text(&name)?))).collect()
    }

    /// Reads a comma-separated list.
    pub(super) fn read_list(&mut self, name: &str) -> Vec<String> {
        let text = self.read_text(name).unwrap_or_default();
        text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
    }

    /// Reads the file whose path is in the variable.
    pub(super) fn read_file(&mut self, name: &str) -> Option<Vec<u8>> {
        let contents = std::fs::read(self.read_text(name)?);
        contents.map_err(|error| self.report_error(format!("{name} cannot be read: {error}"))).ok()
    }

    pub(crate) fn read_text(&mut self, name: &str) -> Option<String> {
        let text = self.variables.get(name)?.to_str().map(|text| text.trim().to_owned());
        if text.is_none() {
            self.report_error(format!("{name} is not valid UTF-8"));
        }
        text.filter(|text| !text.is_empty())
    }

    /// `builder_value` takes precedence over the variable, and must be in the same `range`.
    pub(super) fn read_number<N>(&mut self, name: &str, builder_value: Option<N>, range: RangeInclusive<N>) -> Option<N>
    where
        N: FromStr + Display + PartialOrd,
    {
        let text = builder_value.map(|number| number.to_string()).or_else(|| self.read_text(name))?;
        let number = text.parse().ok().filter(|number| range.contains(number));
        if number.is_none() {
            let (min, max) = range.into_inner();
            self.report_error(format!("{name} must be a whole number from {min} to {max}, not `{text}`"));
        }
        number
    }

    pub(super) fn read_bool(&mut self, name: &str) -> Option<bool> {
        let text = self.read_text(name)?;
        match text.to_ascii_lowercase().as_str() {
            "true" | "1" | "yes" | "on" => Some(true),
            "false" | "0" | "no" | "off" => Some(false),
            _ => {
                self.report_error(format!("{name} must be `true` or `false`, not `{text}`"));
                None
            }
        }
    }

    /// Checks the range of a duration that was given to the builder's `method`.
    pub(super) fn check_duration(&mut self, method: &str, duration: Option<Duration>, max_days: u32) {
        if let Some(duration) = duration
            && !(Duration::from_secs(1)..=DAY * max_days).contains(&duration)
        {
            self.report_error(format!("`{method}` must be from 1 second to {max_days} days, not {duration:?}"));
        }
    }
}

impl Provider {
    /// Whether `AI_PROVIDER` or `AI_BASE_URL` is set, for a host that would otherwise fall back on something else.
    pub fn is_in_environment() -> bool {
        let mut environment = Environment::new(std::env::vars_os());
        environment.read_provider().is_some() || !environment.errors.is_empty()
    }
}
