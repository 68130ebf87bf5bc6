//! Tools: the data that `#[ai_tool]` generates, and the definition that is built from it.

use std::{any::TypeId, sync::OnceLock};

use serde_json::Value;

use super::{Function, SourceLocation, to_wire_name};
use crate::{
    schema::{Codec, InputError, InputSchema, ParsedInput, SchemaFn, flatten_root_combinators, generate_output_schema},
    types::{Json, Preview},
};

/// Implemented by the marker type that `#[ai_tool]` declares with the name of its function.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a tool", label = "list a function marked `#[ai_tool]` here")]
pub trait Tool: 'static {
    /// The tool's id: `module.function`.
    const ID: &'static str;

    #[doc(hidden)]
    fn build_spec() -> ToolSpec;
}

/// The data that `#[ai_tool]` generates.
#[doc(hidden)]
pub struct ToolSpec {
    pub description: &'static str,
    pub is_mutation: bool,
    pub is_destructive: bool,
    pub requires: &'static [&'static str],
    pub codec: Codec,
    pub output: Option<SchemaFn>,
    pub handler: Function<Json>,
    pub preview: Option<Function<Preview>>,
    pub location: SourceLocation,
}

/// A reference to a tool, which the linker collects and agents list.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct ToolRef {
    pub(super) id: &'static str,
    pub(super) marker_type: TypeId,
    pub(super) build_spec: fn() -> ToolSpec,
}

inventory::collect!(ToolRef);

impl ToolRef {
    pub const fn new<T: Tool>() -> Self {
        Self { id: T::ID, marker_type: TypeId::of::<T>(), build_spec: T::build_spec }
    }
}

/// The definition of a tool, with the schemas that requests need built in advance.
pub(crate) struct ToolDef {
    pub(crate) id: String,
    pub(crate) wire_name: String,
    pub(crate) description: String,
    pub(crate) is_mutation: bool,
    pub(crate) is_destructive: bool,
    /// The permissions that a caller needs.
    pub(crate) requires: Vec<String>,
    pub(crate) input: InputSchema,
    /// The portable schema of the input.
    pub(crate) schema: Json,
    /// `schema` without combinators at its root, as the built-in providers accept it.
    pub(crate) parameters: Json,
    /// A cache of `parameters` in the subset of JSON Schema that Gemini accepts.
    pub(crate) narrowed_parameters: OnceLock<Json>,
    /// A cache of the tool's TypeScript signature.
    #[cfg(feature = "code-mode")]
    pub(crate) declaration: OnceLock<String>,
    output_schema_fn: Option<SchemaFn>,
    output_schema: OnceLock<Value>,
    pub(crate) handler: Function<Json>,
    pub(crate) preview: Option<Function<Preview>>,
    pub(crate) location: SourceLocation,
}

impl ToolDef {
    pub(crate) fn new(id: &str, spec: ToolSpec) -> Self {
        let input = InputSchema::for_tool(spec.codec);
        let portable_schema = input.to_portable_schema();
        let schema = Json::serialize_infallible(&portable_schema);
        let parameters = Json::serialize_infallible(&flatten_root_combinators(portable_schema.to_value()));
        Self {
            id: id.to_owned(),
            wire_name: to_wire_name(id),
            description: spec.description.to_owned(),
            is_mutation: spec.is_mutation,
            is_destructive: spec.is_destructive,
            requires: spec.requires.iter().map(|&permission| permission.to_owned()).collect(),
            input,
            schema,
            parameters,
            narrowed_parameters: OnceLock::new(),
            #[cfg(feature = "code-mode")]
            declaration: OnceLock::new(),
            output_schema_fn: spec.output,
            output_schema: OnceLock::new(),
            handler: spec.handler,
            preview: spec.preview,
            location: spec.location,
        }
    }

    /// The schema of the tool's result, if its return type implements `JsonSchema`.
    pub(crate) fn output_schema(&self) -> Option<&Value> {
        let schema_fn = self.output_schema_fn?;
        Some(self.output_schema.get_or_init(|| generate_output_schema(schema_fn)))
    }

    /// Whether the tool or its preview has a `&T` parameter.
    pub(crate) fn depends_on<T: 'static>(&self) -> bool {
        self.handler.depends_on::<T>() || self.preview.as_ref().is_some_and(Function::depends_on::<T>)
    }

    /// Coerces, validates and parses `arguments`. For a mutation it also writes the defaults into `arguments`, so that
    /// the user confirms exactly the values that the tool receives.
    pub(crate) fn parse_arguments(&self, arguments: &mut Value) -> Result<ParsedInput, InputError> {
        let parsed = self.input.parse_arguments(arguments)?;
        if self.is_mutation {
            self.input.fill_defaults(arguments, &parsed)?;
        }
        Ok(parsed)
    }

    /// The preview of a mutation that has no preview function: a list of its arguments.
    pub(crate) fn build_default_preview(&self, arguments: &Value) -> Preview {
        let fields = arguments.as_object().into_iter().flatten();
        let assignments: Vec<_> = fields.map(|(name, value)| format!("{name} = {value}")).collect();
        if assignments.is_empty() {
            Preview::new(format!("Run {}", self.id))
        } else {
            Preview::new(format!("Run {} with {}", self.id, assignments.join(", ")))
        }
    }
}
