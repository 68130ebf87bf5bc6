//! Storing a conversation that was held in another system.

use std::{collections::HashSet, sync::Arc};

use aws_lc_rs::digest::{SHA256, digest};
use serde::Serialize;

use super::{
    context_window::{self, WindowEdits},
    is_valid_id,
    title::{derive_title, parse_title},
    validate_id,
};
use crate::{
    error::{Error, ErrorCode, Result},
    limits,
    policy::Authorizer,
    store::{ConversationImport, ImportOutcome, NewEntry, Store},
    types::{Caller, Clock, Conversation, Entry, Json, Log, Part, Step, Turn, UserMessage},
};

/// The hash of its JSON is the default id of the conversation, so that JSON must not change.
#[derive(Serialize)]
pub(crate) struct ImportRequest {
    pub(crate) agent_id: String,
    pub(crate) id: Option<String>,
    pub(crate) title: Option<String>,
    pub(crate) messages: Vec<ImportedMessage>,
}

#[derive(Serialize)]
pub(crate) struct ImportedMessage {
    pub(crate) id: Option<String>,
    #[serde(rename = "is_users")]
    pub(crate) is_from_user: bool,
    pub(crate) text: String,
}

pub(crate) struct ImportResult {
    pub(crate) conversation: Conversation,
    /// Zero if the conversation already existed.
    pub(crate) imported_count: usize,
}

pub(crate) struct ConversationImporter {
    store: Arc<Store>,
    authorizer: Arc<Authorizer>,
    clock: Clock,
    history_budget_bytes: usize,
}

impl ConversationImporter {
    pub(crate) fn new(
        store: Arc<Store>,
        authorizer: Arc<Authorizer>,
        clock: Clock,
        history_budget_bytes: usize,
    ) -> Self {
        Self { store, authorizer, clock, history_budget_bytes }
    }

    /// Idempotent: a request without an id gets one from its content.
    pub(crate) async fn import_conversation(&self, caller: &Caller, request: ImportRequest) -> Result<ImportResult> {
        let agent_id = self.authorizer.authorize_agent(caller, &request.agent_id).await?.agent().id.clone();
        let id = request.id.clone().unwrap_or_else(|| derive_id(&request));
        validate_id("`id`", &id)?;
        let title = choose_title(&request)?;
        let message_count = request.messages.len();

        let mut log = build_log(request.messages)?;
        let entries = log.turns.iter().flat_map(Turn::entries).map(|(_, entry)| NewEntry::new(entry));
        let entries = entries.collect::<sqlx::Result<_>>()?;
        context_window::truncate_to_budget(&mut log, self.history_budget_bytes, &mut WindowEdits::default());
        let import = ConversationImport {
            owner: caller.owner().clone(),
            id: id.clone(),
            agent_id: agent_id.clone(),
            title,
            now: self.clock.now(),
            is_unattended: caller.is_unattended(),
            window_start: log.turns.first().map_or(0, |turn| turn.seq),
            entries,
        };
        let imported_count = match self.store.import_conversation(import).await? {
            ImportOutcome::Created => message_count,
            ImportOutcome::AlreadyExists => 0,
        };

        let row = self.store.get_conversation(caller.owner(), &id).await?;
        if row.agent_id != agent_id {
            let message = format!("This conversation belongs to the agent `{}`", row.agent_id);
            return Err(Error::new(ErrorCode::AgentMismatch, message));
        }
        Ok(ImportResult { conversation: row.into(), imported_count })
    }
}

fn derive_id(request: &ImportRequest) -> String {
    let hash = digest(&SHA256, Json::serialize_infallible(request).as_str().as_bytes());
    let hex_digits: String = hash.as_ref().iter().take(16).map(|byte| format!("{byte:02x}")).collect();
    format!("chat_{hex_digits}")
}

fn choose_title(request: &ImportRequest) -> Result<String> {
    let first_message = request.messages.iter().find(|message| message.is_from_user).or(request.messages.first());
    let Some(first_message) = first_message else {
        return Err(Error::invalid("`messages` contains no text from the user or the assistant"));
    };
    match &request.title {
        Some(title) if !title.trim().is_empty() => parse_title(title),
        _ => Ok(derive_title(&first_message.text)),
    }
}

fn build_log(messages: Vec<ImportedMessage>) -> Result<Log> {
    let mut log = Log::default();
    let mut next_seq = 0;
    let mut append_entry = |log: &mut Log, entry| {
        log.push(next_seq, entry);
        next_seq += 1;
    };
    let mut used_ids = HashSet::new();
    for ImportedMessage { id, is_from_user, text } in messages {
        if text.len() > limits::MAX_MESSAGE_BYTES {
            return Err(Error::too_large("A message", limits::MAX_MESSAGE_BYTES));
        }
        let id = id.filter(|id| is_valid_id(id) && used_ids.insert(id.clone()));
        if is_from_user {
            append_entry(&mut log, Entry::User(UserMessage::new(id, text)));
            continue;
        }
        // Every step belongs to a turn, so an opening greeting gets an empty user message.
        if log.turns.is_empty() {
            append_entry(&mut log, Entry::User(UserMessage::new(None, String::new())));
        }
        if let Some(id) = id
            && let Some(turn) = log.turns.last_mut().filter(|turn| turn.steps.is_empty())
        {
            turn.user.reply_id = id;
        }
        append_entry(&mut log, Entry::Step(Step { parts: vec![Part::Text(text)], ..Step::default() }));
    }
    Ok(log)
}
