//! The return types of tools, previews and agent functions.

use std::marker::PhantomData;

use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;

use crate::{
    definition::{Prompt, ToolError, ToolResult},
    schema::SchemaFn,
    types::{Json, Preview},
};

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the result of a tool, which is sent as JSON",
    label = "add `#[derive(Serialize)]` to this type, or return a type that implements it"
)]
pub trait ToolOutput: Serialize {}
#[diagnostic::do_not_recommend]
impl<T: Serialize> ToolOutput for T {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the error of a tool",
    label = "implement `std::error::Error` for it, or return `ToolResult`"
)]
pub trait IntoToolError: Into<ToolError> {}
#[diagnostic::do_not_recommend]
impl<E: Into<ToolError>> IntoToolError for E {}

// `(&returned).ai_return_kind()` selects `Fallible` for every `Result`, whatever its type parameters. Selection by trait
// bounds would treat a serialisable `Err` as a successful result, and commit the transaction.
pub struct Fallible;
pub struct Infallible;

pub trait ReturnsResult {
    fn ai_return_kind(&self) -> Fallible {
        Fallible
    }
}
impl<T, E> ReturnsResult for Result<T, E> {}

pub trait ReturnsValue {
    fn ai_return_kind(&self) -> Infallible {
        Infallible
    }
}
impl<T> ReturnsValue for &T {}

impl Fallible {
    pub fn serialize_output<T: ToolOutput, E: IntoToolError>(self, returned: Result<T, E>) -> ToolResult<Json> {
        Infallible.serialize_output(returned.map_err(Into::into)?)
    }
}

impl Infallible {
    pub fn serialize_output<T: ToolOutput>(self, returned: T) -> ToolResult<Json> {
        Ok(Json::try_serialize(&returned)?)
    }
}

/// Finds the schema of a tool's return type `T`, which is optional. Method resolution selects the first `find_schema`
/// whose bounds hold: the inherent one for a `Result`, then that of [`WithSchema`], then that of [`WithoutSchema`].
pub struct SchemaProbe<T>(PhantomData<T>);

/// Replaces a return type that generated code cannot name, such as `impl Serialize`.
pub struct OpaqueReturn;

impl<T> SchemaProbe<T> {
    pub const NEW: Self = Self(PhantomData);
}

impl<T: JsonSchema, E> SchemaProbe<Result<T, E>> {
    pub fn find_schema(self) -> Option<SchemaFn> {
        WithSchema::find_schema(SchemaProbe::<T>::NEW)
    }
}

pub trait WithSchema {
    fn find_schema(self) -> Option<SchemaFn>;
}

impl<T: JsonSchema> WithSchema for SchemaProbe<T> {
    fn find_schema(self) -> Option<SchemaFn> {
        Some(SchemaGenerator::into_root_schema_for::<T>)
    }
}

pub trait WithoutSchema {
    fn find_schema(&self) -> Option<SchemaFn> {
        None
    }
}

impl<T> WithoutSchema for SchemaProbe<T> {}

#[diagnostic::on_unimplemented(
    message = "a preview cannot return `{Self}`",
    label = "return `Preview` or `ToolResult<Preview>`"
)]
pub trait IntoPreview {
    fn into_preview(self) -> ToolResult<Preview>;
}

#[diagnostic::do_not_recommend]
impl IntoPreview for Preview {
    fn into_preview(self) -> ToolResult<Preview> {
        Ok(self)
    }
}

#[diagnostic::do_not_recommend]
impl<E: IntoToolError> IntoPreview for Result<Preview, E> {
    fn into_preview(self) -> ToolResult<Preview> {
        self.map_err(Into::into)
    }
}

#[diagnostic::on_unimplemented(
    message = "an agent cannot return `{Self}`",
    label = "return its prompt: `&'static str`, `String`, `Prompt`, or a `ToolResult` of one"
)]
pub trait IntoPrompt {
    fn into_prompt(self) -> ToolResult<Prompt>;
}

#[diagnostic::do_not_recommend]
impl IntoPrompt for Prompt {
    fn into_prompt(self) -> ToolResult<Prompt> {
        Ok(self)
    }
}

#[diagnostic::do_not_recommend]
impl IntoPrompt for String {
    fn into_prompt(self) -> ToolResult<Prompt> {
        Ok(Prompt::new(self))
    }
}

#[diagnostic::do_not_recommend]
impl IntoPrompt for &str {
    fn into_prompt(self) -> ToolResult<Prompt> {
        Ok(Prompt::new(self))
    }
}

#[diagnostic::do_not_recommend]
impl<T: IntoPrompt, E: IntoToolError> IntoPrompt for Result<T, E> {
    fn into_prompt(self) -> ToolResult<Prompt> {
        self.map_err(Into::into)?.into_prompt()
    }
}
