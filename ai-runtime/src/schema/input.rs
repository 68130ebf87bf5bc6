//! Validation and parsing of untrusted JSON: a tool's arguments, or an agent's page context or output.

use jsonschema::{ValidationError, Validator, error::ValidationErrorKind};
use schemars::Schema;
use serde_json::{Value, json};

use super::{
    Codec, InputError, ParsedInput,
    coerce::{UnknownFieldPolicy, coerce_value},
    defaults::{merge_defaults, normalize_order},
    error::{DefaultsError, SchemaError},
    generate::remove_number_formats,
    tagged::rewrite_tagged_enums,
};
use crate::{limits, types::truncate_text};

/// How much of an invalid value its error message quotes.
const MAX_QUOTED_VALUE_BYTES: usize = 60;

/// The schema of an input type, with its compiled validator.
pub(crate) struct InputSchema {
    schema: Schema,
    validator: Result<Validator, SchemaError>,
    codec: Codec,
}

impl InputSchema {
    pub(crate) fn from_codec(codec: Codec) -> Self {
        Self::new(codec.generate_schema(), codec)
    }

    /// Always has `properties`. Some providers require it, and without it a tool with no parameters would accept any.
    pub(crate) fn for_tool(codec: Codec) -> Self {
        let mut schema = codec.generate_schema();
        schema.ensure_object().entry("properties").or_insert(json!({}));
        Self::new(schema, codec)
    }

    fn new(schema: Schema, codec: Codec) -> Self {
        let options = jsonschema::draft202012::options().should_validate_formats(true);
        let validation_schema = rewrite_tagged_enums(schema.clone());
        let validator = options.build(validation_schema.as_value()).map_err(|error| SchemaError::new(&error));
        Self { schema, validator, codec }
    }

    pub(crate) fn schema(&self) -> &Value {
        self.schema.as_value()
    }

    /// Why the schema did not compile, such as an invalid `pattern`.
    pub(crate) fn schema_error(&self) -> Option<&SchemaError> {
        self.validator.as_ref().err()
    }

    /// The schema without the number formats that only some providers and clients accept.
    pub(crate) fn to_portable_schema(&self) -> Schema {
        remove_number_formats(self.schema.clone())
    }

    /// Coerces and parses a tool's arguments. An unknown argument is an error: a misspelt filter must not be ignored.
    pub(crate) fn parse_arguments(&self, arguments: &mut Value) -> Result<ParsedInput, InputError> {
        self.parse_value(arguments, UnknownFieldPolicy::Report)
    }

    /// Parses a page context. Unknown fields are removed, because one page serves many agents.
    pub(crate) fn parse_page_context(&self, page_context: Option<Value>) -> Result<ParsedInput, InputError> {
        let parse_owned = |mut value| self.parse_value(&mut value, UnknownFieldPolicy::Remove);
        match page_context {
            Some(value) => parse_owned(value),
            None => parse_owned(Value::Null).or_else(|_| parse_owned(json!({}))),
        }
    }

    /// Coerces and validates a model's structured output, and removes its unknown fields.
    pub(crate) fn validate_output(&self, output: &mut Value) -> Result<(), InputError> {
        self.parse_value(output, UnknownFieldPolicy::Remove)?;
        Ok(())
    }

    /// Adds to `arguments` the defaults that were applied in `parsed`. It fails, and leaves `arguments` unchanged, unless
    /// the result parses to the same value.
    pub(crate) fn fill_defaults(&self, arguments: &mut Value, parsed: &ParsedInput) -> Result<(), DefaultsError> {
        let serialized = self.codec.serialize_input(parsed).ok_or(DefaultsError::NotSerializable)?;
        let mut merged = arguments.clone();
        merge_defaults(&mut merged, &serialized);

        let reparsed = self.parse_value(&mut merged, UnknownFieldPolicy::Remove).map_err(Box::new)?;
        let reserialized = self.codec.serialize_input(&reparsed).ok_or(DefaultsError::RoundTripMismatch)?;
        if normalize_order(reserialized) != normalize_order(serialized) {
            return Err(DefaultsError::RoundTripMismatch);
        }
        *arguments = merged;
        Ok(())
    }

    fn parse_value(&self, value: &mut Value, policy: UnknownFieldPolicy) -> Result<ParsedInput, InputError> {
        let validator = self.validator.as_ref().map_err(SchemaError::clone)?;
        if exceeds_max_depth(value) {
            return Err(InputError::TooDeep);
        }
        let unknown_paths = coerce_value(self.schema(), value, policy);
        if unknown_paths.is_empty() && validator.is_valid(value) {
            return self
                .codec
                .deserialize_input(value)
                .map_err(|error| InputError::from_violations([error.to_string()]));
        }
        let schema_violations = validator.iter_errors(value).map(|error| describe_violation(&error));
        let unknown_fields = unknown_paths.iter().map(|path| format!("`{path}` is unknown"));
        Err(InputError::from_violations(schema_violations.chain(unknown_fields)))
    }
}

/// Names the invalid path and the reason. For a union it gives the reason of each variant, because "matches no variant"
/// does not tell the model what to correct.
fn describe_violation(error: &ValidationError<'_>) -> String {
    if let ValidationErrorKind::AnyOf { context } | ValidationErrorKind::OneOfNotValid { context } = error.kind() {
        let first_errors = context.iter().filter_map(|variant_errors| variant_errors.first());
        let mut reasons: Vec<_> = first_errors.map(describe_violation).collect();
        reasons.dedup();
        return reasons.join(", or ");
    }
    let quoted_value = truncate_text(&error.instance().to_string(), MAX_QUOTED_VALUE_BYTES);
    let reason = error.masked_with(quoted_value).to_string();
    match error.instance_path().as_str().strip_prefix('/') {
        Some(path) => format!("`{}`: {reason}", path.replace('/', ".")),
        None => reason,
    }
}

/// Whether `value` nests arrays and objects deeper than [`limits::MAX_NESTING_DEPTH`].
pub(crate) fn exceeds_max_depth(value: &Value) -> bool {
    exceeds_depth(value, limits::MAX_NESTING_DEPTH)
}

fn exceeds_depth(value: &Value, max_depth: usize) -> bool {
    match value {
        Value::Array(items) => max_depth == 0 || items.iter().any(|item| exceeds_depth(item, max_depth - 1)),
        Value::Object(fields) => max_depth == 0 || fields.values().any(|field| exceeds_depth(field, max_depth - 1)),
        _ => false,
    }
}
