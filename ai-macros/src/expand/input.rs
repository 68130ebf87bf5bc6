//! The struct `__Input`, which has one field for each argument of a tool.

use proc_macro2::{TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::Type;

use super::{field_reader::FieldReader, resolve_runtime_path};
use crate::{function::Function, parameter::Argument, tool::Tool};

/// The `serde` and `schemars` options that replace a trait implementation of the argument's type.
const CUSTOM_CONVERSION_OPTIONS: [&str; 6] =
    ["with", "schema_with", "deserialize_with", "serialize_with", "skip", "skip_serializing"];

/// Declares `__Input` with its trait implementations.
///
/// They require each argument's traits in a `for<>` bound, which the compiler does not check until it is used.
/// Otherwise one missing derive would fail in every line of derived code that mentions the type. The struct has a const
/// parameter because schemars applies a bound only to a generic type.
pub(super) fn expand_input_struct(tool: &Tool) -> TokenStream {
    let runtime = resolve_runtime_path();
    let argument_trait = if tool.is_mutation { quote!(MutationArgument) } else { quote!(Argument) };
    let checked_types = list_checked_types(&tool.function);
    let aliases: Vec<_> = (0..checked_types.len()).map(|index| format_ident!("__Argument{index}")).collect();
    let bounds = quote!(#(for<'__any> #aliases: __ai::#argument_trait,)*);

    let field_reader = FieldReader::new(&tool.function);
    let deserialize_derive = field_reader.is_none().then(|| quote!(#runtime::serde::Deserialize,));
    let from_fields_impl = field_reader.map(|field_reader| field_reader.expand_impl(&bounds));
    let serialize_derive = tool.is_mutation.then(|| quote!(#runtime::serde::Serialize,));

    let serde_path = quote!(#runtime::serde).to_string();
    let schemars_path = quote!(#runtime::schemars).to_string();
    let bounds_text = bounds.to_string();
    let fields = tool.function.arguments().map(expand_field);
    quote! {
        #(type #aliases = #checked_types;)*

        #[derive(#deserialize_derive #serialize_derive #runtime::schemars::JsonSchema)]
        #[serde(crate = #serde_path, bound = #bounds_text)]
        #[schemars(crate = #schemars_path, bound = #bounds_text)]
        struct __Input<const __BOUNDED: bool = true> { #(#fields),* }

        #from_fields_impl
    }
}

/// The argument types that must implement `Argument` or `MutationArgument`.
pub(super) fn list_checked_types(function: &Function) -> Vec<&Type> {
    function.arguments().filter(|argument| !has_custom_conversion(argument)).map(|argument| &argument.ty).collect()
}

fn expand_field(argument: &Argument) -> TokenStream {
    let Argument { name, ty, attributes } = argument;
    quote!(#(#attributes)* #name: #ty)
}

fn has_custom_conversion(argument: &Argument) -> bool {
    let option_lists = argument.attributes.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    let mut tokens = option_lists.flat_map(|list| list.tokens.clone());
    tokens.any(|token| match token {
        TokenTree::Ident(ident) => CUSTOM_CONVERSION_OPTIONS.iter().any(|option| ident == option),
        _ => false,
    })
}
