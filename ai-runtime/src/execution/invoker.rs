//! Invocation of an annotated function: dependency injection, the timeout and error classification.

use std::{
    any::{Any, TypeId},
    collections::HashSet,
    error::Error as StdError,
    fmt, iter,
    panic::AssertUnwindSafe,
    sync::Arc,
    time::Duration,
};

use futures_util::FutureExt;

use super::{HostApi, InvocationContext, InvocationError};
use crate::{
    definition::{
        AvailableDependencies, DependencySource, Function, Injector, ToolError, ToolErrorKind, TransactionSlot,
    },
    error::{Error, Result, TransientError},
    limits,
    schema::ParsedInput,
    types::{TypeMap, truncate_text},
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

type PrivateError = dyn StdError + Send + Sync + 'static;
type ErrorMapper = dyn Fn(&PrivateError) -> Option<ToolError> + Send + Sync;

/// The builder's settings for an [`Invoker`].
pub(crate) struct InvokerOptions {
    /// From `Builder::provide`.
    pub(crate) provided_values: TypeMap,
    /// From `Builder::per_caller`.
    pub(crate) per_caller_types: HashSet<TypeId>,
    /// From `Builder::map_error`.
    pub(crate) error_mapper: Option<Box<ErrorMapper>>,
    pub(crate) timeout: Duration,
    /// Also writes private errors to stderr. Tests rarely install a log subscriber, and need the cause of a failure.
    pub(crate) prints_errors: bool,
}

impl Default for InvokerOptions {
    fn default() -> Self {
        Self {
            provided_values: TypeMap::default(),
            per_caller_types: HashSet::new(),
            error_mapper: None,
            timeout: DEFAULT_TIMEOUT,
            prints_errors: false,
        }
    }
}

/// Invokes tools, previews and prompt functions. Clones share their options.
#[derive(Clone)]
pub(crate) struct Invoker {
    options: Arc<InvokerOptions>,
}

impl Invoker {
    pub(crate) fn new(options: InvokerOptions) -> Self {
        Self { options: Arc::new(options) }
    }

    /// The time limit of one invocation.
    pub(crate) fn timeout(&self) -> Duration {
        self.options.timeout
    }

    /// Lists what this invoker can inject, for `validate_dependencies`.
    ///
    /// `context_types` are the types that are added with [`InvocationContext::with`], and `transaction_type` is the
    /// transaction of the host's database, if the store is in it.
    pub(crate) fn list_dependencies(
        &self,
        context_types: &[TypeId],
        transaction_type: Option<TypeId>,
    ) -> AvailableDependencies {
        let mut shared_types = self.options.per_caller_types.clone();
        shared_types.extend(self.options.provided_values.type_ids());
        shared_types.extend(InvocationContext::BUILT_IN_TYPES);
        shared_types.extend(context_types);
        AvailableDependencies { shared_types, transaction_type, host_api_type: TypeId::of::<HostApi>() }
    }

    /// Checks what `build()` cannot: that `context` and its caller have a value for each dependency of `function`.
    pub(crate) fn check_dependencies<T>(&self, function: &Function<T>, context: &InvocationContext) -> Result<()> {
        for dependency in function.dependencies() {
            let location = dependency.location;
            if dependency.is_type::<HostApi>() && !context.host_api().is_linked() {
                return Err(self.report_missing_dependency(format_args!(
                    "{location}: `HostApi` needs a request that came through the router returned by `ai.with_host(app)`"
                )));
            }
            if !dependency.is_transaction() && self.find_value(dependency.type_id, context).is_none() {
                return Err(self.report_missing_dependency(format_args!(
                    "{location}: the caller has no `{}`; use `Caller::with`",
                    dependency.type_name
                )));
            }
        }
        Ok(())
    }

    /// Invokes `function`, which is logged as `name`. A timeout, or dropping the future, cancels the context's `Call`.
    pub(crate) async fn invoke<T>(
        &self,
        name: &str,
        function: &Function<T>,
        context: InvocationContext,
        transaction_slot: TransactionSlot<'_>,
        input: ParsedInput,
    ) -> Result<T, InvocationError> {
        self.check_dependencies(function, &context)?;
        let cancellation_guard = context.call().cancellation().clone().drop_guard();
        let injector = Injector::new(InvocationValues { invoker: self.clone(), context });
        let invocation = async {
            let result = function.call_handler(injector, transaction_slot, input).await;
            result.map_err(|error| self.classify_error(name, error))
        };
        let Ok(outcome) = tokio::time::timeout(self.timeout(), AssertUnwindSafe(invocation).catch_unwind()).await
        else {
            tracing::error!(function = name, "timed out");
            return Err(InvocationError::TimedOut(self.timeout()));
        };
        cancellation_guard.disarm();
        outcome.unwrap_or_else(|_| {
            tracing::error!(function = name, "panicked");
            Err(InvocationError::Internal)
        })
    }

    fn find_value<'a>(&'a self, type_id: TypeId, context: &'a InvocationContext) -> Option<&'a dyn Any> {
        if let Some(value) = context.find_value(type_id) {
            return Some(value);
        }
        // A per-caller type never falls back to a provided value, which could belong to another tenant.
        if self.options.per_caller_types.contains(&type_id) {
            context.caller().values().get(type_id)
        } else {
            self.options.provided_values.get(type_id)
        }
    }

    /// Decides what the model may read of `error`, and logs the errors that stay private.
    fn classify_error(&self, name: &str, error: ToolError) -> InvocationError {
        let private_error = match error.into_kind() {
            ToolErrorKind::ForModel(message) => {
                return InvocationError::Rejected(truncate_text(&message, limits::MAX_RESULT_BYTES));
            }
            ToolErrorKind::Stale => return InvocationError::Stale,
            ToolErrorKind::Private(private_error) => private_error,
        };
        let transient_error = find_transient_error(&*private_error);
        if transient_error.is_none()
            && let Some(error_mapper) = &self.options.error_mapper
            && let Some(mapped_error) = error_mapper(&*private_error)
            && mapped_error.message().is_some()
        {
            return self.classify_error(name, mapped_error);
        }
        // A conflict is expected under concurrency and is retried, so it is not logged.
        if transient_error != Some(TransientError::Conflict) {
            tracing::error!(function = name, error = &*private_error as &dyn StdError, "failed");
            self.print_error(format_args!("{name} failed: {private_error}"));
        }
        transient_error.map_or(InvocationError::Internal, InvocationError::Database)
    }

    fn report_missing_dependency(&self, message: fmt::Arguments<'_>) -> Error {
        self.print_error(message);
        Error::internal(message.to_string())
    }

    fn print_error(&self, message: fmt::Arguments<'_>) {
        if self.options.prints_errors {
            eprintln!("{message}");
        }
    }
}

/// Searches the source chain of `error` for a transient database error.
fn find_transient_error(error: &PrivateError) -> Option<TransientError> {
    let mut sources = iter::successors(Some(error as &dyn StdError), |source| (*source).source());
    sources.find_map(|source| TransientError::classify(source.downcast_ref()?))
}

/// The host's values together with those of one invocation.
struct InvocationValues {
    invoker: Invoker,
    context: InvocationContext,
}

impl DependencySource for InvocationValues {
    fn find_value(&self, type_id: TypeId) -> Option<&dyn Any> {
        self.invoker.find_value(type_id, &self.context)
    }
}
