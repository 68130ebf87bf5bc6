//! Code generation for `#[ai_card]`.

use proc_macro2::TokenStream;
use quote::quote;

use super::resolve_runtime_path;
use crate::card::Card;

pub(crate) fn expand_card(card: &Card) -> TokenStream {
    let Card { component_id, payload_type } = card;
    let runtime = resolve_runtime_path();
    quote! {
        const _: () = {
            use #runtime::__private as __ai;

            const CARD: __ai::CardSpec<#payload_type> = __ai::CardSpec::<#payload_type>::new(#component_id);

            impl ::core::convert::From<&#payload_type> for #runtime::Card {
                fn from(payload: &#payload_type) -> Self {
                    CARD.create_card(payload)
                }
            }

            __ai::inventory::submit!(CARD.definition);
        };
    }
}
