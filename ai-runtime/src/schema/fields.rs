//! Deserialisation of a tool's arguments without serde's derive, to shorten the user's builds.
//!
//! `#[ai_tool]` implements [`FromFields`] with one call of [`ArgumentFields::deserialize_field`] for each argument. If
//! an argument has a `serde` attribute it derives `Deserialize` instead, and the blanket implementation applies.
//! `docs/performance.md` has the build times of both.

use serde::de::{DeserializeOwned, Error as _};
use serde_json::{Map, Value};

/// The JSON object that contains a tool's arguments.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct ArgumentFields<'a>(&'a Map<String, Value>);

impl<'a> ArgumentFields<'a> {
    pub(super) fn new(fields: &'a Map<String, Value>) -> Self {
        Self(fields)
    }

    /// Deserialises the field `name`. An absent field is read as `null`, and is an error if `T` rejects that.
    pub fn deserialize_field<T: DeserializeOwned>(self, name: &'static str) -> serde_json::Result<T> {
        match self.0.get(name) {
            Some(value) => T::deserialize(value),
            None => T::deserialize(&Value::Null).map_err(|_| serde_json::Error::missing_field(name)),
        }
    }
}

/// The struct of a tool's arguments.
#[doc(hidden)]
pub trait FromFields: Sized {
    fn from_fields(fields: ArgumentFields<'_>) -> serde_json::Result<Self>;
}

impl<T: DeserializeOwned> FromFields for T {
    fn from_fields(fields: ArgumentFields<'_>) -> serde_json::Result<Self> {
        T::deserialize(fields.0)
    }
}
