//! The id and the description of a tool or an agent.

use syn::{Error, Expr, ExprLit, ItemFn, Lit, LitStr, Meta, Result, ext::IdentExt};

use crate::limits::MAX_WIRE_NAME_BYTES;

pub(crate) struct Identity {
    /// `module.function`.
    pub(crate) id: String,
    /// The lines of the doc comment, as arguments for `concat!`.
    pub(crate) doc_lines: Vec<Expr>,
}

impl Identity {
    /// Without `module_option`, the module is the name of the crate that is being compiled.
    pub(crate) fn parse(item: &ItemFn, module_option: Option<&LitStr>, missing_doc_message: &str) -> Result<Self> {
        let ident = &item.sig.ident;
        let name = ident.unraw().to_string();
        let module = match module_option {
            Some(literal) => literal.value(),
            None => std::env::var("CARGO_CRATE_NAME").unwrap_or_default(),
        };

        if !is_valid_name(&name) {
            return Err(Error::new(ident.span(), "providers reject this name: use ASCII letters, digits and `_`"));
        }
        if !is_valid_name(&module) {
            let message = format!(
                "providers reject the module name \"{module}\": set `module = \"…\"` to ASCII letters, digits, `_` and \
                 `-`, starting with a letter"
            );
            return Err(Error::new(module_option.map_or(ident.span(), LitStr::span), message));
        }
        let wire_name = format!("{module}__{name}");
        if wire_name.len() > MAX_WIRE_NAME_BYTES {
            let message = format!(
                "providers reject `{wire_name}`, which is longer than {MAX_WIRE_NAME_BYTES} characters: shorten the \
                 name, or set a shorter `module = \"…\"`"
            );
            return Err(Error::new(ident.span(), message));
        }
        let doc_lines = collect_doc_lines(item);
        if doc_lines.is_empty() {
            return Err(Error::new(ident.span(), missing_doc_message));
        }
        Ok(Self { id: format!("{module}.{name}"), doc_lines })
    }
}

fn is_valid_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|character| character.is_ascii_alphanumeric() || matches!(character, '_' | '-'))
}

/// The doc comment without its leading blank lines. An expression such as `include_str!(…)` is kept unchanged.
fn collect_doc_lines(item: &ItemFn) -> Vec<Expr> {
    let mut doc_lines = Vec::new();
    for attribute in &item.attrs {
        let Meta::NameValue(name_value) = &attribute.meta else { continue };
        if !name_value.path.is_ident("doc") {
            continue;
        }
        let Expr::Lit(ExprLit { lit: Lit::Str(literal), .. }) = &name_value.value else {
            doc_lines.push(name_value.value.clone());
            continue;
        };
        let raw_line = literal.value();
        let line = raw_line.trim_prefix(' ').trim_end();
        let is_leading_blank = line.is_empty() && doc_lines.is_empty();
        if !is_leading_blank {
            doc_lines.push(syn::parse_quote!(#line));
        }
    }
    doc_lines
}
