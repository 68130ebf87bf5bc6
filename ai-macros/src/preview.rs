//! Parsing and validation of `#[ai_preview]`.
//!
//! The attributes of a preview and of its tool cannot see each other's input. The preview therefore declares a macro
//! with its own name, the tool calls that macro, and `bind_preview!` receives both argument lists as a
//! [`PreviewBinding`].

use proc_macro2::TokenStream;
use syn::{
    Error, Ident, ItemFn, LitStr, Path, Result, Token,
    ext::IdentExt,
    parse::{Parse, ParseStream},
};

use crate::function::Function;

pub(crate) struct Preview {
    pub(crate) function: Function,
}

impl Preview {
    pub(crate) fn parse(option_tokens: TokenStream, item: &ItemFn) -> Result<Self> {
        if !option_tokens.is_empty() {
            return Err(Error::new_spanned(option_tokens, "`#[ai_preview]` takes no options: remove them"));
        }
        let function = Function::parse(item)?;
        function.reject_schema_attributes("put it on the tool's parameter, whose value the preview receives")?;
        Ok(Self { function })
    }
}

/// The input of `bind_preview!`: `[preview arguments] [tool arguments] "tool id" InputType path::to::preview`.
pub(crate) struct PreviewBinding {
    /// Each is also an argument of the tool.
    pub(crate) preview_arguments: Vec<Ident>,
    pub(crate) input_type: Ident,
    pub(crate) preview_path: Path,
}

impl Parse for PreviewBinding {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let preview_arguments = parse_argument_names(input)?;
        let tool_arguments = parse_argument_names(input)?;
        let tool_id = input.parse()?;
        let input_type = input.parse()?;
        let preview_path = input.parse()?;
        for argument in &preview_arguments {
            validate_preview_argument(argument, &tool_arguments, &tool_id)?;
        }
        Ok(Self { preview_arguments, input_type, preview_path })
    }
}

/// Parses `[name, …]`.
fn parse_argument_names(input: ParseStream<'_>) -> Result<Vec<Ident>> {
    let names;
    syn::bracketed!(names in input);
    Ok(names.parse_terminated(Ident::parse, Token![,])?.into_iter().collect())
}

fn validate_preview_argument(argument: &Ident, tool_arguments: &[Ident], tool_id: &LitStr) -> Result<()> {
    let name = argument.unraw();
    if tool_arguments.iter().any(|tool_argument| tool_argument.unraw() == name) {
        return Ok(());
    }
    let valid_names: Vec<_> =
        tool_arguments.iter().map(|tool_argument| format!("`{}`", tool_argument.unraw())).collect();
    let hint =
        if valid_names.is_empty() { "remove it".to_owned() } else { format!("use one of {}", valid_names.join(", ")) };
    let message =
        format!("a preview takes its tool's arguments by name, and `{}` has no `{name}`: {hint}", tool_id.value());
    Err(Error::new(argument.span(), message))
}
