//! The trait bounds and codecs of arguments, page contexts and agent outputs.

use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};

use super::create_placeholder;
use crate::schema::{Codec, FromFields};

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be deserialised from JSON with a schema",
    label = "add `#[derive(Deserialize, JsonSchema)]` to this type",
    note = "owned parameters come from the model: use `&` for a value that the host provides",
    note = "a type of another crate needs that crate's `serde` feature and its feature in `schemars`, such as `uuid1` or `chrono04`"
)]
pub trait Argument: DeserializeOwned + JsonSchema + Send + 'static {}
#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + JsonSchema + Send + 'static> Argument for T {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the argument of a mutation, which needs a schema and is stored",
    label = "add `#[derive(Serialize, Deserialize, JsonSchema)]` to this type",
    note = "owned parameters come from the model: use `&` for a value that the host provides",
    note = "a type of another crate needs that crate's `serde` feature and its feature in `schemars`, such as `uuid1` or `chrono04`"
)]
pub trait MutationArgument: Serialize + DeserializeOwned + JsonSchema + Send + 'static {}
#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned + JsonSchema + Send + 'static> MutationArgument for T {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the output of an agent, which is deserialised from JSON with a schema",
    label = "add `#[derive(Deserialize, JsonSchema)]` to this type"
)]
pub trait AgentOutput: DeserializeOwned + JsonSchema + Send + 'static {}
#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + JsonSchema + Send + 'static> AgentOutput for T {}

pub fn assert_argument<T: Argument>() {}

pub fn assert_mutation_argument<T: MutationArgument>() {}

pub fn create_page_codec<T: Argument>() -> Codec {
    Codec::for_type::<T>()
}

pub fn create_output_codec<T: AgentOutput>() -> Codec {
    Codec::for_type::<T>()
}

/// Creates the codec for `T`, the struct of a tool's arguments.
///
/// If an argument lacks a trait, [`assert_argument`] reports it. The inherent functions then do not apply, and those of
/// [`FallbackCodec`] are selected without a second error.
pub struct CodecFactory<T>(PhantomData<T>);

impl<T: FromFields + JsonSchema + Send + 'static> CodecFactory<T> {
    pub fn create_read_codec() -> Codec {
        Codec::for_read_arguments::<T>()
    }
}

impl<T: Serialize + FromFields + JsonSchema + Send + 'static> CodecFactory<T> {
    pub fn create_mutation_codec() -> Codec {
        Codec::for_mutation_arguments::<T>()
    }
}

pub trait FallbackCodec {
    fn create_read_codec() -> Codec {
        create_placeholder()
    }

    fn create_mutation_codec() -> Codec {
        create_placeholder()
    }
}

impl<T> FallbackCodec for CodecFactory<T> {}
