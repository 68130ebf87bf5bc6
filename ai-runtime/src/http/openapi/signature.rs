//! What each parameter of a handler, and its result, says about its operation.

use axum::response::NoContent;
use schemars::JsonSchema;
use serde_json::json;

use super::Operation;
use crate::{
    error::Result,
    http::{
        extractors::{Admin, JsonBody, PathId, Query},
        handlers::attachments::{FileResponse, UploadForm},
        response::{Either, JsonResponse},
        sse::EventStream,
        state::Service,
    },
    types::Caller,
};

/// A handler. `Extractors` is the list that Axum infers for it.
pub(in crate::http) trait Signature<Extractors> {
    fn describe(operation: &mut Operation<'_>);
}

macro_rules! signature {
    ($($extractor:ident)+) => {
        impl<Handler, HandlerFuture, Marker, $($extractor: DescribesOperation),+> Signature<(Marker, $($extractor,)+)> for Handler
        where
            Handler: FnOnce($($extractor),+) -> HandlerFuture,
            HandlerFuture: Future<Output: DescribesOperation>,
        {
            fn describe(operation: &mut Operation<'_>) {
                $($extractor::describe(operation);)+
                HandlerFuture::Output::describe(operation);
            }
        }
    };
}

signature!(A);
signature!(A B);
signature!(A B C);
signature!(A B C D);
signature!(A B C D E);

trait DescribesOperation {
    fn describe(_: &mut Operation<'_>) {}
}

impl<T> DescribesOperation for Service<T> {}
impl DescribesOperation for Caller {}
impl DescribesOperation for Admin {}
impl DescribesOperation for PathId {}
impl DescribesOperation for axum::extract::OriginalUri {}

impl<T: JsonSchema> DescribesOperation for Query<T> {
    fn describe(operation: &mut Operation<'_>) {
        let schema = operation.request_schemas.subschema_for::<T>();
        operation.add_query_parameters(schema.as_value());
    }
}

impl<T: JsonSchema, const LIMIT: usize> DescribesOperation for JsonBody<T, LIMIT> {
    fn describe(operation: &mut Operation<'_>) {
        let schema = operation.request_schemas.subschema_for::<T>();
        operation.set_request_body("application/json", schema.into());
    }
}

impl DescribesOperation for UploadForm {
    fn describe(operation: &mut Operation<'_>) {
        let file = json!({ "type": "string", "contentMediaType": "application/octet-stream" });
        operation.set_request_body(
            "multipart/form-data",
            json!({ "type": "object", "required": ["file"], "properties": { "file": file } }),
        );
    }
}

impl<T: DescribesOperation> DescribesOperation for Result<T> {
    fn describe(operation: &mut Operation<'_>) {
        T::describe(operation);
    }
}

impl<T: DescribesOperation, Fallback: DescribesOperation> DescribesOperation for Either<T, Fallback> {
    fn describe(operation: &mut Operation<'_>) {
        T::describe(operation);
        Fallback::describe(operation);
    }
}

impl<T: JsonSchema, const STATUS: u16> DescribesOperation for JsonResponse<T, STATUS> {
    fn describe(operation: &mut Operation<'_>) {
        let schema = operation.response_schemas.subschema_for::<T>();
        operation.add_response(&STATUS.to_string(), "Success", Some(("application/json", schema.into())));
    }
}

impl<T: JsonSchema> DescribesOperation for EventStream<T> {
    fn describe(operation: &mut Operation<'_>) {
        let schema = operation.response_schemas.subschema_for::<T>();
        operation.add_response(
            "200",
            "Server-sent events. The schema is that of each one's data",
            Some(("text/event-stream", schema.into())),
        );
    }
}

impl DescribesOperation for FileResponse {
    fn describe(operation: &mut Operation<'_>) {
        operation.add_response("200", "The file's bytes", Some(("*/*", json!({}))));
    }
}

impl DescribesOperation for NoContent {
    fn describe(operation: &mut Operation<'_>) {
        operation.add_response("204", "No content", None);
    }
}
