//! The OpenAPI document of the routes.

mod signature;

use schemars::{SchemaGenerator, generate::SchemaSettings};
use serde_json::{Map, Value, json};

pub(super) use self::signature::Signature;
use super::{
    response::ErrorBody,
    routes::{self, RouteDescription},
};

/// An OpenAPI 3.1 document of [`Ai::router`](crate::Ai::router) and [`Ai::admin_router`](crate::Ai::admin_router),
/// nested under these prefixes. It is made from the types that their handlers take and return.
///
/// ```
/// let document = ai_runtime::openapi("/api/ai", "/api/admin/ai");
/// assert_eq!(document["paths"]["/api/ai/actions/{id}/confirm"]["post"]["operationId"], "confirmAction");
/// ```
pub fn openapi(prefix: &str, admin_prefix: &str) -> Value {
    let settings = SchemaSettings::draft2020_12();
    // A type can deserialise differently from how it serialises, so only response schemas are named components.
    let mut request_schemas = settings.clone().with(|settings| settings.inline_subschemas = true).into_generator();
    let mut response_schemas = settings
        .for_serialize()
        .with(|settings| settings.definitions_path = "/components/schemas".into())
        .into_generator();
    let mut paths = json!({});
    for (tag, prefix, routes) in
        [("assistant", prefix, routes::list_user_routes()), ("admin", admin_prefix, routes::list_admin_routes())]
    {
        for route in routes {
            let RouteDescription { method, operation_id, summary, describe_signature } = route.description;
            let id = if prefix.contains("{id}") { "{ai_id}" } else { "{id}" };
            let path = format!("{}{}", prefix.trim_end_matches('/'), route.path.replace("{ai_id}", id));
            let parameter_names = path.split('{').filter_map(|segment| Some(segment.split_once('}')?.0));
            let parameters = parameter_names
                .map(|name| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string" } }));
            let json = json!({ "operationId": operation_id, "summary": summary, "tags": [tag], "parameters": Value::from_iter(parameters) });
            let mut operation =
                Operation { json, request_schemas: &mut request_schemas, response_schemas: &mut response_schemas };
            describe_signature(&mut operation);
            let error_schema = operation.response_schemas.subschema_for::<ErrorBody>();
            operation.add_response(
                "default",
                "A refusal or a failure",
                Some(("application/json", error_schema.into())),
            );
            paths[path][method.as_str().to_lowercase()] = operation.json;
        }
    }
    let description = "Every route needs the host's own sign-in, and those tagged `admin` the permission `ai.manage`.";
    json!({
        "openapi": "3.1.0",
        "info": { "title": "Assistant", "version": env!("CARGO_PKG_VERSION"), "description": description },
        "paths": paths,
        "components": { "schemas": response_schemas.take_definitions(true) },
    })
}

pub(super) struct Operation<'a> {
    json: Value,
    request_schemas: &'a mut SchemaGenerator,
    response_schemas: &'a mut SchemaGenerator,
}

impl Operation<'_> {
    fn set_request_body(&mut self, media_type: &str, schema: Value) {
        let required = schema.get("required").is_some();
        self.json["requestBody"] = json!({ "required": required, "content": { media_type: { "schema": schema } } });
    }

    fn add_query_parameters(&mut self, schema: &Value) {
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            let parameter = json!({ "name": name, "in": "query", "schema": field });
            if let Some(parameters) = self.json["parameters"].as_array_mut() {
                parameters.push(parameter);
            }
        }
    }

    fn add_response(&mut self, status: &str, description: &str, content: Option<(&str, Value)>) {
        let content =
            content.map(|(media_type, schema)| ("content".to_owned(), json!({ media_type: { "schema": schema } })));
        let fields = [("description".to_owned(), json!(description))].into_iter().chain(content);
        self.json["responses"][status] = Map::from_iter(fields).into();
    }
}
