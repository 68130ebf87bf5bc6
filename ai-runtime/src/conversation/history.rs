//! The context window as the model's messages. All text from a user or a page is sent in the user's role.

use std::{borrow::Cow, collections::HashMap, fmt::Write};

use crate::{
    attachment::RenderedAttachments,
    provider::History,
    types::{Log, UserMessage},
};

const TRUNCATION_NOTE: &str = "[Earlier messages of this conversation are left out.]\n\n";
/// Precedes an imported greeting, since some vendors require the first message to be the user's.
const OPENING_NOTE: &str = "[The conversation begins.]";

/// `rendered_files` is keyed by sequence number. Only the echoes from `echo_source` are included.
pub(super) fn build_history<'a>(
    log: &'a Log,
    rendered_files: &'a HashMap<i64, RenderedAttachments>,
    is_truncated: bool,
    echo_source: Option<&'a str>,
) -> History<'a> {
    let mut history = History::new(echo_source);
    for (index, turn) in log.turns.iter().enumerate() {
        let rendered = rendered_files.get(&turn.seq);
        let files_text = rendered.map_or("", |rendered| &rendered.text);
        let text = format_user_text(&turn.user, files_text, is_truncated && index == 0);
        history.push_user_message(text, rendered.map_or(&[], |rendered| &rendered.files));
        for step in &turn.steps {
            history.push_step(log, step);
        }
    }
    history
}

fn format_user_text<'a>(message: &'a UserMessage, files_text: &str, follows_truncation: bool) -> Cow<'a, str> {
    let mut prefix = if follows_truncation { TRUNCATION_NOTE.to_owned() } else { String::new() };
    if let Some(context) = &message.context {
        // Escaped, so that the page's text cannot close the tag and pose as the user's.
        write!(prefix, "<page_context>\n{}\n</page_context>\n\n", context.replace("</", "<\\/")).ok();
    }
    prefix.push_str(files_text);
    match (prefix.is_empty(), message.text.is_empty()) {
        (true, true) => OPENING_NOTE.into(),
        (true, false) => message.text.as_str().into(),
        (false, _) => (prefix + &message.text).into(),
    }
}
