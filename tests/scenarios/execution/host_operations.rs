//! Tools made from the host's OpenAPI document, `library.yaml`.

use ai_runtime::{Called, prelude::*, testing};
use axum::{
    Router,
    http::{HeaderMap, Method, Uri},
};
use build_support::OpenApi;
use proptest::prelude::*;

use crate::support::{assert_contains, create_owner};

ai_runtime::include_openapi!(library);

/// Lends books.
#[ai_agent(
    module = "library",
    tools = [library::search_books, library::get_book, library::add_book, library::patch_books_id, library::delete_books_id, library::r#move],
    mutations = confirm
)]
fn librarian() -> &'static str {
    ""
}

/// Creates a host whose only route echoes the request.
async fn create_host(caller: Caller) -> (Ai, Caller) {
    let ai = testing::builder().module("library").build().await.unwrap();
    let echo = Router::new().fallback(async |method: Method, uri: Uri, headers: HeaderMap, body: String| {
        let headers = Value::from_iter(headers.iter().map(|(name, value)| (name.as_str(), value.to_str().unwrap())));
        axum::Json(json!({ "line": format!("{method} {uri}"), "headers": headers, "body": body }))
    });
    let credentials = HeaderMap::from_iter([("authorization".parse().unwrap(), "Bearer me".parse().unwrap())]);
    let caller = ai.with_credentials(caller, echo, credentials);
    (ai, caller)
}

async fn call_operation(tool: &str, input: Value) -> Result<Value, ai_runtime::Error> {
    let (ai, caller) = create_host(create_owner()).await;
    Ok(match ai.agent::<librarian>(&caller).call(tool, input).await? {
        Called::Read { result, .. } => result.parse().unwrap(),
        Called::Staged(action) => {
            let mut request: Value = ai.confirm(&caller, &action.id).await.unwrap().result.unwrap().parse().unwrap();
            request["action"] = json!(action);
            request
        }
    })
}

#[tokio::test]
async fn arguments_are_encoded_as_the_document_specifies() {
    let search_input = json!({ "tag": ["a&b", "c"], "ids": [1, "2"], "filter": { "country": "NO" }, "limit": 1 });
    let search_request = call_operation(library::search_books::ID, search_input).await.unwrap();
    assert_eq!(search_request["line"], "GET /api/v1/books?tag=a%26b&tag=c&ids=1%2C2&filter%5Bcountry%5D=NO&limit=1");
    assert_eq!(
        search_request["headers"],
        json!({ "accept": "application/json", "authorization": "Bearer me", "x-version": "2" })
    );
    assert_eq!(
        call_operation("library.get_book", json!({ "id": "a/b?" })).await.unwrap()["line"],
        "GET /api/v1/books/a%2Fb%3F"
    );

    let book = json!({ "sequel": { "title": "B" }, "subtitle": null, "title": "A" });
    let add_request = call_operation("library.add_book", json!({ "body": book })).await.unwrap();
    assert_eq!(serde_json::from_str::<Value>(add_request["body"].as_str().unwrap()).unwrap(), book);
    assert_eq!(add_request["headers"]["idempotency-key"], add_request["action"]["id"]);
    let form_request =
        call_operation("library.move", json!({ "id": "1", "body": { "to": "a=b", "days": 3 } })).await.unwrap();
    assert_eq!(form_request["body"], "days=3&to=a%3Db");
    assert_eq!(form_request["action"]["destructive"], false);
    let patch_request =
        call_operation("library.patch_books_id", json!({ "id": "1", "body": { "note": null } })).await.unwrap();
    assert_eq!(patch_request["body"], r#"{"note":null}"#);
    let delete_request = call_operation("library.delete_books_id", json!({ "id": "1" })).await.unwrap();
    assert_eq!(delete_request["line"], "DELETE /api/v1/books/1");
    assert_eq!(delete_request["action"]["destructive"], true);
}

#[tokio::test]
async fn the_document_constraints_and_the_policy_are_enforced() {
    for (tool, input, expected_error) in [
        ("library.search_books", json!({ "limit": 0 }), "`limit`"),
        ("library.search_books", json!({ "X-User": "root" }), "`X-User` is unknown"),
        ("library.get_book", json!({ "id": ".." }), "path segment"),
        ("library.add_book", json!({ "body": { "title": "A", "id": "1" } }), "`body.id` is unknown"),
        ("library.add_book", json!({ "body": { "title": "A", "sequel": { "title": "" } } }), "`body.sequel.title`"),
    ] {
        assert_contains(call_operation(tool, input).await.unwrap_err(), expected_error);
    }
    let (ai, caller) = create_host(Caller::new("acme", "reader")).await;
    let tools = ai.tools(&caller).await.unwrap();
    assert!(tools.iter().all(|tool| tool.id() != "library.add_book"));
    assert_eq!(tools[0].description(), r#"Search the "catalogue" \ by */ tag."#);
    assert_eq!(tools[1].output_schema().unwrap()["required"], json!(["id", "title"]));
}

fn generate_source(document: impl AsRef<[u8]>, operations: &[&str]) -> Result<String, Box<dyn std::error::Error>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, document).unwrap();
    let api = operations.iter().fold(OpenApi::new("api", file.path()), |api, &operation| api.operation(operation));
    let name = format!("{:?}", file.path());
    Ok(api.source()?.replace(&name, ""))
}

