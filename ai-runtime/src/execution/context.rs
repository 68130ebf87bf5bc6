//! The values that belong to one invocation.

use std::any::{Any, TypeId};

use super::HostApi;
use crate::{
    definition::Call,
    types::{Caller, TypeMap},
};

/// What one invocation of a tool, a preview or a prompt function can borrow, in addition to the host's values.
///
/// Creating or cloning a context allocates only if it has values from [`with`](Self::with).
pub(crate) struct InvocationContext {
    caller: Caller,
    call: Call,
    host_api: HostApi,
    values: TypeMap,
}

impl InvocationContext {
    /// The types that every context contains.
    pub(super) const BUILT_IN_TYPES: [TypeId; 3] =
        [TypeId::of::<Caller>(), TypeId::of::<Call>(), TypeId::of::<HostApi>()];

    pub(crate) fn new(caller: Caller, call: Call) -> Self {
        // Only a confirmed mutation has an approved preview, so nothing else can write through the host's routes.
        let allows_writes = call.approved().is_some();
        let host_api = HostApi::new(&caller, allows_writes);
        Self { caller, call, host_api, values: TypeMap::default() }
    }

    /// Adds a value for this invocation alone, which the function can borrow as `&T`.
    #[must_use]
    pub(crate) fn with<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.values.insert(value);
        self
    }

    /// A context with the same caller and values for another call, such as a mutation after its preview.
    pub(crate) fn clone_for_call(&self, call: Call) -> Self {
        Self { values: self.values.clone(), ..Self::new(self.caller.clone(), call) }
    }

    pub(crate) fn caller(&self) -> &Caller {
        &self.caller
    }

    pub(crate) fn call(&self) -> &Call {
        &self.call
    }

    pub(super) fn host_api(&self) -> &HostApi {
        &self.host_api
    }

    pub(super) fn find_value(&self, type_id: TypeId) -> Option<&dyn Any> {
        let built_in_values: [&dyn Any; 3] = [&self.caller, &self.call, &self.host_api];
        let built_in_value = built_in_values.into_iter().find(|&value| value.type_id() == type_id);
        built_in_value.or_else(|| self.values.get(type_id))
    }
}

// `HostApi` is not `Clone`: a tool must not keep write access after its call has ended.
impl Clone for InvocationContext {
    fn clone(&self) -> Self {
        self.clone_for_call(self.call.clone())
    }
}
