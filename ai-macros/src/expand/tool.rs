//! Code generation for `#[ai_tool]`.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Path, ReturnType};

use super::{
    expand_definition, expand_description, expand_location, expand_option,
    handler::{create_returned_ident, expand_call, expand_dependencies, expand_future},
    input::{expand_input_struct, list_checked_types},
    resolve_runtime_path,
};
use crate::{function::Function, parameter::Argument, tool::Tool};

pub(crate) fn expand_tool(tool: &Tool) -> TokenStream {
    let Tool { function, identity, is_mutation, is_destructive, permissions, preview_path } = tool;
    let runtime = resolve_runtime_path();
    let ident = function.ident();
    let id = &identity.id;
    let description = expand_description(identity);
    let location = expand_location(ident.span());

    let input_struct = expand_input_struct(tool);
    let checked_types = list_checked_types(function);
    let assert_fn = if tool.is_mutation { quote!(assert_mutation_argument) } else { quote!(assert_argument) };
    let codec_fn = if tool.is_mutation { quote!(create_mutation_codec) } else { quote!(create_read_codec) };
    let return_type = expand_return_type(function);
    let handler = expand_handler(function);
    let preview = expand_option(preview_path.as_ref().map(|path| expand_preview_macro_call(tool, path)));
    let read_tool_impl = (!is_mutation).then(|| quote!(impl __ai::ReadTool for #ident {}));

    let scoped_items = quote! {
        #input_struct

        impl #runtime::Tool for #ident {
            const ID: &'static str = #id;

            fn build_spec() -> __ai::ToolSpec {
                use __ai::{FallbackCodec as _, WithSchema as _, WithoutSchema as _};
                #(__ai::#assert_fn::<#checked_types>();)*
                __ai::ToolSpec {
                    description: #description,
                    is_mutation: #is_mutation,
                    is_destructive: #is_destructive,
                    requires: &[#(#permissions),*],
                    codec: __ai::CodecFactory::<__Input>::#codec_fn(),
                    output: __ai::SchemaProbe::<#return_type>::NEW.find_schema(),
                    handler: #handler,
                    preview: #preview,
                    location: #location,
                }
            }
        }

        #read_tool_impl
        __ai::inventory::submit!(__ai::ToolRef::new::<#ident>());
    };
    expand_definition(function, &scoped_items)
}

fn expand_handler(function: &Function) -> TokenStream {
    let dependencies = expand_dependencies(function);
    let call = expand_call(function, |Argument { name, .. }| quote!(__input.#name));
    let returned = create_returned_ident(function);
    // For a `do_not_recommend` impl, rustc reports an unsatisfied bound at the method call instead of its argument.
    let serialize_output = quote_spanned!(returned.span()=> (&#returned).ai_return_kind().serialize_output(#returned));
    let body = quote! {
        use __ai::{ReturnsResult as _, ReturnsValue as _};
        let __input = __input.take::<__Input>()?;
        #call
        #serialize_output
    };
    let future = expand_future(function, &body);
    quote!(__ai::Function::new(&#dependencies, |__injector, __transaction_slot, __input| #future))
}

/// Calls the macro that `#[ai_preview]` declared at `preview_path`, with the tool's part of a `PreviewBinding`.
fn expand_preview_macro_call(tool: &Tool, preview_path: &Path) -> TokenStream {
    let argument_names = tool.function.arguments().map(|argument| &argument.name);
    let id = &tool.identity.id;
    quote!(#preview_path!([#(#argument_names),*] #id __Input #preview_path))
}

/// The return type, or `OpaqueReturn` if it cannot be used as a type argument.
fn expand_return_type(function: &Function) -> TokenStream {
    match &function.item.sig.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, return_type) if is_opaque_type(return_type.to_token_stream()) => quote!(__ai::OpaqueReturn),
        ReturnType::Type(_, return_type) => return_type.to_token_stream(),
    }
}

/// Whether a type contains `impl` or `!`, which is the never type or a macro that could expand to `impl`.
fn is_opaque_type(type_tokens: TokenStream) -> bool {
    type_tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => is_opaque_type(group.stream()),
        TokenTree::Ident(ident) => ident == "impl",
        TokenTree::Punct(punctuation) => punctuation.as_char() == '!',
        TokenTree::Literal(_) => false,
    })
}
