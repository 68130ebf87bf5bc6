//! Parsing and validation of `#[ai_card]`.

use proc_macro2::TokenStream;
use syn::{DeriveInput, Error, Ident, LitStr, Result};

pub(crate) struct Card {
    pub(crate) component_id: LitStr,
    pub(crate) payload_type: Ident,
}

impl Card {
    pub(crate) fn parse(option_tokens: TokenStream, item_tokens: TokenStream) -> Result<Self> {
        let component_id: LitStr = syn::parse2(option_tokens)
            .map_err(|error| Error::new(error.span(), "specify the card's component id: `#[ai_card(\"order\")]`"))?;
        if component_id.value() == "approval" {
            return Err(Error::new(component_id.span(), "the component id `approval` is reserved: choose another"));
        }
        let item: DeriveInput = syn::parse2(item_tokens)?;
        if !item.generics.params.is_empty() {
            return Err(Error::new_spanned(item.generics, "a card cannot be generic: use a type without parameters"));
        }
        Ok(Self { component_id, payload_type: item.ident })
    }
}
