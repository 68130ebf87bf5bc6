//! Request options that depend on the model's name.

use crate::provider::Request;

/// The first two numbers after `family` in `model`, ignoring dates: `(4, 5)` for `claude-sonnet-4-5-20250929` and for
/// `gpt-4.5`.
pub(super) fn parse_model_version(model: &str, family: &str) -> Option<(u32, u32)> {
    let (_, suffix) = model.split_once(family)?;
    let mut numbers = suffix
        .split(|character: char| !character.is_ascii_digit())
        .filter(|digits| !digits.is_empty())
        .take_while(|digits| digits.len() <= 2)
        .filter_map(|digits| digits.parse().ok());
    let major = numbers.next()?;
    let minor = numbers.next().unwrap_or(0);
    Some((major, minor))
}

/// OpenAI's reasoning models reject `temperature` unless the reasoning effort is `none`.
pub(super) fn get_openai_temperature(request: &Request<'_>) -> Option<f64> {
    let temperature = request.options.temperature?;
    let is_reasoning = is_openai_reasoning_model(request.model) && request.options.reasoning != Some("none");
    (!is_reasoning).then_some(temperature)
}

fn is_openai_reasoning_model(model: &str) -> bool {
    if let Some(suffix) = model.strip_prefix('o') {
        return suffix.starts_with(|character: char| character.is_ascii_digit());
    }
    model.starts_with("gpt-") && parse_model_version(model, "gpt-").is_some_and(|(major, _)| (5..10).contains(&major))
}

/// The token budget for `effort`, for models that take a budget instead of an effort.
pub(super) fn get_thinking_budget(effort: &str) -> u32 {
    match effort {
        "none" => 0,
        "minimal" => 1024,
        "low" => 2048,
        "medium" => 8192,
        _ => 16_384,
    }
}
