//! A short-lived cache of tenants' settings, which saves a query for each model request.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use jiff::{SignedDuration, Timestamp};

use super::Tenant;
use crate::error::Result;

const CACHE_TTL: SignedDuration = SignedDuration::from_secs(2);

/// All entries expire together, which also bounds the memory.
#[derive(Default)]
pub(super) struct TenantCache(Mutex<Generation>);

#[derive(Default)]
struct Generation {
    number: u64,
    started_at: Timestamp,
    tenants: HashMap<String, Arc<Tenant>>,
}

impl TenantCache {
    /// Awaits `load` only on a cache miss.
    pub(super) async fn get_or_load(
        &self,
        tenant_id: &str,
        now: Timestamp,
        load: impl Future<Output = Result<Arc<Tenant>>>,
    ) -> Result<Arc<Tenant>> {
        let number_before_load = {
            let mut generation = self.lock();
            if now.duration_since(generation.started_at).abs() >= CACHE_TTL {
                *generation = Generation { number: generation.number + 1, started_at: now, tenants: HashMap::new() };
            }
            if let Some(tenant) = generation.tenants.get(tenant_id) {
                return Ok(tenant.clone());
            }
            generation.number
        };
        let tenant = load.await?;
        let mut generation = self.lock();
        // A value that was loaded before an invalidation may be stale.
        if generation.number == number_before_load {
            generation.tenants.insert(tenant_id.to_owned(), tenant.clone());
        }
        Ok(tenant)
    }

    pub(super) fn invalidate(&self, tenant_id: &str) {
        let mut generation = self.lock();
        generation.number += 1;
        generation.tenants.remove(tenant_id);
    }

    fn lock(&self) -> MutexGuard<'_, Generation> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
