//! Converts one operation to a tool definition, or reports why that is impossible.

use heck::ToSnakeCase;
use serde_json::{Map, Value, json};

use super::{
    OpenApi, Operation,
    codegen::is_identifier,
    document::{Document, Endpoint},
    response::{build_output_schema, check_response_is_text, find_json_media},
    schema::{Direction, build_standalone_schema},
    shape::{ValueKind, allows_undeclared_properties, classify_schema, measure_depth},
};
use crate::Result;

const FORM_MEDIA_TYPE: &str = "application/x-www-form-urlencoded";
/// The longest name that every provider accepts.
const MAX_WIRE_NAME_BYTES: usize = ai_macros::max_wire_name_bytes!();
/// The longest description that OpenAI accepts.
const MAX_DESCRIPTION_BYTES: usize = 1024;

#[derive(Default)]
pub(super) struct Tool {
    pub(super) name: String,
    pub(super) description: String,
    pub(super) method: String,
    pub(super) route: String,
    pub(super) requires: Vec<String>,
    pub(super) path: Vec<String>,
    /// Each parameter's name, and the source of the runtime's `Style` variant for it.
    pub(super) query: Vec<(String, &'static str)>,
    pub(super) headers: Vec<(String, Option<String>)>,
    pub(super) body: Option<String>,
    pub(super) input: String,
    pub(super) output: Option<String>,
}

#[derive(Default)]
struct InputSchema {
    properties: Map<String, Value>,
    required: Vec<String>,
}

impl InputSchema {
    /// `declaration` is the Parameter Object or Request Body Object that `schema` belongs to.
    fn add_property(&mut self, name: &str, schema: &Value, declaration: &Value) -> Result<()> {
        let mut schema = if schema.is_object() { schema.clone() } else { json!({}) };
        if let Some(description) = declaration.get("description") {
            schema["description"] = description.clone();
        }
        if declaration["required"] == true || declaration["in"] == "path" {
            self.required.push(name.to_owned());
        }
        match self.properties.insert(name.to_owned(), schema) {
            Some(_) => Err(format!("two of its inputs are called `{name}`").into()),
            None => Ok(()),
        }
    }

    fn into_json(self) -> Value {
        json!({ "type": "object", "properties": self.properties, "required": self.required })
    }
}

impl Tool {
    pub(super) fn new(api: &OpenApi, document: &Document, operation: &Operation) -> Result<Self> {
        let endpoint = document.find_endpoint(&operation.key)?;
        let base_path = api.prefix.clone().unwrap_or_else(|| document.get_base_path(&endpoint));
        let mut tool = Self {
            name: resolve_name(api, operation, &endpoint)?,
            description: build_description(&endpoint),
            method: endpoint.method.clone(),
            route: format!("{}{}", base_path.trim_end_matches('/'), endpoint.path),
            requires: operation.requires.clone(),
            output: build_output_schema(document, endpoint.operation),
            ..Self::default()
        };
        if let Some(permission) =
            tool.requires.iter().find(|permission| permission.is_empty() || permission.contains('*'))
        {
            return Err(
                format!("`requires` takes one permission, and wildcards like `{permission}` belong in grants").into()
            );
        }
        let mut input_schema = InputSchema::default();
        for parameter in collect_parameters(document, &endpoint)? {
            tool.add_parameter(api, document, parameter, &mut input_schema)?;
        }
        tool.add_body(document, document.resolve(&endpoint.operation["requestBody"])?, &mut input_schema)?;
        tool.check_route()?;
        check_response_is_text(document, endpoint.operation)?;
        let is_merge_patch = tool.body.as_deref() == Some("application/merge-patch+json");
        let direction = if is_merge_patch { Direction::MergePatch } else { Direction::Request };
        tool.input = build_standalone_schema(document, &input_schema.into_json(), direction)?;
        Ok(tool)
    }

