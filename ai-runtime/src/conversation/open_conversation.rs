use std::{collections::HashMap, mem, ops::Range, sync::Arc};

use super::{
    context_window::{self, WindowEdits},
    edit::{self, EarlierTurns},
    history::build_history,
};
use crate::{
    attachment::{AttachmentService, RenderCapabilities, RenderedAttachments},
    error::{Error, ErrorCode, Result},
    gate::ActionReader,
    provider::History,
    store::{
        ConversationUpdate, Lease, LeaseAction, LeasedConversation, NewEntry, SaveOutcome, Store, UsageRecord,
        WindowChanges,
    },
    types::{Action, Entry, Json, Log, Owner, Part, Turn, UserMessage},
};

/// What all open conversations load from and save to.
pub(super) struct ConversationStorage {
    pub(super) store: Arc<Store>,
    pub(super) actions: Arc<ActionReader>,
    pub(super) attachments: Arc<AttachmentService>,
    pub(super) history_budget_bytes: usize,
}

/// A conversation's context window, in memory while a run has its lease.
pub(crate) struct OpenConversation {
    storage: Arc<ConversationStorage>,
    owner: Owner,
    id: String,
    lease: Lease,
    has_lease: bool,
    /// The turns within the context window.
    log: Log,
    next_seq: i64,
    window_start: i64,
    /// Saved with the next entry, so that a request that fails anyway costs no history.
    unsaved_edits: WindowEdits,
    unsaved_usage: Vec<UsageRecord>,
    /// The window's files as one model accepts them, keyed by their message's sequence number.
    rendered_files: HashMap<i64, RenderedAttachments>,
    render_capabilities: Option<RenderCapabilities>,
}

impl OpenConversation {
    /// `appended_message` was committed with the lease. On failure the lease is released.
    pub(super) async fn load(
        storage: Arc<ConversationStorage>,
        owner: Owner,
        id: String,
        leased: LeasedConversation,
        appended_message: Option<&UserMessage>,
    ) -> Result<Self> {
        let mut conversation = Self {
            storage,
            owner,
            id,
            lease: leased.lease.clone(),
            has_lease: true,
            log: Log::default(),
            next_seq: leased.next_seq,
            window_start: leased.window_start,
            unsaved_edits: WindowEdits::default(),
            unsaved_usage: Vec::new(),
            rendered_files: HashMap::new(),
            render_capabilities: None,
        };
        if let Err(error) = conversation.load_log(leased, appended_message).await {
            conversation.release_lease().await;
            return Err(error);
        }
        Ok(conversation)
    }

    pub(crate) fn id(&self) -> &str {
        &self.id
    }

    pub(crate) fn log(&self) -> &Log {
        &self.log
    }

    pub(super) fn lease(&self) -> &Lease {
        &self.lease
    }

    pub(crate) async fn reload_actions(&mut self) -> Result<()> {
        self.storage.actions.load_log_actions(&self.owner, &self.id, &mut self.log).await
    }

    /// Drops the cached results of these turns' proposals, and loads their actions instead.
    pub(crate) async fn load_cached_actions(&mut self, turn_indexes: Range<usize>) -> Result<()> {
        let turns = self.log.turns.get_mut(turn_indexes).unwrap_or_default();
        let mut had_cached_result = false;
        for part in turns.iter_mut().flat_map(|turn| &mut turn.steps).flat_map(|step| &mut step.parts) {
            if let Part::Call(step_call) = part {
                had_cached_result |= step_call.cached_result.take().is_some();
            }
        }
        if had_cached_result { self.reload_actions().await } else { Ok(()) }
    }

    /// Returns the index of the turn that starts with `message_id`. If that is the window's first turn or precedes it,
    /// the window is first extended backwards.
    pub(super) async fn extend_window_to(&mut self, message_id: &str) -> Result<Option<usize>> {
        let index = edit::find_turn_index(&self.log.turns, message_id);
        let is_at_edge = self.is_truncated() && index.is_none_or(|index| index == 0);
        let (true, Some(first_turn)) = (is_at_edge, self.log.turns.first()) else { return Ok(index) };

        let ConversationStorage { store, history_budget_bytes, .. } = &*self.storage;
        let row = store.get_conversation(&self.owner, &self.id).await?;
        let earlier = edit::load_earlier_turns(store, &row, first_turn, message_id, history_budget_bytes / 2).await?;
        if let Some(EarlierTurns { turns, is_complete }) = earlier {
            self.log.turns.splice(..0, turns);
            self.window_start = if is_complete { 0 } else { self.log.turns.first().map_or(0, |turn| turn.seq) };
            self.unsaved_edits.has_start_moved = true;
            self.reload_actions().await?;
        }
        Ok(edit::find_turn_index(&self.log.turns, message_id))
    }

