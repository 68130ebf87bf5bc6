//! Deserialisation of a tool's arguments without serde's derive, which would almost double the tool's compile time.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Ident, ext::IdentExt};

use crate::function::Function;

/// Generates a `FromFields` implementation that deserialises each argument from the field of the same name.
pub(super) struct FieldReader<'a> {
    field_names: Vec<&'a Ident>,
}

impl<'a> FieldReader<'a> {
    /// Returns `None` if an argument has a `serde` attribute, which only serde's derive can interpret.
    pub(super) fn new(function: &'a Function) -> Option<Self> {
        let mut attributes = function.arguments().flat_map(|argument| &argument.attributes);
        if attributes.any(|attribute| attribute.path().is_ident("serde")) {
            return None;
        }
        Some(Self { field_names: function.arguments().map(|argument| &argument.name).collect() })
    }

    pub(super) fn expand_impl(&self, bounds: &TokenStream) -> TokenStream {
        let initializers = self.field_names.iter().map(|name| {
            let json_key = name.unraw().to_string();
            quote!(#name: __fields.deserialize_field(#json_key)?)
        });
        quote! {
            impl __ai::FromFields for __Input where #bounds {
                fn from_fields(__fields: __ai::ArgumentFields<'_>) -> __ai::JsonResult<Self> {
                    ::core::result::Result::Ok(Self { #(#initializers),* })
                }
            }
        }
    }
}
