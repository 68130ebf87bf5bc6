//! The only code that calls a mutation.

use std::{sync::Arc, time::Duration};

use backon::{ConstantBuilder, Retryable};
use serde_json::Value;

use crate::{
    definition::{Call, ToolDef, TransactionSlot},
    error::{Error, ErrorCode, Result, TransientError},
    execution::{
        InvocationContext, InvocationError, Previewer, ToolExecutor, ToolScope, ToolTransactions,
        build_conflict_backoff,
    },
    limits,
    schema::ParsedInput,
    store::{ActionTransition, Store, Transaction, TransitionOutcome},
    types::{Action, ActionErrorCode, ActionStatus, Clock, Resolution},
};

/// How long an executing action may take to record its outcome, after its tool's timeout.
const RECORD_TIMEOUT: Duration = Duration::from_secs(15);
const RECORD_RETRY_DELAY: Duration = Duration::from_millis(250);
const MAX_LISTED_RECORDS: usize = 10;

/// Claims a pending action, re-checks its preview, runs its tool and records the outcome.
pub(crate) struct MutationExecutor {
    store: Arc<Store>,
    tools: Arc<ToolExecutor>,
    previewer: Arc<Previewer>,
    transactions: Arc<ToolTransactions>,
    clock: Clock,
}

/// A pending action that the policy allows.
struct ApprovedAction<'a> {
    action: &'a Action,
    tool: &'a ToolDef,
    /// The context of the re-check. Unlike the mutation's, it cannot write through `HostApi`.
    preview_context: InvocationContext,
    /// Recorded as `resolvedBy`.
    actor: &'a str,
}

enum RecheckResult {
    /// All that the user saw is still true, so the tool can run with this input.
    Unchanged(ParsedInput),
    /// The tool must not run, and the action ends in this way.
    Rejected(Resolution),
}

impl MutationExecutor {
    pub(crate) fn new(
        store: Arc<Store>,
        tools: Arc<ToolExecutor>,
        previewer: Arc<Previewer>,
        transactions: Arc<ToolTransactions>,
        clock: Clock,
    ) -> Self {
        Self { store, tools, previewer, transactions, clock }
    }

    /// Does nothing if another process claims the action first.
    pub(super) async fn execute_action(
        &self,
        scope: &ToolScope,
        tool: &ToolDef,
        action: &Action,
        actor: &str,
    ) -> Result<()> {
        let preview_call = Call::new(action.id.clone(), action.created_at, None);
        let preview_context = self.tools.build_context(scope, tool, preview_call).await?;
        self.tools.check_dependencies(tool, &preview_context)?;
        let approved = ApprovedAction { action, tool, preview_context, actor };
        if !tool.handler.uses_transaction() {
            return self.execute_at_most_once(&approved).await;
        }
        // A conflict restarts the transaction, so the tool's body may run more than once. Only one run commits.
        let attempt = || self.execute_in_one_commit(&approved);
        attempt.retry(build_conflict_backoff()).when(|error| error.transient() == Some(TransientError::Conflict)).await
    }

    /// Commits the claim, the tool's writes, the outcome and the event together.
    async fn execute_in_one_commit(&self, approved: &ApprovedAction<'_>) -> Result<()> {
        let mut transaction = self.transactions.begin_transaction().await?;
        if transaction.apply_transition(&self.build_claim(approved)).await? == TransitionOutcome::Skipped {
            return Ok(());
        }
        self.transactions.apply_caller_settings(&mut transaction, approved.preview_context.caller()).await?;
        let resolution = self.recheck_and_invoke(approved, &mut transaction).await?;
        if resolution.status() != ActionStatus::Confirmed
            && let Err(error) = transaction.rollback_to_savepoint().await
        {
            drop(transaction);
            return self.record_after_abort(approved, &error, resolution).await;
        }
        transaction.restore_settings().await?;
        transaction.apply_transition(&self.build_resolution(approved, ActionStatus::Executing, resolution)).await?;
        match transaction.commit().await {
            // SQLite checks a deferred constraint only at the commit, and would reject the writes on every retry.
            Err(error) if TransientError::classify(&error).is_none() => {
                self.record_after_abort(approved, &error, resolve_without_changes(&InvocationError::Internal)).await
            }
            result => Ok(result?),
        }
    }

