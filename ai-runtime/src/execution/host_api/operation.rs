//! The tools that `build_support` generates from the operations of the host's OpenAPI document.

use axum::http::Method;
use schemars::{
    Schema,
    transform::{RecursiveTransform, Transform},
};
use serde_json::{Value, json};

use super::HostApi;
use crate::{
    definition::{Call, Dependency, DependencyKind, Function, Injector, SourceLocation, Tool, ToolResult, ToolSpec},
    schema::{Codec, ParsedInput, SchemaFn},
    types::Json,
};

const FORM_MEDIA_TYPE: &str = "application/x-www-form-urlencoded";

/// Implemented by the marker type of a generated tool.
#[doc(hidden)]
pub trait HostOperation: Tool {
    const OPERATION: Operation;
}

#[doc(hidden)]
pub struct Operation {
    pub description: &'static str,
    pub method: &'static str,
    pub route: &'static str,
    pub requires: &'static [&'static str],
    /// The names of the path parameters.
    pub path: &'static [&'static str],
    pub query: &'static [Parameter],
    /// The name and the constant value of each header. `None` stands for the call's idempotency key.
    pub headers: &'static [(&'static str, Option<&'static str>)],
    /// The media type in which the argument `body` is sent.
    pub body: Option<&'static str>,
    /// The JSON Schema of the arguments.
    pub input: &'static str,
    /// The JSON Schema of the response.
    pub output: Option<&'static str>,
    pub location: SourceLocation,
}

/// The name and the style of a query parameter.
#[doc(hidden)]
pub struct Parameter(pub &'static str, pub Style);

/// How an array or an object is encoded in a query string.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub enum Style {
    /// `tag=a&tag=b`. The fields of an object are encoded under their own names.
    Exploded,
    /// `tag=a,b`, with this separator.
    Joined(&'static str),
    /// `filter[tag]=a`.
    Deep,
}

#[doc(hidden)]
pub fn build_operation_spec<T: HostOperation>() -> ToolSpec {
    let operation = T::OPERATION;
    let input_schema_fn: SchemaFn = |_| parse_schema(T::OPERATION.input);
    let output_schema_fn: SchemaFn = |_| parse_schema(T::OPERATION.output.unwrap_or_default());
    let dependencies = [Dependency::new::<HostApi>(DependencyKind::Shared, operation.location)];
    ToolSpec {
        description: operation.description,
        is_mutation: operation.method != "GET",
        is_destructive: operation.method == "DELETE",
        requires: operation.requires,
        codec: Codec::for_mutation_arguments::<Value>().with_schema(input_schema_fn),
        output: operation.output.is_some().then_some(output_schema_fn),
        handler: Function::new(&dependencies, |injector, _, input| {
            Box::pin(T::OPERATION.send_request(injector, input))
        }),
        preview: None,
        location: operation.location,
    }
}

fn parse_schema(schema_json: &str) -> Schema {
    let mut schema = serde_json::from_str(schema_json).unwrap_or_default();
    RecursiveTransform(remove_unsupported_pattern).transform(&mut schema);
    schema
}

/// Removes a `pattern` in a regex dialect that the validator cannot compile. The route validates its own input.
fn remove_unsupported_pattern(schema: &mut Schema) {
    if let Some(pattern) = schema.get("pattern")
        && jsonschema::draft202012::new(&json!({ "pattern": pattern })).is_err()
    {
        schema.remove("pattern");
    }
}

impl Operation {
    async fn send_request(self, injector: Injector, input: ParsedInput) -> ToolResult<Json> {
        let arguments: Value = input.take()?;
        let call: &Call = injector.resolve()?;
        let host_api: &HostApi = injector.resolve()?;

        let mut request = host_api.start_request(Method::try_from(self.method)?, self.route);
        for &name in self.path {
            request = request.param(name, format_value(&arguments[name], ","));
        }
        for &(name, value) in self.headers {
            request = request.header(name, value.unwrap_or(call.idempotency_key()));
        }
        let mut query_pairs = Vec::new();
        for &Parameter(name, style) in self.query {
            query_pairs.extend(encode_pairs(name, &arguments[name], style));
        }
        request = request.query(query_pairs);
        if let Some(media_type) = self.body
            && let Some(body) = arguments.get("body")
        {
            request = request.with_body(media_type, Ok(encode_body(media_type, body)?));
        }
        let response = request.send().await?;
        Ok(Json::try_serialize(&response)?)
    }
}

fn encode_body(media_type: &str, body: &Value) -> ToolResult<Vec<u8>> {
    if media_type == FORM_MEDIA_TYPE {
        let form_pairs = encode_pairs("", body, Style::Exploded);
        Ok(serde_urlencoded::to_string(form_pairs)?.into_bytes())
    } else {
        Ok(serde_json::to_vec(body)?)
    }
}

/// The name-value pairs that represent the parameter `name` in a query string or a form.
fn encode_pairs(name: &str, value: &Value, style: Style) -> Vec<(String, String)> {
    match (value, style) {
        (Value::Null, _) => Vec::new(),
        (Value::Array(items), _) if items.is_empty() => Vec::new(),
        (_, Style::Joined(separator)) => vec![(name.to_owned(), format_value(value, separator))],
        (Value::Array(items), _) => items.iter().flat_map(|item| encode_pairs(name, item, style)).collect(),
        (Value::Object(fields), Style::Deep) => {
            fields.iter().flat_map(|(key, field)| encode_pairs(&format!("{name}[{key}]"), field, style)).collect()
        }
        (Value::Object(fields), _) => fields.iter().flat_map(|(key, field)| encode_pairs(key, field, style)).collect(),
        _ => vec![(name.to_owned(), format_value(value, ""))],
    }
}

/// Formats `value` without JSON's quotes, with `separator` between the items of an array.
fn format_value(value: &Value, separator: &str) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => {
            let formatted_items: Vec<_> = items.iter().map(|item| format_value(item, separator)).collect();
            formatted_items.join(separator)
        }
        _ => value.to_string(),
    }
}
