//! Removes credentials and account ids from error messages.

use secrecy::{ExposeSecret, SecretString};

use super::MAX_PROVIDER_MESSAGE_BYTES;
use crate::types::truncate_text;

const MASK: &str = "***";
/// Shorter secrets would match unrelated text.
const MIN_SECRET_BYTES: usize = 4;
/// A word that shares this many consecutive bytes with a secret is masked.
const MIN_OVERLAP_BYTES: usize = 8;
/// The prefixes of vendors' API keys and account ids.
const SENSITIVE_PREFIXES: [&str; 5] = ["sk-", "org-", "org_", "proj_", "user_2"];
/// Bounds the cost of the overlap search.
const MAX_TEXT_BYTES: usize = 4 * MAX_PROVIDER_MESSAGE_BYTES;

pub(in crate::provider) struct Redactor {
    secrets: Vec<SecretString>,
}

impl Redactor {
    pub(in crate::provider) fn new(mut secrets: Vec<SecretString>) -> Self {
        secrets.retain(|secret| secret.expose_secret().len() >= MIN_SECRET_BYTES);
        Self { secrets }
    }

    /// Masks each word that contains a secret or a part of one, or that has the prefix of a key or an account id.
    pub(super) fn redact_text(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in &self.secrets {
            text = text.replace(secret.expose_secret(), MASK);
        }
        let mut redacted = String::new();
        for segment in truncate_text(&text, MAX_TEXT_BYTES).split_inclusive(is_separator) {
            let word = segment.trim_end_matches(is_separator);
            redacted.push_str(if self.is_sensitive(word) { MASK } else { word });
            redacted.push_str(&segment[word.len()..]);
        }
        redacted
    }

    fn is_sensitive(&self, word: &str) -> bool {
        word.contains(MASK)
            || SENSITIVE_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
            || self.secrets.iter().any(|secret| has_overlap(word, secret.expose_secret()))
    }
}

fn is_separator(character: char) -> bool {
    !character.is_alphanumeric() && !matches!(character, '-' | '_' | '*')
}

fn has_overlap(word: &str, secret: &str) -> bool {
    let mut secret_windows = secret.as_bytes().windows(MIN_OVERLAP_BYTES);
    secret_windows.any(|secret_window| word.as_bytes().windows(MIN_OVERLAP_BYTES).any(|window| window == secret_window))
}
