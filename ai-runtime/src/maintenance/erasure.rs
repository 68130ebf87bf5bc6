use std::sync::Arc;

use crate::{
    attachment::AttachmentService,
    error::Result,
    store::{DeletionScope, Store},
    tenant::TenantService,
    types::Owner,
};

/// Deletes all data of a user or a tenant, including the bytes of their files.
pub(crate) struct Eraser {
    store: Arc<Store>,
    tenants: Arc<TenantService>,
    attachments: Arc<AttachmentService>,
}

impl Eraser {
    pub(crate) fn new(store: Arc<Store>, tenants: Arc<TenantService>, attachments: Arc<AttachmentService>) -> Self {
        Self { store, tenants, attachments }
    }

    pub(crate) async fn erase_user(&self, owner: Owner) -> Result<()> {
        self.store.erase_data(DeletionScope::User(owner)).await?;
        self.attachments.remove_discarded_files().await
    }

    pub(crate) async fn erase_tenant(&self, tenant_id: &str) -> Result<()> {
        self.tenants.erase_tenant(tenant_id).await?;
        self.attachments.remove_discarded_files().await
    }
}
