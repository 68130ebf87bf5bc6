//! The public items of `ai-runtime` and `ai-server`, one per line.
//!
//! A module's items are listed under their public paths, and every other type under its bare name, so the snapshots do
//! not depend on private modules. That includes the type of a method or field: for a type with several public paths,
//! `public_api` picks one by the order of private declarations.

use std::{
    collections::{BTreeSet, HashSet},
    path::Path,
};

use public_api::{PublicApi, PublicItem, tokens::Token};

use super::assert_snapshot;
use crate::support::cargo;

/// Auto traits that private fields decide and that are not part of the contract. `Send` and `Sync` are.
const IGNORED_TRAITS: [&str; 6] =
    ["Freeze", "RefUnwindSafe", "StructuralPartialEq", "Unpin", "UnsafeUnpin", "UnwindSafe"];

#[test]
fn public_api_matches_its_snapshots() {
    generate_rustdoc_json();
    for crate_name in ["ai_runtime", "ai_server"] {
        let json_path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("../doc/{crate_name}.json"));
        let api = public_api::Builder::from_rustdoc_json(json_path).omit_blanket_impls(true).build().unwrap();
        assert_snapshot(&format!("{crate_name}.txt"), &render_api(&api, crate_name));
    }
}

/// Selects the whole workspace, so that dependencies get the features that they have in every other build and are not
/// compiled again.
fn generate_rustdoc_json() {
    let output = cargo::create_command()
        .args(["doc", "--workspace", "--all-features", "--lib", "--no-deps"])
        .env("RUSTDOC", Path::new(env!("CARGO_MANIFEST_DIR")).join("snapshots/rustdoc-json"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn render_api(api: &PublicApi, crate_name: &str) -> String {
    let trait_impl_ids: HashSet<_> = api.items().filter(|item| is_trait_impl(item)).map(PublicItem::id).collect();
    let module_ids: HashSet<_> = api.items().filter(|item| has_token(item, "mod")).map(PublicItem::id).collect();
    let mut lines = BTreeSet::new();
    for item in api.items() {
        let is_in_trait_impl = item.parent_id().is_some_and(|parent_id| trait_impl_ids.contains(&parent_id));
        // The trait determines the methods of its impls.
        if is_in_trait_impl && has_token(item, "fn") {
            continue;
        }
        // How methods are grouped into inherent impls is private.
        if is_impl(item) && !is_trait_impl(item) {
            continue;
        }
        if is_impl(item) && IGNORED_TRAITS.iter().any(|name| has_token(item, name)) {
            continue;
        }
        if implements_hidden_trait(item, api, crate_name) {
            continue;
        }
        let is_module_item = item.parent_id().is_none_or(|parent_id| module_ids.contains(&parent_id));
        if is_module_item && !is_impl(item) {
            lines.insert(render_with_public_path(item, crate_name));
        } else {
            lines.insert(render_with_bare_names(item.tokens()));
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

fn has_token(item: &PublicItem, text: &str) -> bool {
    item.tokens().any(|token| token.text() == text)
}

fn is_impl(item: &PublicItem) -> bool {
    item.tokens().next().is_some_and(|token| token.text() == "impl")
}

fn is_trait_impl(item: &PublicItem) -> bool {
    is_impl(item) && has_token(item, "for")
}

/// Returns whether `item` is an impl of one of the crate's own traits that only generated code can name.
fn implements_hidden_trait(item: &PublicItem, api: &PublicApi, crate_name: &str) -> bool {
    if !is_trait_impl(item) {
        return false;
    }
    let declaration = item.to_string();
    let trait_path = declaration.split(" for ").next().unwrap().rsplit(' ').next().unwrap();
    if !trait_path.starts_with(crate_name) {
        return false;
    }
    let trait_name = trait_path.split('<').next().unwrap().rsplit("::").next().unwrap();
    !api.items().any(|other| has_token(other, "trait") && has_token(other, trait_name))
}

/// Renders `item`, and removes the modules from every path except the item's own.
fn render_with_public_path(item: &PublicItem, crate_name: &str) -> String {
    let mut line = String::new();
    let mut tokens = item.tokens().peekable();
    while let Some(token) = tokens.next_if(|token| token.text() != crate_name) {
        line.push_str(token.text());
    }
    while let Some(token) = tokens.next_if(|token| is_path_token(token)) {
        line.push_str(token.text());
    }
    line + &render_with_bare_names(tokens)
}

fn render_with_bare_names<'a>(tokens: impl Iterator<Item = &'a Token>) -> String {
    let mut line = String::new();
    let mut tokens = tokens.peekable();
    while let Some(token) = tokens.next() {
        let is_module = matches!(token, Token::Identifier(_))
            && token.text().starts_with(char::is_lowercase)
            && tokens.next_if(|next_token| next_token.text() == "::").is_some();
        if !is_module {
            line.push_str(token.text());
        }
    }
    line
}

fn is_path_token(token: &Token) -> bool {
    matches!(token, Token::Identifier(_) | Token::Type(_) | Token::Function(_)) || token.text() == "::"
}
