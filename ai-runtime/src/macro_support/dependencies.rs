//! Describes the reference parameters of a function, for validation at startup.

use std::{
    collections::{BTreeMap, HashMap},
    marker::PhantomData,
    sync::{Arc, Mutex, OnceLock, RwLock},
};

use crate::definition::{Dependency, DependencyKind, SourceLocation};

/// Describes a `&T` parameter. `contains_pool` is `PoolProbe::<T>::CONTAINS_POOL`.
pub fn describe_shared<T: 'static>(contains_pool: bool, location: SourceLocation) -> Dependency {
    let kind = if contains_pool { DependencyKind::Pool } else { DependencyKind::Shared };
    Dependency::new::<T>(kind, location)
}

/// Describes a `&mut T` parameter.
pub fn describe_transaction<T: SqlxTransaction>(location: SourceLocation) -> Dependency {
    Dependency::new::<T>(DependencyKind::Transaction, location)
}

#[diagnostic::on_unimplemented(
    message = "`&mut {Self}` cannot be injected",
    label = "only sqlx's `Transaction` is injected as `&mut`; borrow anything else with `&`"
)]
pub trait SqlxTransaction: 'static {}
#[diagnostic::do_not_recommend]
impl<DB: sqlx::Database> SqlxTransaction for sqlx::Transaction<'static, DB> {}

/// A sqlx pool of any driver, or a common wrapper or collection of one.
pub trait ContainsPool {}
impl<DB: sqlx::Database> ContainsPool for sqlx::Pool<DB> {}
impl<T: ContainsPool> ContainsPool for &T {}
impl<T: ContainsPool> ContainsPool for Arc<T> {}
impl<T: ContainsPool> ContainsPool for Box<T> {}
impl<T: ContainsPool> ContainsPool for Option<T> {}
impl<T: ContainsPool> ContainsPool for OnceLock<T> {}
impl<T: ContainsPool> ContainsPool for Mutex<T> {}
impl<T: ContainsPool> ContainsPool for RwLock<T> {}
impl<T: ContainsPool> ContainsPool for tokio::sync::Mutex<T> {}
impl<T: ContainsPool> ContainsPool for tokio::sync::RwLock<T> {}
impl<T: ContainsPool> ContainsPool for axum::Extension<T> {}
impl<T: ContainsPool> ContainsPool for axum::extract::State<T> {}
impl<T: ContainsPool> ContainsPool for Vec<T> {}
impl<K, T: ContainsPool> ContainsPool for BTreeMap<K, T> {}
impl<K, T: ContainsPool, S> ContainsPool for HashMap<K, T, S> {}

/// Tests whether a concrete `T` implements [`ContainsPool`]. The inherent constant takes precedence if its bound holds,
/// and that of [`PoolProbeFallback`] applies otherwise.
pub struct PoolProbe<T: ?Sized>(PhantomData<T>);

impl<T: ContainsPool + ?Sized> PoolProbe<T> {
    pub const CONTAINS_POOL: bool = true;
}

pub trait PoolProbeFallback {
    const CONTAINS_POOL: bool = false;
}

impl<T: ?Sized> PoolProbeFallback for PoolProbe<T> {}

#[cfg(all(test, feature = "sqlite"))]
mod tests {
    use sqlx::SqlitePool;

    use super::*;

    #[test]
    fn detects_a_pool_through_aliases_and_wrappers() {
        type TenantPools = Arc<RwLock<HashMap<String, SqlitePool>>>;

        const {
            assert!(PoolProbe::<SqlitePool>::CONTAINS_POOL);
            assert!(PoolProbe::<TenantPools>::CONTAINS_POOL);
            assert!(!PoolProbe::<Arc<String>>::CONTAINS_POOL);
        }
    }
}