fn build_document(operation: &Value, schemas: &Value) -> String {
    json!({ "openapi": "3.1.0", "paths": { "/x": { "post": operation } }, "components": { "schemas": schemas } })
        .to_string()
}

#[test]
fn an_unsupported_operation_is_reported_with_the_reason() {
    let build_body =
        |media_type: &str, schema: Value| json!({ "requestBody": { "content": { media_type: { "schema": schema } } } });
    let build_parameter = |location: &str, schema: Value| json!({ "parameters": [{ "name": "p", "in": location, "required": true, "schema": schema }] });
    for (operation, reason) in [
        (build_body("multipart/form-data", json!({})), "its body is multipart/form-data"),
        (build_body("application/json", json!({ "$ref": "other.yaml#/A" })), "in another file"),
        (build_body("application/json", json!({ "$ref": "#/nowhere" })), "not in the document"),
        (build_body("application/json", json!({ "$ref": "#/components/schemas/Loop" })), "in a loop"),
        (build_body("application/json", json!({ "description": "x".repeat(70_000) })), "the limit is 65536"),
        (json!({ "responses": { "200": { "content": { "application/pdf": {} } } } }), "a model cannot read"),
        (build_parameter("query", json!({ "properties": {}, "additionalProperties": true })), "name any parameter"),
        (build_parameter("header", json!({ "type": "string" })), "needs the header `p`"),
        (build_parameter("path", json!({ "type": "string" })), "no placeholder for the parameter `p`"),
        (build_parameter("query", json!({ "type": "object" })), "name any parameter"),
        (build_parameter("query", json!({ "items": { "type": "object" } })), "how its parameter `p` is written"),
    ] {
        let errors = generate_source(
            build_document(&operation, &json!({ "Loop": { "$ref": "#/components/schemas/Loop" } })),
            &["POST /x", "gone"],
        );
        let errors = errors.unwrap_err().to_string();
        assert_contains(errors.lines().next().unwrap().strip_prefix("`POST /x` cannot be a tool: ").unwrap(), reason);
        assert_contains(errors.lines().nth(1).unwrap(), "`gone` cannot be a tool: the document has no such operation");
    }
    for (text, reason) in [
        ("swagger: '2.0'", "Swagger 2.0"),
        ("{ \"openapi\": ", "not valid JSON"),
        ("a: [", "not valid YAML"),
        ("", "`openapi`"),
    ] {
        assert_contains(generate_source(text, &[]).unwrap_err(), reason);
    }
}

#[test]
fn a_document_may_have_a_bom_crlf_or_utf16() {
    let text = include_str!("../../library.yaml");
    let operations = ["searchBooks", "addBook"];
    let crlf_text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16: Vec<_> = crlf_text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let expected = generate_source(text, &operations).unwrap();
    assert_eq!(
        [generate_source(crlf_text, &operations).unwrap(), generate_source(utf16, &operations).unwrap()],
        [expected.clone(), expected]
    );
    assert_contains(generate_source(b"title: Biblioth\xe8que", &[]).unwrap_err(), "not UTF-8");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, cases: 64, ..Default::default() })]

    #[test]
    fn any_reference_graph_yields_a_self_contained_schema(links in prop::collection::vec(prop::collection::vec(0..12usize, 0..6), 12)) {
        let build_reference = |index: &usize| json!({ "$ref": format!("#/components/schemas/S{index}") });
        let build_schema = |links: &Vec<usize>| json!({ "properties": Value::from_iter(links.iter().map(|index| (format!("f{index}"), build_reference(index)))) });
        let schemas = Value::from_iter(links.iter().enumerate().map(|(index, links)| (format!("S{index}"), build_schema(links))));
        let operation = json!({ "requestBody": { "content": { "application/json": { "schema": build_reference(&0) } } } });
        let source = generate_source(build_document(&operation, &schemas), &["POST /x"]).unwrap();
        let literal = source.lines().find_map(|line| line.trim().strip_prefix("input: ")?.strip_suffix(',')).unwrap();
        let text: String = serde_json::from_str(literal).unwrap();
        let schema: Value = serde_json::from_str(&text).unwrap();
        for reference in text.split(r##""$ref":"#"##).skip(1) {
            prop_assert!(schema.pointer(reference.split('"').next().unwrap()).is_some(), "{reference}");
        }
    }
}