    /// Unless the result is `Confirmed`, the tool's writes have yet to be rolled back.
    async fn recheck_and_invoke(
        &self,
        approved: &ApprovedAction<'_>,
        transaction: &mut Transaction,
    ) -> Result<Resolution> {
        let input = match self.recheck_preview(approved, Some(transaction)).await? {
            RecheckResult::Unchanged(input) => input,
            RecheckResult::Rejected(resolution) => return Ok(resolution),
        };
        match self.invoke_in_savepoint(approved, transaction, input).await {
            Ok(resolution) => Ok(resolution),
            Err(InvocationError::Database(transient)) => Err(transient.into()),
            Err(error) => Ok(resolve_without_changes(&error)),
        }
    }

    async fn invoke_in_savepoint(
        &self,
        approved: &ApprovedAction<'_>,
        transaction: &mut Transaction,
        input: ParsedInput,
    ) -> Result<Resolution, InvocationError> {
        // This discards anything that the preview wrote.
        transaction.rollback_to_savepoint().await.map_err(Error::from)?;
        let transaction_slot = TransactionSlot::new(Some(transaction.as_any_mut()));
        let resolution = self.invoke_mutation(approved, transaction_slot, input).await?;
        // This fails if the tool ignored an error that aborted the transaction.
        transaction.release_savepoint().await.map_err(Error::from)?;
        Ok(resolution)
    }

    /// For a tool that commits on its own. The claim is committed first, and is never released.
    async fn execute_at_most_once(&self, approved: &ApprovedAction<'_>) -> Result<()> {
        let other_resolutions = self.store.watch_resolutions();
        let mut recheck = self.recheck_preview(approved, None).await?;
        if let RecheckResult::Rejected(resolution) = recheck {
            return self.record_outcome(approved, ActionStatus::Pending, resolution).await;
        }
        if self.store.apply_transition(self.build_claim(approved)).await? == TransitionOutcome::Skipped {
            return Ok(());
        }
        // The claim may have waited behind another confirm, which may have written the same record.
        if other_resolutions.has_changed().unwrap_or(false) {
            let result = self.recheck_preview(approved, None).await;
            recheck = result.unwrap_or_else(|error| RecheckResult::Rejected(resolve_without_changes(&error.into())));
        }
        let resolution = match recheck {
            RecheckResult::Rejected(resolution) => resolution,
            RecheckResult::Unchanged(input) => {
                match self.invoke_mutation(approved, TransactionSlot::empty(), input).await {
                    Ok(resolution) => resolution,
                    Err(error @ (InvocationError::Rejected(_) | InvocationError::Stale)) => {
                        resolve_without_changes(&error)
                    }
                    Err(InvocationError::Database(_) | InvocationError::TimedOut(_) | InvocationError::Internal) => {
                        Resolution::outcome_unknown()
                    }
                }
            }
        };

        // The outcome exists only in memory, so an unavailable database is retried.
        let deadline = self.clock.compute_deadline(RECORD_TIMEOUT);
        let attempt = || self.record_outcome(approved, ActionStatus::Executing, resolution.clone());
        attempt
            .retry(ConstantBuilder::new().with_delay(RECORD_RETRY_DELAY).without_max_times())
            .when(|error| error.code() == ErrorCode::StoreUnavailable && self.clock.now() < deadline)
            .await
    }

