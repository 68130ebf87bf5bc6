//! The option syntax that the attributes share.

use proc_macro2::TokenStream;
use syn::{
    Error, Ident, LitStr, Result, Token,
    meta::ParseNestedMeta,
    parse::{Parse, Parser},
    token,
};

/// Calls `parse_option` for each option, after checking that its name is in `known_names` and is not a duplicate.
pub(crate) fn parse_options(
    tokens: TokenStream,
    known_names: &[&str],
    mut parse_option: impl FnMut(&Ident, &ParseNestedMeta<'_>) -> Result<()>,
) -> Result<()> {
    let mut seen_names = Vec::new();
    let parser = syn::meta::parser(|meta| {
        let name = meta.path.require_ident()?;
        if !known_names.iter().any(|known_name| name == known_name) {
            let message = format!("unknown option `{name}`: use {}", format_alternatives(known_names));
            return Err(Error::new(name.span(), message));
        }
        if seen_names.contains(name) {
            return Err(Error::new(name.span(), format!("duplicate option `{name}`: remove one")));
        }
        seen_names.push(name.clone());
        parse_option(name, &meta)
    });
    parser.parse2(tokens)
}

/// Parses `= value`.
pub(crate) fn parse_value<T: Parse>(meta: &ParseNestedMeta<'_>) -> Result<T> {
    meta.value()?.parse()
}

/// Parses `= value` or `= [value, …]`.
pub(crate) fn parse_list<T: Parse>(meta: &ParseNestedMeta<'_>) -> Result<Vec<T>> {
    let input = meta.value()?;
    if !input.peek(token::Bracket) {
        return Ok(vec![input.parse()?]);
    }
    let items;
    syn::bracketed!(items in input);
    Ok(items.parse_terminated(T::parse, Token![,])?.into_iter().collect())
}

/// Parses the value of `requires`. A wildcard is rejected: it belongs in a grant, and here would match almost no caller.
pub(crate) fn parse_permissions(meta: &ParseNestedMeta<'_>) -> Result<Vec<LitStr>> {
    let permissions: Vec<LitStr> = parse_list(meta)?;
    for permission in &permissions {
        let name = permission.value();
        if name.is_empty() || name.contains('*') {
            let message = "name one permission, such as \"orders.view\": wildcards belong in grants";
            return Err(Error::new(permission.span(), message));
        }
    }
    Ok(permissions)
}

/// Returns the text of `keyword`, if it is one of `known_keywords`.
pub(crate) fn validate_keyword(keyword: &Ident, known_keywords: &[&str]) -> Result<String> {
    let text = keyword.to_string();
    if !known_keywords.contains(&text.as_str()) {
        let message = format!("unknown value `{keyword}`: use {}", format_alternatives(known_keywords));
        return Err(Error::new(keyword.span(), message));
    }
    Ok(text)
}

/// Formats `names` as "`a`, `b` or `c`".
fn format_alternatives(names: &[&str]) -> String {
    let quoted_names: Vec<_> = names.iter().map(|name| format!("`{name}`")).collect();
    match quoted_names.split_last() {
        Some((last, leading)) if !leading.is_empty() => format!("{} or {last}", leading.join(", ")),
        _ => quoted_names.concat(),
    }
}