    pub(crate) fn strip_ui_data(&mut self) {
        context_window::strip_ui_data(&mut self.log, &mut self.unsaved_edits);
    }

    /// Applies the configured history budget.
    pub(crate) fn truncate_context_window(&mut self) {
        self.truncate_to_budget(self.storage.history_budget_bytes);
    }

    /// Returns whether the window became smaller.
    pub(crate) fn halve_context_window(&mut self) -> bool {
        self.truncate_to_budget(self.count_context_bytes() / 2)
    }

    pub(crate) fn count_context_bytes(&self) -> usize {
        context_window::count_bytes(&self.log)
    }

    pub(crate) async fn render_files(&mut self, capabilities: RenderCapabilities) -> Result<()> {
        let has_files = self.log.turns.iter().any(|turn| !turn.user.files.is_empty());
        if has_files && self.render_capabilities != Some(capabilities) {
            let rendering = self.storage.attachments.render_attachments(&self.owner, &self.log, capabilities);
            self.rendered_files = Box::pin(rendering).await?;
        }
        self.render_capabilities = Some(capabilities);
        Ok(())
    }

    pub(crate) fn build_history<'a>(&'a self, echo_source: Option<&'a str>) -> History<'a> {
        build_history(&self.log, &self.rendered_files, self.is_truncated(), echo_source)
    }

    /// The next save adds these to the tenant's usage.
    pub(crate) fn add_usage(&mut self, records: Vec<UsageRecord>) {
        self.unsaved_usage.extend(records);
    }

    /// Appends `entries` and the `actions` that they propose, in one commit.
    pub(crate) async fn save_entries(
        &mut self,
        entries: Vec<Entry>,
        actions: Vec<Action>,
        lease_action: LeaseAction,
    ) -> Result<()> {
        let mut update = ConversationUpdate::new(&self.lease, lease_action);
        for (seq, entry) in (self.next_seq..).zip(&entries) {
            update.entries.push((seq, NewEntry::new(entry.as_ref())?));
        }
        if !entries.is_empty() {
            update.window = self.take_window_changes();
        }
        update.actions = actions.iter().map(|action| (self.owner.clone(), action.clone())).collect();
        update.usage = mem::take(&mut self.unsaved_usage);

        if self.storage.store.update_conversation(update).await? == SaveOutcome::LeaseLost {
            self.has_lease = false;
            return Err(Error::new(ErrorCode::ConversationBusy, "Another run has taken over this conversation"));
        }
        self.has_lease = lease_action == LeaseAction::Renew;
        for entry in entries {
            self.push_entry(entry);
        }
        self.log.actions.extend(actions.into_iter().map(|action| (action.id.clone(), action)));
        Ok(())
    }

    /// Also saves the remaining usage. If this fails, the lease expires on its own.
    pub(crate) async fn release_lease(&mut self) {
        if self.has_lease || !self.unsaved_usage.is_empty() {
            self.save_entries(Vec::new(), Vec::new(), LeaseAction::Release).await.ok();
        }
    }

    async fn load_log(&mut self, leased: LeasedConversation, appended_message: Option<&UserMessage>) -> Result<()> {
        self.log = leased.into_log()?;
        if let Some(message) = appended_message {
            self.push_entry(Entry::User(message.clone()));
        }
        self.reload_actions().await
    }

    fn push_entry(&mut self, entry: Entry) {
        self.log.push(self.next_seq, entry);
        self.next_seq += 1;
    }

    /// Whether turns precede the window.
    fn is_truncated(&self) -> bool {
        self.window_start > 0
    }

    /// Returns whether the window became smaller.
    fn truncate_to_budget(&mut self, budget_bytes: usize) -> bool {
        let turn_count = self.log.turns.len();
        let has_shrunk = context_window::truncate_to_budget(&mut self.log, budget_bytes, &mut self.unsaved_edits);
        if self.log.turns.len() < turn_count
            && let Some(first_turn) = self.log.turns.first()
        {
            self.window_start = first_turn.seq;
        }
        if has_shrunk {
            self.render_capabilities = None;
        }
        has_shrunk
    }

    fn take_window_changes(&mut self) -> WindowChanges {
        let WindowEdits { compacted_seqs, has_start_moved } = mem::take(&mut self.unsaved_edits);
        let mut changes = WindowChanges { start: has_start_moved.then_some(self.window_start), ..Default::default() };
        if !compacted_seqs.is_empty() {
            let entries = self.log.turns.iter().flat_map(Turn::entries).filter(|(seq, _)| compacted_seqs.contains(seq));
            changes.compacted_entries =
                entries.map(|(seq, entry)| (seq, Json::serialize_infallible(&entry).to_string())).collect();
        }
        changes
    }
}
