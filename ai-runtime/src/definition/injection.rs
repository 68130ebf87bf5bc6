//! Dependency injection: the reference parameters of a function, and the values that are passed for them.

use std::any::{Any, TypeId, type_name};

use super::{SourceLocation, ToolResult};

/// One reference parameter of a function.
#[derive(Debug, Clone, Copy)]
pub struct Dependency {
    pub(crate) type_id: TypeId,
    /// For error messages only.
    pub(crate) type_name: &'static str,
    pub(super) kind: DependencyKind,
    pub(crate) location: SourceLocation,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum DependencyKind {
    /// `&T`.
    Shared,
    /// `&T`, where `T` is or contains a sqlx pool.
    Pool,
    /// `&mut Transaction`.
    Transaction,
}

impl Dependency {
    pub(crate) fn new<T: 'static>(kind: DependencyKind, location: SourceLocation) -> Self {
        Self { type_id: TypeId::of::<T>(), type_name: type_name::<T>(), kind, location }
    }

    pub(crate) fn is_transaction(&self) -> bool {
        self.kind == DependencyKind::Transaction
    }

    pub(crate) fn is_type<T: 'static>(&self) -> bool {
        self.type_id == TypeId::of::<T>()
    }
}

/// The values that are available to one invocation, by type.
pub(crate) trait DependencySource: Send + Sync {
    fn find_value(&self, type_id: TypeId) -> Option<&dyn Any>;
}

/// Resolves the `&T` parameters of one invocation. It owns its source, so it can move to the blocking pool.
#[doc(hidden)]
pub struct Injector(Box<dyn DependencySource>);

impl Injector {
    pub(crate) fn new(source: impl DependencySource + 'static) -> Self {
        Self(Box::new(source))
    }

    pub fn resolve<T: 'static>(&self) -> ToolResult<&T> {
        let value = self.0.find_value(TypeId::of::<T>()).and_then(<dyn Any>::downcast_ref);
        Ok(value.ok_or(MissingDependency { type_name: type_name::<T>() })?)
    }
}

/// The gate's transaction, if the invocation runs in one.
#[doc(hidden)]
pub struct TransactionSlot<'a>(Option<&'a mut (dyn Any + Send)>);

impl<'a> TransactionSlot<'a> {
    /// `transaction` is a `sqlx::Transaction` of the store's driver.
    pub(crate) fn new(transaction: Option<&'a mut (dyn Any + Send)>) -> Self {
        Self(transaction)
    }

    pub(crate) fn empty() -> Self {
        Self(None)
    }

    pub fn into_transaction<T: 'static>(self) -> ToolResult<&'a mut T> {
        let transaction = self.0.and_then(|transaction| transaction.downcast_mut());
        Ok(transaction.ok_or(MissingDependency { type_name: type_name::<T>() })?)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("there is no `{type_name}` to inject")]
struct MissingDependency {
    type_name: &'static str,
}
