//! JSON Schemas: generation from Rust types, validation and coercion of untrusted input, and TypeScript types.

mod codec;
mod coerce;
mod defaults;
mod error;
mod fields;
mod generate;
mod input;
mod parsed;
mod tagged;
#[cfg(any(feature = "code-mode", feature = "typescript"))]
pub(crate) mod typescript;

pub use self::{
    codec::Codec,
    fields::{ArgumentFields, FromFields},
    parsed::ParsedInput,
};
pub(crate) use self::{
    error::InputError,
    generate::{SchemaFn, flatten_root_combinators, generate_output_schema},
    input::{InputSchema, exceeds_max_depth},
};

/// The keywords that combine a list of subschemas.
const COMBINATOR_KEYWORDS: [&str; 3] = ["oneOf", "anyOf", "allOf"];
