//! The built-in vendors, and how each deviates from its protocol.

use reqwest::Url;

use super::{
    ConfigError, ConfigField, MediaCapabilities,
    protocol::{ChatDialect, JsonMode, Protocol, ReasoningEcho, ReasoningField},
};

pub(crate) const COMPATIBLE_VENDOR_ID: &str = "compatible";

#[derive(Debug)]
pub(crate) struct Vendor {
    pub(crate) id: &'static str,
    pub(crate) label: &'static str,
    pub(crate) default_base_url: Option<&'static str>,
    pub(crate) default_model: Option<&'static str>,
    pub(super) protocol: Protocol,
    /// The header whose value is the API key. If `None`, the key is sent as a bearer token.
    pub(super) api_key_header: Option<&'static str>,
    pub(crate) media_capabilities: MediaCapabilities,
}

const DEFAULT_DIALECT: ChatDialect = ChatDialect {
    uses_max_completion_tokens: false,
    reasoning_field: ReasoningField::Effort,
    json_mode: JsonMode::Schema,
    reasoning_echo: ReasoningEcho::IfReceived,
    is_mistral: false,
    forwards_cache_control: false,
};
const STRICT_DIALECT: ChatDialect = ChatDialect { reasoning_echo: ReasoningEcho::Never, ..DEFAULT_DIALECT };
const THINKING_DIALECT: ChatDialect =
    ChatDialect { reasoning_field: ReasoningField::Thinking, json_mode: JsonMode::Object, ..DEFAULT_DIALECT };

pub(crate) static VENDORS: [Vendor; 13] = [
    Vendor {
        protocol: Protocol::OpenAiResponses,
        media_capabilities: MediaCapabilities::ALL,
        ..Vendor::new_hosted("openai", "OpenAI", "https://api.openai.com/v1", "gpt-5.6-terra")
    },
    Vendor {
        protocol: Protocol::Anthropic,
        api_key_header: Some("x-api-key"),
        media_capabilities: MediaCapabilities::ALL,
        ..Vendor::new_hosted("anthropic", "Anthropic", "https://api.anthropic.com/v1", "claude-sonnet-5-6")
    },
    Vendor {
        protocol: Protocol::Gemini,
        api_key_header: Some("x-goog-api-key"),
        media_capabilities: MediaCapabilities::INLINE,
        ..Vendor::new_hosted(
            "gemini",
            "Google Gemini",
            "https://generativelanguage.googleapis.com/v1beta",
            "gemini-flash-latest",
        )
    },
    Vendor {
        protocol: Protocol::OpenAiChat(ChatDialect {
            uses_max_completion_tokens: true,
            json_mode: JsonMode::SchemaWithTools,
            ..STRICT_DIALECT
        }),
        api_key_header: Some("api-key"),
        ..Vendor::new("azure", "Azure OpenAI")
    },
    Vendor {
        protocol: Protocol::OpenAiChat(ChatDialect { reasoning_echo: ReasoningEcho::Always, ..THINKING_DIALECT }),
        media_capabilities: MediaCapabilities::NONE,
        ..Vendor::new_hosted("deepseek", "DeepSeek", "https://api.deepseek.com", "deepseek-flash")
    },
    Vendor {
        protocol: Protocol::OpenAiChat(ChatDialect {
            reasoning_field: ReasoningField::EnableThinking,
            ..THINKING_DIALECT
        }),
        ..Vendor::new_hosted("qwen", "Qwen", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "qwen3.7-plus")
    },
    Vendor {
        protocol: Protocol::OpenAiChat(THINKING_DIALECT),
        ..Vendor::new_hosted("glm", "GLM", "https://api.z.ai/api/paas/v4", "glm-5.3")
    },
    Vendor {
        protocol: Protocol::OpenAiChat(ChatDialect { reasoning_echo: ReasoningEcho::Always, ..THINKING_DIALECT }),
        ..Vendor::new_hosted("moonshot", "Moonshot", "https://api.moonshot.ai/v1", "kimi-k3")
    },
    Vendor {
        protocol: Protocol::OpenAiChat(ChatDialect { is_mistral: true, ..STRICT_DIALECT }),
        ..Vendor::new_hosted("mistral", "Mistral", "https://api.mistral.ai/v1", "mistral-large-latest")
    },
    Vendor::new_hosted("xai", "xAI", "https://api.x.ai/v1", "grok-4.7"),
    Vendor {
        protocol: Protocol::OpenAiChat(STRICT_DIALECT),
        ..Vendor::new_hosted("groq", "Groq", "https://api.groq.com/openai/v1", "openai/gpt-oss-120b")
    },
    Vendor {
        protocol: Protocol::OpenAiChat(ChatDialect {
            reasoning_field: ReasoningField::NestedEffort,
            forwards_cache_control: true,
            ..STRICT_DIALECT
        }),
        media_capabilities: MediaCapabilities::INLINE,
        ..Vendor::new_hosted("openrouter", "OpenRouter", "https://openrouter.ai/api/v1", "openrouter/auto")
    },
    Vendor::new(COMPATIBLE_VENDOR_ID, "OpenAI-compatible (Ollama, vLLM, LiteLLM, llama.cpp)"),
];

impl Vendor {
    /// A Chat Completions vendor without a default base URL or model.
    const fn new(id: &'static str, label: &'static str) -> Self {
        Self {
            id,
            label,
            default_base_url: None,
            default_model: None,
            protocol: Protocol::OpenAiChat(DEFAULT_DIALECT),
            api_key_header: None,
            media_capabilities: MediaCapabilities::IMAGES,
        }
    }

    const fn new_hosted(id: &'static str, label: &'static str, base_url: &'static str, model: &'static str) -> Self {
        Self { default_base_url: Some(base_url), default_model: Some(model), ..Self::new(id, label) }
    }

    pub(crate) fn find_by_id(id: &str) -> Result<&'static Self, ConfigError> {
        VENDORS.iter().find(|vendor| vendor.id.eq_ignore_ascii_case(id.trim())).ok_or_else(|| {
            let vendor_ids: Vec<_> = VENDORS.iter().map(|vendor| vendor.id).collect();
            ConfigError::new(ConfigField::Provider, format!("must be one of {}", vendor_ids.join(", ")))
        })
    }

    pub(crate) fn requires_api_key(&self) -> bool {
        self.id != COMPATIBLE_VENDOR_ID
    }

    /// Parses and normalises a base URL. A blank `input` means the vendor's default.
    pub(crate) fn parse_base_url(&self, input: &str) -> Result<Url, ConfigError> {
        let text = match input.trim() {
            "" => self.default_base_url.ok_or_else(|| {
                ConfigError::new(ConfigField::BaseUrl, format!("must be set for the provider `{}`", self.id))
            })?,
            text => text,
        };
        let build_error = |reason: &str| {
            ConfigError::new(ConfigField::BaseUrl, format!("must be like `https://host.example/v1`: {reason}"))
        };
        let mut url = match Url::parse(text) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => url,
            Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
                return Err(build_error("it does not start with `http://` or `https://`"));
            }
            Err(error) => return Err(build_error(&error.to_string())),
        };
        // Users paste the full endpoint URL that a vendor's console shows.
        let base_path = url.path().trim_end_matches('/').trim_suffix(self.protocol.get_route()).to_owned();
        url.set_path(&base_path);
        url.set_fragment(None);
        Ok(url)
    }
}
