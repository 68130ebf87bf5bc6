//! The schema and the JSON conversions of an input type.
//!
//! The generic functions here are instantiated for each of a user's tools. To keep builds short they call few other
//! generic functions.

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{
    Serialize,
    de::{DeserializeOwned, Error as _},
};
use serde_json::Value;

use super::{ArgumentFields, FromFields, ParsedInput, SchemaFn, generate::generate_input_schema};

/// The schema and the JSON conversions of an input type, with the type erased.
#[derive(Clone, Copy)]
pub struct Codec {
    schema_fn: SchemaFn,
    deserialize_fn: fn(&Value) -> serde_json::Result<ParsedInput>,
    /// Only a mutation's arguments are serialised, to find their defaults.
    serialize_fn: Option<fn(&ParsedInput) -> Option<Value>>,
}

impl Codec {
    /// For any deserialisable type, such as a page context or an agent's output.
    pub(crate) fn for_type<T: DeserializeOwned + JsonSchema + Send + 'static>() -> Self {
        Self {
            schema_fn: SchemaGenerator::into_root_schema_for::<T>,
            deserialize_fn: |value| ParsedInput::from_result(T::deserialize(value)),
            serialize_fn: None,
        }
    }

    /// For the arguments of a read tool. `T` is an object and does not refer to itself.
    pub(crate) fn for_read_arguments<T: FromFields + JsonSchema + Send + 'static>() -> Self {
        Self {
            schema_fn: |generator| generate_with_definitions(generator, T::json_schema),
            deserialize_fn: |value| match value {
                Value::Object(fields) => ParsedInput::from_result(T::from_fields(ArgumentFields::new(fields))),
                _ => Err(serde_json::Error::custom("the arguments are not an object")),
            },
            serialize_fn: None,
        }
    }

    /// For the arguments of a mutation, which can also be serialised.
    pub(crate) fn for_mutation_arguments<T: Serialize + FromFields + JsonSchema + Send + 'static>() -> Self {
        Self {
            serialize_fn: Some(|input| serde_json::to_value(input.downcast_ref::<T>()?).ok()),
            ..Self::for_read_arguments::<T>()
        }
    }

    /// Replaces the schema of the type with the one from `schema_fn`.
    #[cfg(feature = "openapi")]
    pub(crate) fn with_schema(self, schema_fn: SchemaFn) -> Self {
        Self { schema_fn, ..self }
    }

    pub(super) fn generate_schema(&self) -> Schema {
        generate_input_schema(self.schema_fn)
    }

    pub(super) fn deserialize_input(&self, value: &Value) -> serde_json::Result<ParsedInput> {
        (self.deserialize_fn)(value)
    }

    /// Returns `None` if the type is not serialisable or its serialisation fails.
    pub(super) fn serialize_input(&self, input: &ParsedInput) -> Option<Value> {
        let serialize_fn = self.serialize_fn?;
        serialize_fn(input)
    }
}

/// Generates a schema, and adds the definitions that it refers to as `$defs`.
fn generate_with_definitions(
    mut generator: SchemaGenerator,
    json_schema: fn(&mut SchemaGenerator) -> Schema,
) -> Schema {
    let mut schema = json_schema(&mut generator);
    let definitions = generator.take_definitions(true);
    if !definitions.is_empty() {
        schema.insert("$defs".to_owned(), definitions.into());
    }
    schema
}
