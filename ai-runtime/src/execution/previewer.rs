use std::sync::Arc;

use backon::Retryable;
use serde_json::Value;

use super::{InvocationContext, InvocationError, Invoker, ToolTransactions, build_conflict_backoff};
use crate::{
    definition::{Function, ToolDef, TransactionSlot},
    error::TransientError,
    store::Transaction,
    types::Preview,
};

/// Builds a mutation's preview, when it is proposed and again when it is confirmed.
pub(crate) struct Previewer {
    invoker: Invoker,
    transactions: Arc<ToolTransactions>,
}

/// One call of a mutation. `input` includes its defaults.
#[derive(Clone, Copy)]
struct PreviewCall<'a> {
    tool: &'a ToolDef,
    function: &'a Function<Preview>,
    context: &'a InvocationContext,
    input: &'a Value,
}

impl Previewer {
    pub(crate) fn new(invoker: Invoker, transactions: Arc<ToolTransactions>) -> Self {
        Self { invoker, transactions }
    }

    /// Runs the tool's preview in `transaction`. If it depends on one and there is none, it gets a temporary one.
    pub(crate) async fn build_preview(
        &self,
        tool: &ToolDef,
        context: &InvocationContext,
        transaction: Option<&mut Transaction>,
        input: &Value,
    ) -> Result<Preview, InvocationError> {
        let call = tool.preview.as_ref().map(|function| PreviewCall { tool, function, context, input });
        let preview = match call {
            None => tool.build_default_preview(input),
            Some(call) if transaction.is_none() && call.function.uses_transaction() => {
                let attempt = || self.invoke_and_roll_back(call);
                let is_conflict = |error: &_| matches!(error, InvocationError::Database(TransientError::Conflict));
                attempt.retry(build_conflict_backoff()).when(is_conflict).await?
            }
            Some(call) => self.invoke_preview(call, transaction).await?,
        };
        preview.normalize().map_err(|error| {
            tracing::error!(tool = tool.id, %error, "the preview was rejected");
            let message = "The change cannot be shown to the user. If it is large, propose it in parts.";
            InvocationError::Rejected(message.to_owned())
        })
    }

    async fn invoke_and_roll_back(&self, call: PreviewCall<'_>) -> Result<Preview, InvocationError> {
        let mut transaction = self.transactions.begin_transaction().await?;
        self.transactions.apply_caller_settings(&mut transaction, call.context.caller()).await?;
        let result = self.invoke_preview(call, Some(&mut transaction)).await;
        transaction.rollback_to_savepoint().await.ok();
        result
    }

    async fn invoke_preview(
        &self,
        call: PreviewCall<'_>,
        transaction: Option<&mut Transaction>,
    ) -> Result<Preview, InvocationError> {
        let parsed_input = call.tool.input.parse_arguments(&mut call.input.clone());
        let parsed_input = parsed_input.map_err(|error| InvocationError::Rejected(error.to_string()))?;
        let transaction_slot = TransactionSlot::new(transaction.map(Transaction::as_any_mut));
        self.invoker.invoke(&call.tool.id, call.function, call.context.clone(), transaction_slot, parsed_input).await
    }
}
