//! The stubs that accompany a compile error, so that code which refers to the function does not fail too.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Error, ItemFn, Result};

use crate::{
    expand::{expand_marker_type, expand_preview_macro, resolve_runtime_path},
    function::strip_schema_attributes,
};

#[derive(Clone, Copy)]
pub(crate) enum StubKind {
    Tool,
    Preview,
    Agent,
}

/// Parses `item_tokens` as a function and expands it. If `expand_function` fails, returns its error and a stub.
pub(crate) fn expand_or_stub(
    stub_kind: StubKind,
    item_tokens: TokenStream,
    expand_function: impl FnOnce(&ItemFn) -> Result<TokenStream>,
) -> TokenStream {
    let Ok(item) = syn::parse2::<ItemFn>(item_tokens.clone()) else {
        let compile_error =
            Error::new(Span::call_site(), "this attribute applies only to a function").into_compile_error();
        return quote!(#compile_error #item_tokens);
    };
    expand_function(&item).unwrap_or_else(|error| {
        let compile_error = error.into_compile_error();
        let stub = expand_stub(stub_kind, &item);
        quote!(#compile_error #stub)
    })
}

fn expand_stub(stub_kind: StubKind, item: &ItemFn) -> TokenStream {
    // An `impl` block cannot contain the marker type, and outside of one the compiler would report `self` again.
    if item.sig.receiver().is_some() {
        return TokenStream::new();
    }
    let runtime = resolve_runtime_path();
    let ident = &item.sig.ident;
    let placeholder = quote!(#runtime::__private::create_placeholder());
    let stub_items = match stub_kind {
        StubKind::Preview => expand_preview_macro(ident, &placeholder),
        StubKind::Tool => quote! {
            impl #runtime::Tool for #ident {
                const ID: &'static str = "";
                fn build_spec() -> #runtime::__private::ToolSpec { #placeholder }
            }
            impl #runtime::__private::ReadTool for #ident {}
        },
        StubKind::Agent => quote! {
            impl #runtime::Agent for #ident {
                const ID: &'static str = "";
                fn build_spec() -> #runtime::__private::AgentSpec { #placeholder }
            }
        },
    };
    let function = strip_schema_attributes(item);
    let marker_type = expand_marker_type(item);
    quote!(#[allow(unused)] #function #marker_type #stub_items)
}