    fn add_parameter(
        &mut self,
        api: &OpenApi,
        document: &Document,
        parameter: &Value,
        input_schema: &mut InputSchema,
    ) -> Result<()> {
        let name = parameter["name"].as_str().ok_or("one of its parameters has no name")?;
        let schema = &parameter["schema"];
        match parameter["in"].as_str().unwrap_or_default() {
            "header" => return self.add_header(api, name, parameter, document.resolve(schema)?),
            "cookie" => return Ok(()),
            _ if parameter.get("content").is_some() => {
                return Err(format!("its parameter `{name}` is encoded as `content`").into());
            }
            "path" => {
                check_path_parameter(document, name, parameter)?;
                self.path.push(name.to_owned());
            }
            "query" => self.query.push((name.to_owned(), select_query_style(document, name, parameter)?)),
            location => return Err(format!("its parameter `{name}` is in `{location}`").into()),
        }
        input_schema.add_property(name, schema, parameter)
    }

    /// A header is never a model input, because hosts trust headers as facts about the caller.
    fn add_header(&mut self, api: &OpenApi, name: &str, parameter: &Value, schema: &Value) -> Result<()> {
        let matches_name = |header: &str| name.eq_ignore_ascii_case(header);
        let is_set_by_runtime = ["accept", "authorization", "content-type", "cookie"].into_iter().any(matches_name)
            || api.forwarded_headers.iter().any(|header| matches_name(header));
        if matches_name("idempotency-key") {
            self.headers.push((name.to_owned(), None));
        } else if parameter["required"] == true && !is_set_by_runtime {
            let single_enum_value =
                schema["enum"].as_array().filter(|values| values.len() == 1).and_then(|values| values.first());
            let value = schema.get("const").or(single_enum_value).or(schema.get("default")).ok_or_else(|| {
                format!("it needs the header `{name}`, which a model may not write: forward it, and declare that with `.forwarded_header(…)`")
            })?;
            self.headers.push((name.to_owned(), Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned))));
        }
        Ok(())
    }

    fn add_body(&mut self, document: &Document, body: &Value, input_schema: &mut InputSchema) -> Result<()> {
        let Some(content) = body["content"].as_object().filter(|content| !content.is_empty()) else { return Ok(()) };
        if self.method == "GET" {
            return if body["required"] == true { Err("it is a GET that needs a body".into()) } else { Ok(()) };
        }
        let form_media = content.get(FORM_MEDIA_TYPE).map(|media| (FORM_MEDIA_TYPE, media));
        let Some((media_type, media)) = find_json_media(content).or(form_media) else {
            let media_types = Vec::from_iter(content.keys().cloned()).join(" or ");
            return Err(format!("its body is {media_types}, and only JSON and simple forms can be sent").into());
        };
        let properties = &document.resolve(&media["schema"])?["properties"];
        if media_type == FORM_MEDIA_TYPE && !is_flat_form(document, properties, &media["encoding"]) {
            return Err("its body is a form that is more than a list of plain fields".into());
        }
        self.body = Some(media_type.to_owned());
        input_schema.add_property("body", &media["schema"], body)
    }

    fn check_route(&self) -> Result<()> {
        let mut example_path = self.route.clone();
        for name in &self.path {
            let placeholder = format!("{{{name}}}");
            if !self.route.contains(&placeholder) {
                return Err(format!("its path has no placeholder for the parameter `{name}`").into());
            }
            example_path = example_path.replace(&placeholder, "x");
        }
        let is_path_character = |character: char| character.is_ascii_graphic() && !"{}?#<>`\"".contains(character);
        if !example_path.starts_with('/') || !example_path.chars().all(is_path_character) {
            return Err(format!("`{}` is not a path whose parameters are all declared", self.route).into());
        }
        Ok(())
    }
}

fn check_path_parameter(document: &Document, name: &str, parameter: &Value) -> Result<()> {
    let schema = &parameter["schema"];
    let has_simple_style = parameter["style"].as_str().is_none_or(|style| style == "simple");
    let is_scalar_or_array =
        measure_depth(document, schema) == 0 || classify_schema(document, schema) == ValueKind::Array;
    if !has_simple_style || !is_scalar_or_array {
        return Err(format!("its path parameter `{name}` is not a plain value").into());
    }
    Ok(())
}

