use std::{
    fmt,
    sync::{Arc, LazyLock},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};

/// A JSON value kept as its text: cheap to clone and to send on, with its fields in the order they were written.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline, description = "")]
pub struct Json(#[schemars(with = "Value")] Arc<RawValue>);

/// What stands for a value that is too long.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Truncated<'a> {
    truncated: bool,
    note: &'a str,
    total_bytes: usize,
    beginning: &'a str,
}

impl Json {
    pub(crate) fn try_serialize(value: &(impl Serialize + ?Sized)) -> serde_json::Result<Self> {
        let raw = serde_json::value::to_raw_value(value)?;
        // Only embedded raw JSON can contain a line break, which would end a server-sent event early.
        Ok(Self(match memchr::memchr2(b'\n', b'\r', raw.get().as_bytes()) {
            Some(_) => RawValue::from_string(raw.get().replace(['\n', '\r'], " "))?.into(),
            None => raw.into(),
        }))
    }

    /// For the framework's own types, whose serialisation cannot fail.
    pub(crate) fn serialize_infallible(value: &(impl Serialize + ?Sized)) -> Self {
        Self::try_serialize(value).unwrap_or_else(|_| Self(RawValue::NULL.to_owned().into()))
    }

    pub(crate) fn empty_object() -> &'static Self {
        static EMPTY: LazyLock<Json> = LazyLock::new(|| Json::serialize_infallible(&serde_json::Map::new()));
        &EMPTY
    }

    /// The JSON text.
    pub fn as_str(&self) -> &str {
        self.0.get()
    }

    /// Reads the value as a `T`, which may be a [`serde_json::Value`].
    pub fn parse<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(self.as_str())
    }

    /// Returns the value if it fits in `max_bytes`, or else a [`Truncated`] envelope with its prefix.
    pub(crate) fn truncate(self, max_bytes: usize) -> Self {
        const ENVELOPE_BYTES: usize = 200;

        let text = self.as_str();
        if text.len() <= max_bytes {
            return self;
        }
        let max_prefix_bytes = max_bytes.saturating_sub(ENVELOPE_BYTES);
        let mut escaped_bytes = 0;
        let first_excess = text.char_indices().find(|&(_, character)| {
            escaped_bytes += character.len_utf8() + usize::from(matches!(character, '"' | '\\' | '\t'));
            escaped_bytes > max_prefix_bytes
        });
        let prefix_end = first_excess.map_or(text.len(), |(offset, _)| offset);
        Self::serialize_infallible(&Truncated {
            truncated: true,
            note: "The result was too long and is cut. Ask for less to see the rest.",
            total_bytes: text.len(),
            beginning: &text[..prefix_end],
        })
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl PartialEq<Value> for Json {
    fn eq(&self, other: &Value) -> bool {
        self.parse::<Value>().is_ok_and(|value| value == *other)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_config())]

        #[test]
        fn a_truncated_value_is_valid_json_within_the_limit(text in "[a\"\\\\\né😀]{0,600}", max_bytes in 200usize..900) {
            let original = Json::try_serialize(&text).unwrap();
            let truncated = original.clone().truncate(max_bytes);
            prop_assert!(truncated.as_str().len() <= max_bytes);
            match truncated.parse::<Value>().unwrap() {
                Value::String(unchanged) => prop_assert_eq!(unchanged, text),
                envelope => prop_assert!(original.as_str().starts_with(envelope["beginning"].as_str().unwrap())),
            }
        }
    }
}
