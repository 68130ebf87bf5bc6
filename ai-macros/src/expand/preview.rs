//! Code generation for `#[ai_preview]` and `bind_preview!`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{Ident, ext::IdentExt};

use super::{
    expand_definition,
    handler::{create_returned_ident, expand_call, expand_dependencies, expand_future},
    resolve_runtime_path,
};
use crate::{
    parameter::Argument,
    preview::{Preview, PreviewBinding},
};

pub(crate) fn expand_preview(preview: &Preview) -> TokenStream {
    let function = &preview.function;
    let runtime = resolve_runtime_path();
    let ident = function.ident();
    let dependencies = expand_dependencies(function);
    let local_idents = function.arguments().map(create_local_ident);
    let argument_types = function.arguments().map(|argument| &argument.ty);

    let call = expand_call(function, |argument| create_local_ident(argument).into_token_stream());
    let returned = create_returned_ident(function);
    let future = expand_future(function, &quote!(#call __ai::IntoPreview::into_preview(#returned)));
    let scoped_items = quote! {
        impl #ident {
            pub(crate) fn list_dependencies() -> ::std::vec::Vec<__ai::Dependency> {
                #dependencies.to_vec()
            }

            pub(crate) fn call_preview<'a>(
                __injector: __ai::Injector,
                __transaction_slot: __ai::TransactionSlot<'a>,
                (#(#local_idents,)*): (#(#argument_types,)*),
            ) -> __ai::BoxFuture<'a, #runtime::ToolResult<#runtime::Preview>> {
                #future
            }
        }
    };
    let definition = expand_definition(function, &scoped_items);

    let argument_names = function.arguments().map(|argument| &argument.name);
    let macro_body = quote!(#runtime::__private::bind_preview!([#(#argument_names),*] $($tool)*));
    let preview_macro = expand_preview_macro(ident, &macro_body);
    quote!(#definition #preview_macro)
}

/// The local variable for `argument`. It is prefixed, so that it cannot shadow a function of the same name.
fn create_local_ident(argument: &Argument) -> Ident {
    format_ident!("__{}_value", argument.name.unraw(), span = Span::call_site())
}

/// A macro with the preview's name, so that the same path and the same `use` resolve both.
pub(crate) fn expand_preview_macro(preview_ident: &Ident, body: &TokenStream) -> TokenStream {
    let macro_ident = format_ident!("__ai_preview_{}", preview_ident.unraw());
    quote! {
        #[allow(unused_macros)]
        macro_rules! #macro_ident { ($($tool:tt)*) => { #body } }
        #[allow(unused_imports)]
        pub(crate) use #macro_ident as #preview_ident;
    }
}

/// A `Function` that takes the tool's input and calls the preview with its fields.
pub(crate) fn expand_preview_binding(binding: &PreviewBinding) -> TokenStream {
    let PreviewBinding { preview_arguments, input_type, preview_path } = binding;
    let runtime = resolve_runtime_path();
    let field_accesses = preview_arguments.iter().map(|name| {
        // With this span, a type that differs from the tool's is reported at the preview's parameter.
        let input_ident = Ident::new("__input", Span::call_site().located_at(name.span()));
        quote_spanned!(name.span()=> #input_ident.#name)
    });
    quote! {
        #runtime::__private::Function::new(&#preview_path::list_dependencies(), |__injector, __transaction_slot, __input| {
            ::std::boxed::Box::pin(async move {
                let __input = __input.take::<#input_type>()?;
                #preview_path::call_preview(__injector, __transaction_slot, (#(#field_accesses,)*)).await
            })
        })
    }
}