/// Returns the source of the runtime's `Style` variant that encodes `parameter`.
fn select_query_style(document: &Document, name: &str, parameter: &Value) -> Result<&'static str> {
    let schema = &parameter["schema"];
    let style = parameter["style"].as_str();
    let is_exploded = parameter["explode"].as_bool().unwrap_or(style.is_none_or(|style| style == "form"));
    let is_object = classify_schema(document, schema) == ValueKind::Object;
    let depth = measure_depth(document, schema);
    match style {
        Some("deepObject") if is_object || depth == 0 => Ok("Deep"),
        _ if depth > 1 || (is_object && !is_exploded) || style == Some("deepObject") => {
            Err(format!("OpenAPI does not say how its parameter `{name}` is written in a query").into())
        }
        // An undeclared property could override any other query parameter.
        _ if is_object && allows_undeclared_properties(document.resolve(schema)?) => {
            Err(format!("its parameter `{name}` would let the model name any parameter").into())
        }
        _ if is_exploded => Ok("Exploded"),
        Some("spaceDelimited") => Ok(r#"Joined(" ")"#),
        Some("pipeDelimited") => Ok(r#"Joined("|")"#),
        _ => Ok(r#"Joined(",")"#),
    }
}

/// Whether every property is a scalar or an array of scalars, with the default form encoding.
fn is_flat_form(document: &Document, properties: &Value, encodings: &Value) -> bool {
    let is_flat =
        |property| classify_schema(document, property) != ValueKind::Object && measure_depth(document, property) <= 1;
    let mut encodings = encodings.as_object().into_iter().flat_map(Map::values);
    let has_custom_encoding =
        encodings.any(|encoding| encoding["explode"] == false || encoding["style"] == "deepObject");
    !has_custom_encoding && properties.as_object().is_some_and(|properties| properties.values().all(is_flat))
}

fn resolve_name(api: &OpenApi, operation: &Operation, endpoint: &Endpoint<'_>) -> Result<String> {
    let route = format!("{} {}", endpoint.method, endpoint.path);
    let default_name = endpoint.operation["operationId"].as_str().unwrap_or(&route);
    let name = operation.name.clone().unwrap_or_else(|| default_name.to_snake_case());
    let max_length = MAX_WIRE_NAME_BYTES.saturating_sub(api.module.len() + "__".len());
    if !is_identifier(&name) || name.len() > max_length {
        return Err(format!(
            "`{name}` is not a name of at most {max_length} letters that Rust and providers accept: set `.name(…)`"
        )
        .into());
    }
    Ok(name)
}

fn build_description(endpoint: &Endpoint<'_>) -> String {
    let mut paragraphs: Vec<_> =
        ["summary", "description"].iter().filter_map(|key| endpoint.operation[key].as_str()).map(str::trim).collect();
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    paragraphs.dedup();
    let text =
        if paragraphs.is_empty() { format!("{} {}", endpoint.method, endpoint.path) } else { paragraphs.join("\n\n") };
    text[..text.floor_char_boundary(MAX_DESCRIPTION_BYTES)].to_owned()
}

/// Returns the path item's parameters and the operation's, which override those with the same name and location.
fn collect_parameters<'a>(document: &'a Document, endpoint: &Endpoint<'a>) -> Result<Vec<&'a Value>> {
    let mut parameters = Vec::<&Value>::new();
    for scope in [endpoint.path_item, endpoint.operation] {
        for parameter in scope["parameters"].as_array().into_iter().flatten() {
            let parameter = document.resolve(parameter)?;
            parameters.retain(|existing| existing["name"] != parameter["name"] || existing["in"] != parameter["in"]);
            parameters.push(parameter);
        }
    }
    Ok(parameters)
}
