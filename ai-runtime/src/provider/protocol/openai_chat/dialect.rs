//! How one vendor's Chat Completions requests differ from OpenAI's.

#[derive(Debug)]
pub(in crate::provider) struct ChatDialect {
    /// Whether the output limit is named `max_completion_tokens` instead of `max_tokens`.
    pub(in crate::provider) uses_max_completion_tokens: bool,
    pub(in crate::provider) reasoning_field: ReasoningField,
    pub(in crate::provider) json_mode: JsonMode,
    pub(in crate::provider) reasoning_echo: ReasoningEcho,
    /// Mistral rejects `stream_options`, and a user message that directly follows a tool result.
    pub(in crate::provider) is_mistral: bool,
    /// Whether it forwards `cache_control` to Anthropic's models.
    pub(in crate::provider) forwards_cache_control: bool,
}

/// The request field that controls reasoning.
#[derive(Debug)]
pub(in crate::provider) enum ReasoningField {
    /// `"reasoning_effort": "low"`
    Effort,
    /// `"reasoning": {"effort": "low"}`
    NestedEffort,
    /// `"thinking": {"type": "enabled"}`
    Thinking,
    /// `"enable_thinking": true`
    EnableThinking,
}

/// When an assistant message with calls includes `reasoning_content`.
#[derive(Debug)]
pub(in crate::provider) enum ReasoningEcho {
    Never,
    IfReceived,
    /// The vendor rejects a call without the field, even one that another model made.
    Always,
}

/// The supported `response_format`.
#[derive(Debug, PartialEq, Eq)]
pub(in crate::provider) enum JsonMode {
    /// Only `json_object`.
    Object,
    /// `json_schema`. In a request with tools it is rejected, or prevents the model from calling them.
    Schema,
    /// `json_schema`, also in a request with tools.
    SchemaWithTools,
}
