//! Disables optional parts of a request that a model rejects.
//!
//! The options that a model accepts change often, and a deployment's name does not identify its model. So when an
//! error names an optional part, the request is repeated without it.

use super::{ProviderError, ProviderErrorKind, Request};
use crate::definition::ModelOptions;

const ECHO_KEYWORDS: &[&str] =
    &["signature", "encrypted", "item '", "item with id", "`thinking`", "reasoning_content", "reasoning_details"];
const REASONING_KEYWORDS: &[&str] = &["reasoning", "thinking", "effort"];
const SCHEMA_KEYWORDS: &[&str] =
    &["schema", "response_format", "output_config.format", "json mode", "mime type", "grammar"];
const FILE_KEYWORDS: &[&str] = &[
    "image",
    "vision",
    "multimodal",
    "multi-modal",
    "pdf",
    "file",
    "content type",
    "content must",
    "download",
    "document",
];

/// The optional parts of a request that the model has rejected during a run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DisabledOptions {
    /// The agent's `temperature`.
    pub temperature: bool,
    /// The agent's `reasoning`.
    pub reasoning: bool,
    /// Echoes. A signature is valid for one account, and for some models only while all earlier messages are unchanged.
    pub echo: bool,
    /// Native images and PDFs in earlier turns, so that one corrupt file does not block later ones.
    pub earlier_files: bool,
    /// All native images and PDFs.
    pub files: bool,
    /// The vendor's enforcement of the output schema. The runtime still validates the output.
    pub output_schema: bool,
    /// The vendor's default name for the output limit. Chat Completions has `max_tokens` and `max_completion_tokens`.
    pub token_limit_name: bool,
}

impl DisabledOptions {
    /// Removes the disabled values from `options`.
    pub(crate) fn filter_options(self, mut options: ModelOptions) -> ModelOptions {
        if self.temperature {
            options.temperature = None;
        }
        if self.reasoning {
            options.reasoning = None;
        }
        options
    }

    /// The disabled options of `request` plus one, if `error` names an optional part that `request` contains.
    pub(crate) fn from_rejection(error: &ProviderError, request: &Request<'_>) -> Option<Self> {
        if error.kind() != ProviderErrorKind::BadRequest {
            return None;
        }
        let message = error.get_most_specific_message().to_lowercase();
        let mentions_any = |keywords: &[&str]| keywords.iter().any(|keyword| message.contains(keyword));
        let options = request.options;
        let file_message_count = request.history.count_messages_with_files();
        // A Responses request asks for encrypted reasoning even before the history has an echo.
        let uses_echo = request.history.has_echo() || message.contains("encrypted content is not");

        let mut disabled = request.disabled_options;
        let option_name = if !disabled.echo && uses_echo && mentions_any(ECHO_KEYWORDS) {
            disabled.echo = true;
            "the echoed reasoning"
        } else if !disabled.temperature && options.temperature.is_some() && message.contains("temperature") {
            disabled.temperature = true;
            "`temperature`"
        } else if !disabled.reasoning && options.reasoning.is_some() && mentions_any(REASONING_KEYWORDS) {
            disabled.reasoning = true;
            "`reasoning`"
        } else if !disabled.output_schema && request.output.is_some() && mentions_any(SCHEMA_KEYWORDS) {
            disabled.output_schema = true;
            "the output schema"
        } else if !disabled.earlier_files && file_message_count > 1 && mentions_any(FILE_KEYWORDS) {
            disabled.earlier_files = true;
            "earlier files"
        } else if !disabled.files && file_message_count > 0 && mentions_any(FILE_KEYWORDS) {
            disabled.files = true;
            "images and PDFs"
        } else if !disabled.token_limit_name
            && options.max_output_tokens.is_some()
            && message.contains("max_completion_tokens")
        {
            disabled.token_limit_name = true;
            "the name of the token limit"
        } else {
            return None;
        };
        tracing::warn!(model = request.model, "the model rejected {option_name}; retrying without it");
        Some(disabled)
    }
}
