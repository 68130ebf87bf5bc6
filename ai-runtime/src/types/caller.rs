//! The identity and permissions of a request.

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    fmt,
    sync::Arc,
};

/// The signed-in user, as authenticated by the host's middleware.
///
/// Insert one into the request's extensions. It is also an Axum extractor, for handlers that run an agent in process.
///
/// ```
/// use ai_runtime::Caller;
///
/// let caller = Caller::new("acme", 42).grant(["orders.*"]);
/// assert!(caller.has("orders.view"));
/// assert!(!caller.has("ordersx.view"));
/// ```
#[derive(Clone)]
pub struct Caller(Arc<CallerState>);

#[derive(Clone)]
struct CallerState {
    owner: Owner,
    permissions: Vec<String>,
    unattended: bool,
    values: TypeMap,
}

/// The owner of a conversation or an action. Every store query is scoped to one.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Owner {
    pub(crate) tenant: Arc<str>,
    pub(crate) user: Arc<str>,
}

impl Owner {
    pub(crate) fn new(tenant: impl ToString, user: impl ToString) -> Self {
        Self { tenant: tenant.to_string().into(), user: user.to_string().into() }
    }
}

impl Caller {
    /// A user of a tenant, with no permissions yet. A host without tenants passes any constant.
    pub fn new(tenant: impl ToString, user: impl ToString) -> Self {
        let owner = Owner::new(tenant, user);
        Self(Arc::new(CallerState { owner, permissions: Vec::new(), unattended: false, values: TypeMap::default() }))
    }

    /// Adds permissions. `orders.*` covers every permission under `orders.`, and `*` covers all.
    #[must_use]
    pub fn grant(mut self, permissions: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let permissions = permissions.into_iter().map(|permission| permission.as_ref().to_owned());
        Arc::make_mut(&mut self.0).permissions.extend(permissions);
        self
    }

    /// Attaches a value for tools to borrow as `&T`. It is never stored.
    ///
    /// Declare its type with [`Builder::per_caller`](crate::Builder::per_caller).
    #[must_use]
    pub fn with<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        Arc::make_mut(&mut self.0).values.insert(value);
        self
    }

    /// Marks a program rather than a person: it can chat and propose, and cannot confirm, change the settings, or
    /// change a person's proposals and conversations.
    #[must_use]
    pub fn unattended(mut self) -> Self {
        Arc::make_mut(&mut self.0).unattended = true;
        self
    }

    /// Whether it is marked [`unattended`](Self::unattended), for the host's own routes to reject its writes.
    pub fn is_unattended(&self) -> bool {
        self.0.unattended
    }

    /// The tenant's id.
    pub fn tenant(&self) -> &str {
        &self.0.owner.tenant
    }

    /// The user's id.
    pub fn user(&self) -> &str {
        &self.0.owner.user
    }

    /// The value of this type that was attached with [`with`](Self::with).
    pub fn get<T: 'static>(&self) -> Option<&T> {
        self.0.values.get(TypeId::of::<T>())?.downcast_ref()
    }

    /// Whether any grant covers `permission`.
    pub fn has(&self, permission: &str) -> bool {
        self.0.permissions.iter().any(|grant| match grant.strip_suffix('*') {
            Some(prefix) if prefix.is_empty() || prefix.ends_with('.') => permission.starts_with(prefix),
            _ => grant == permission,
        })
    }

    pub(crate) fn owner(&self) -> &Owner {
        &self.0.owner
    }

    pub(crate) fn values(&self) -> &TypeMap {
        &self.0.values
    }
}

impl fmt::Debug for Caller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Caller")
            .field("tenant", &self.tenant())
            .field("user", &self.user())
            .field("permissions", &self.0.permissions)
            .field("unattended", &self.0.unattended)
            .finish_non_exhaustive()
    }
}

/// One shared value of each type.
#[derive(Clone, Default)]
pub(crate) struct TypeMap(HashMap<TypeId, Arc<dyn Any + Send + Sync>>);

impl TypeMap {
    pub(crate) fn insert<T: Send + Sync + 'static>(&mut self, value: T) {
        self.0.insert(TypeId::of::<T>(), Arc::new(value));
    }

    pub(crate) fn type_ids(&self) -> impl Iterator<Item = TypeId> {
        self.0.keys().copied()
    }

    pub(crate) fn get(&self, type_id: TypeId) -> Option<&dyn Any> {
        self.0.get(&type_id).map(|value| &**value as &dyn Any)
    }
}
