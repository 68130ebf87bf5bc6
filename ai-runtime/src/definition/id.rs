//! The ids of tools and agents, which have the form `module.function`.

use crate::limits;

pub(super) fn parse_module(id: &str) -> &str {
    id.split_once('.').map_or(id, |(module, _)| module)
}

/// The name of a tool in requests to a provider. Any `id` gives a valid name, because the history can contain a call
/// whose name the model misspelt.
pub(crate) fn to_wire_name(id: &str) -> String {
    let mut wire_name = String::new();
    if !id.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') {
        wire_name.push('_');
    }
    for character in id.chars() {
        match character {
            '.' => wire_name.push_str("__"),
            '-' | '0'..='9' | 'A'..='Z' | 'a'..='z' => wire_name.push(character),
            _ => wire_name.push('_'),
        }
    }
    // The name is ASCII, so every offset is a character boundary.
    wire_name.truncate(limits::MAX_WIRE_NAME_BYTES);
    wire_name
}
