//! Code generation. Generated code refers only to `core`, `std` and the path from [`resolve_runtime_path`].

mod agent;
mod card;
mod field_reader;
mod handler;
mod input;
mod preview;
mod tool;

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ItemFn;

pub(crate) use self::{
    agent::expand_agent,
    card::expand_card,
    preview::{expand_preview, expand_preview_binding, expand_preview_macro},
    tool::expand_tool,
};
use crate::{function::Function, identity::Identity};

/// The path of `ai-runtime`, which the user's manifest can rename.
pub(crate) fn resolve_runtime_path() -> TokenStream {
    let crate_ident = match crate_name("ai-runtime") {
        Ok(FoundCrate::Name(name)) => format_ident!("{name}"),
        Ok(FoundCrate::Itself) | Err(_) => format_ident!("ai_runtime"),
    };
    quote!(::#crate_ident)
}

/// A struct with the function's name. A braced struct is only in the type namespace, so the names do not collide and
/// one `use` imports both.
pub(crate) fn expand_marker_type(item: &ItemFn) -> TokenStream {
    let visibility = &item.vis;
    let ident = &item.sig.ident;
    quote! {
        #[doc(hidden)]
        #[allow(non_camel_case_types, dead_code)]
        #[derive(::core::fmt::Debug, ::core::clone::Clone, ::core::marker::Copy)]
        #visibility struct #ident {}
    }
}

/// The function, its marker type, and `scoped_items` in an anonymous scope where `__ai` is the runtime's `__private`.
fn expand_definition(function: &Function, scoped_items: &TokenStream) -> TokenStream {
    let runtime = resolve_runtime_path();
    let item = &function.item;
    let marker_type = expand_marker_type(item);
    quote! {
        #item
        #marker_type
        const _: () = {
            use #runtime::__private as __ai;
            #scoped_items
        };
    }
}

fn expand_location(span: Span) -> TokenStream {
    let file = quote_spanned!(span=> ::core::file!());
    let line = quote_spanned!(span=> ::core::line!());
    quote!(__ai::SourceLocation { file: #file, line: #line })
}

fn expand_description(identity: &Identity) -> TokenStream {
    let doc_lines = &identity.doc_lines;
    quote!(::core::concat!(#(#doc_lines, "\n"),*).trim())
}

fn expand_option(value: Option<impl ToTokens>) -> TokenStream {
    match value {
        Some(value) => quote!(::core::option::Option::Some(#value)),
        None => quote!(::core::option::Option::None),
    }
}
