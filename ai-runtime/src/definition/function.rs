//! An annotated function with its parameter types erased.

use futures_util::future::BoxFuture;

use super::{Dependency, Injector, ToolResult, TransactionSlot};
use crate::schema::ParsedInput;

type Handler<T> = for<'a> fn(Injector, TransactionSlot<'a>, ParsedInput) -> BoxFuture<'a, ToolResult<T>>;

/// A tool, a preview or an agent's prompt function.
#[doc(hidden)]
pub struct Function<T> {
    dependencies: Vec<Dependency>,
    handler: Handler<T>,
}

impl<T> Function<T> {
    pub fn new(dependencies: &[Dependency], handler: Handler<T>) -> Self {
        Self { dependencies: dependencies.to_vec(), handler }
    }

    pub(crate) fn dependencies(&self) -> &[Dependency] {
        &self.dependencies
    }

    /// Whether the function has a `&D` parameter.
    pub(crate) fn depends_on<D: 'static>(&self) -> bool {
        self.dependencies.iter().any(Dependency::is_type::<D>)
    }

    /// Whether the function has a `&mut Transaction` parameter.
    pub(crate) fn uses_transaction(&self) -> bool {
        self.dependencies.iter().any(Dependency::is_transaction)
    }

    /// Calls the function with no timeout and no panic handling. `Invoker` adds both.
    pub(crate) fn call_handler<'a>(
        &self,
        injector: Injector,
        transaction_slot: TransactionSlot<'a>,
        input: ParsedInput,
    ) -> BoxFuture<'a, ToolResult<T>> {
        (self.handler)(injector, transaction_slot, input)
    }
}
