//! The attribute macros of `ai-runtime`. Use them through that crate, which also documents them.
//!
//! Each macro is a pipeline: the module with its name parses and validates the input, and `expand` generates the code.
//! If validation fails, `fallback` generates stubs, so that one mistake gives one compile error.

mod agent;
mod card;
mod expand;
mod fallback;
mod function;
mod identity;
mod limits;
mod options;
mod parameter;
mod preview;
mod tool;

use proc_macro::TokenStream;
use quote::ToTokens;

use crate::{
    agent::Agent,
    card::Card,
    fallback::{StubKind, expand_or_stub},
    preview::{Preview, PreviewBinding},
    tool::Tool,
};

#[allow(missing_docs, reason = "documented, with examples that compile, where ai-runtime exports it")]
#[proc_macro_attribute]
pub fn ai_tool(options: TokenStream, item: TokenStream) -> TokenStream {
    let expansion = expand_or_stub(StubKind::Tool, item.into(), |function| {
        let tool = Tool::parse(options.into(), function)?;
        Ok(expand::expand_tool(&tool))
    });
    expansion.into()
}

#[allow(missing_docs, reason = "documented, with examples that compile, where ai-runtime exports it")]
#[proc_macro_attribute]
pub fn ai_preview(options: TokenStream, item: TokenStream) -> TokenStream {
    let expansion = expand_or_stub(StubKind::Preview, item.into(), |function| {
        let preview = Preview::parse(options.into(), function)?;
        Ok(expand::expand_preview(&preview))
    });
    expansion.into()
}

#[allow(missing_docs, reason = "documented, with examples that compile, where ai-runtime exports it")]
#[proc_macro_attribute]
pub fn ai_agent(options: TokenStream, item: TokenStream) -> TokenStream {
    let expansion = expand_or_stub(StubKind::Agent, item.into(), |function| {
        let agent = Agent::parse(options.into(), function)?;
        Ok(expand::expand_agent(&agent))
    });
    expansion.into()
}

#[allow(missing_docs, reason = "documented, with examples that compile, where ai-runtime exports it")]
#[proc_macro_attribute]
pub fn ai_card(options: TokenStream, item: TokenStream) -> TokenStream {
    let expansion = match Card::parse(options.into(), item.clone().into()) {
        Ok(card) => expand::expand_card(&card),
        Err(error) => error.into_compile_error(),
    };
    TokenStream::from_iter([item, expansion.into()])
}

/// Connects a preview to its tool. Only generated code calls it.
#[doc(hidden)]
#[proc_macro]
pub fn bind_preview(input: TokenStream) -> TokenStream {
    let expansion = match syn::parse::<PreviewBinding>(input) {
        Ok(binding) => expand::expand_preview_binding(&binding),
        Err(error) => error.into_compile_error(),
    };
    expansion.into()
}

/// Expands to the highest step limit, as a `u32` literal.
#[doc(hidden)]
#[proc_macro]
pub fn max_steps(_: TokenStream) -> TokenStream {
    limits::MAX_STEPS.into_token_stream().into()
}

/// Expands to the maximum length of a tool's wire name, as a `usize` literal.
#[doc(hidden)]
#[proc_macro]
pub fn max_wire_name_bytes(_: TokenStream) -> TokenStream {
    limits::MAX_WIRE_NAME_BYTES.into_token_stream().into()
}