    async fn recheck_preview(
        &self,
        approved: &ApprovedAction<'_>,
        transaction: Option<&mut Transaction>,
    ) -> Result<RecheckResult> {
        let ApprovedAction { action, tool, preview_context, .. } = approved;
        let stored_input: Value = action.input.parse().map_err(Error::internal)?;
        let mut current_input = stored_input.clone();
        let parsed_input = match tool.parse_arguments(&mut current_input) {
            Ok(parsed_input) if current_input == stored_input => parsed_input,
            Ok(_) => return Ok(reject_schema_drift("it would run with arguments that were not shown")),
            Err(error) => return Ok(reject_schema_drift(&error.to_string())),
        };
        let message = match self.previewer.build_preview(tool, preview_context, transaction, &stored_input).await {
            Ok(current_preview) => {
                let differences = action.preview.list_differences(&current_preview);
                if differences.is_empty() {
                    return Ok(RecheckResult::Unchanged(parsed_input));
                }
                let records = format_record_list(&differences);
                format!("Nothing was written, because this changed after the preview was made: {records}.")
            }
            Err(InvocationError::Database(transient)) => return Err(transient.into()),
            Err(error) => format!("Nothing was written, because the preview can no longer be made: {error}"),
        };
        Ok(RecheckResult::Rejected(Resolution::failed(ActionErrorCode::StaleVersion, message)))
    }

    async fn invoke_mutation(
        &self,
        approved: &ApprovedAction<'_>,
        transaction_slot: TransactionSlot<'_>,
        input: ParsedInput,
    ) -> Result<Resolution, InvocationError> {
        let action = approved.action;
        let call = Call::new(action.id.clone(), action.created_at, Some(action.preview.clone()));
        let context = approved.preview_context.clone_for_call(call.clone());
        let result = self.tools.invoke_handler(approved.tool, context, transaction_slot, &action.input, input).await?;
        Ok(Resolution::Confirmed { result: result.truncate(limits::MAX_STORED_RESULT_BYTES), cards: call.cards() })
    }

    /// For when the database aborted the transaction, which also rolled back the claim.
    async fn record_after_abort(
        &self,
        approved: &ApprovedAction<'_>,
        error: &sqlx::Error,
        resolution: Resolution,
    ) -> Result<()> {
        tracing::error!(tool = approved.tool.id, %error, "the transaction did not commit");
        self.record_outcome(approved, ActionStatus::Pending, resolution).await
    }

    async fn record_outcome(
        &self,
        approved: &ApprovedAction<'_>,
        expected_status: ActionStatus,
        resolution: Resolution,
    ) -> Result<()> {
        self.store.apply_transition(self.build_resolution(approved, expected_status, resolution)).await?;
        Ok(())
    }

    fn build_claim(&self, approved: &ApprovedAction<'_>) -> ActionTransition {
        let owner = approved.preview_context.caller().owner();
        let timeout = self.tools.tool_timeout().saturating_add(RECORD_TIMEOUT);
        ActionTransition::claim(owner, &approved.action.id, &self.clock, timeout).with_actor(approved.actor)
    }

    fn build_resolution(
        &self,
        approved: &ApprovedAction<'_>,
        expected_status: ActionStatus,
        resolution: Resolution,
    ) -> ActionTransition {
        let owner = approved.preview_context.caller().owner();
        ActionTransition::resolve(owner, &approved.action.id, self.clock.now(), expected_status, resolution)
            .with_actor(approved.actor)
    }
}

/// The resolution for a failure that is known to have written nothing.
fn resolve_without_changes(error: &InvocationError) -> Resolution {
    let code = match error {
        InvocationError::Stale => ActionErrorCode::StaleVersion,
        _ => ActionErrorCode::ToolFailed,
    };
    Resolution::failed(code, error.to_string())
}

fn reject_schema_drift(cause: &str) -> RecheckResult {
    let message = format!("The tool has changed since this was proposed, so nothing was written: {cause}");
    RecheckResult::Rejected(Resolution::failed(ActionErrorCode::SchemaDrift, message))
}

fn format_record_list(records: &[String]) -> String {
    match records.split_at_checked(MAX_LISTED_RECORDS) {
        Some((listed, omitted)) if !omitted.is_empty() => format!("{} and {} more", listed.join(", "), omitted.len()),
        _ => records.join(", "),
    }
}
