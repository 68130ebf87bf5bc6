//! The parts of the type-erased handler that calls an annotated function.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Ident, spanned::Spanned};

use super::expand_location;
use crate::{
    function::Function,
    parameter::{Argument, Parameter},
};

/// An array with one `Dependency` for each reference parameter, which `build()` validates.
pub(super) fn expand_dependencies(function: &Function) -> TokenStream {
    let dependencies = function.parameters.iter().filter_map(expand_dependency);
    quote!([#(#dependencies),*])
}

fn expand_dependency(parameter: &Parameter) -> Option<TokenStream> {
    match parameter {
        Parameter::Shared(shared_type) => {
            let location = expand_location(shared_type.span());
            let contains_pool = quote!({
                use __ai::PoolProbeFallback as _;
                __ai::PoolProbe::<#shared_type>::CONTAINS_POOL
            });
            Some(quote!(__ai::describe_shared::<#shared_type>(#contains_pool, #location)))
        }
        Parameter::Transaction(transaction_type) => {
            let location = expand_location(transaction_type.span());
            Some(quote!(__ai::describe_transaction::<#transaction_type>(#location)))
        }
        Parameter::Owned(_) => None,
    }
}

/// A statement that calls the function and binds its result to `__returned`. It needs `__injector` and
/// `__transaction_slot` in scope. `expand_argument` generates the value of each owned parameter.
pub(super) fn expand_call(function: &Function, expand_argument: impl Fn(&Argument) -> TokenStream) -> TokenStream {
    let ident = function.ident();
    let values = function.parameters.iter().map(|parameter| match parameter {
        Parameter::Shared(shared_type) => quote!(__injector.resolve::<#shared_type>()?),
        Parameter::Transaction(transaction_type) => quote!(__transaction_slot.into_transaction::<#transaction_type>()?),
        Parameter::Owned(argument) => expand_argument(argument),
    });
    let await_suffix = function.is_async().then(|| quote!(.await));
    quote!(let __returned = #ident(#(#values),*) #await_suffix;)
}

/// `__returned`, with the span of the function's return type so that an unsatisfied bound is reported there.
pub(super) fn create_returned_ident(function: &Function) -> Ident {
    Ident::new("__returned", Span::call_site().located_at(function.return_span()))
}

/// A boxed future that runs `body`, on the blocking pool if the function is sync.
pub(super) fn expand_future(function: &Function, body: &TokenStream) -> TokenStream {
    if function.is_async() {
        quote!(::std::boxed::Box::pin(async move { #body }))
    } else {
        quote!(::std::boxed::Box::pin(__ai::run_blocking(move || { #body })))
    }
}
