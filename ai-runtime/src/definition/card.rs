//! The cards that `#[ai_card]` declares.

use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;

use crate::{schema::SchemaFn, types::Card};

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a card, which is sent as JSON with a schema",
    label = "add `#[derive(Serialize, JsonSchema)]` to this type"
)]
#[doc(hidden)]
pub trait CardPayload: Serialize + JsonSchema {}
#[diagnostic::do_not_recommend]
impl<T: Serialize + JsonSchema> CardPayload for T {}

/// The definition of a card, which the linker collects.
#[doc(hidden)]
pub struct CardDef {
    pub(super) component_id: &'static str,
    #[cfg_attr(not(feature = "typescript"), expect(dead_code))]
    pub(super) payload_schema: SchemaFn,
}

inventory::collect!(CardDef);

/// The data that `#[ai_card]` generates. Only `new` has the bound on `T`, so a missing derive gives one compile error.
#[doc(hidden)]
pub struct CardSpec<T> {
    pub definition: CardDef,
    constructor: fn(&'static str, &T) -> Card,
}

impl<T> CardSpec<T> {
    pub const fn new(component_id: &'static str) -> Self
    where
        T: CardPayload,
    {
        Self {
            definition: CardDef { component_id, payload_schema: SchemaGenerator::into_root_schema_for::<T> },
            constructor: |component_id, payload| Card::new(component_id, payload),
        }
    }

    pub fn create_card(&self, payload: &T) -> Card {
        (self.constructor)(self.definition.component_id, payload)
    }
}
