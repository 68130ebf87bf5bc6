use std::sync::Arc;

use axum::body::Bytes;
use futures_util::stream::BoxStream;

use crate::{
    attachment::{AttachmentService, FileDownload},
    error::{Error, ErrorCode, Result},
    policy::{Authorizer, check_can_change},
    shutdown::Shutdown,
    store::Store,
    types::{Attachment, Caller},
};

/// An upload whose bytes have not been read yet.
pub(crate) struct IncomingFile {
    pub(crate) name: String,
    /// An upper bound for the size, if the client sent one.
    pub(crate) declared_size: Option<u64>,
    pub(crate) chunks: BoxStream<'static, Result<Bytes>>,
}

/// A caller's operations on their files. A file that is in a conversation has that conversation's access rules.
pub(crate) struct FileService {
    store: Arc<Store>,
    authorizer: Arc<Authorizer>,
    attachments: Arc<AttachmentService>,
    shutdown: Arc<Shutdown>,
}

impl FileService {
    pub(crate) fn new(
        store: Arc<Store>,
        authorizer: Arc<Authorizer>,
        attachments: Arc<AttachmentService>,
        shutdown: Arc<Shutdown>,
    ) -> Self {
        Self { store, authorizer, attachments, shutdown }
    }

    /// Awaits `open_file` only if uploads are accepted.
    pub(crate) async fn upload_file(
        &self,
        caller: Caller,
        open_file: impl Future<Output = Result<IncomingFile>> + Send + 'static,
    ) -> Result<Attachment> {
        self.shutdown.check_running()?;
        if self.authorizer.agents().iter().all(|agent| agent.options.accepts.is_empty()) {
            return Err(Error::new(ErrorCode::AttachmentTypeNotAccepted, "No agent here takes files"));
        }
        let attachments = self.attachments.clone();
        // On its own task, so that a partial upload is removed after its client disconnects.
        let upload_task = self.shutdown.spawn_tracked(async move {
            let file = open_file.await?;
            attachments.upload_file(caller.owner(), &file.name, file.declared_size, file.chunks).await
        });
        upload_task.await.map_err(Error::internal)?
    }

    /// If conversations contain the file, the caller must be able to read one of them.
    pub(crate) async fn download_file(&self, caller: &Caller, id: &str) -> Result<FileDownload> {
        let conversations = self.store.list_conversations_with_attachment(caller.owner(), id).await?;
        let checks = conversations.iter().map(|row| self.authorizer.check_can_read(caller, &row.agent_id));
        checks.reduce(Result::or).unwrap_or(Ok(()))?;
        self.attachments.download_file(caller.owner(), id).await
    }

    pub(crate) async fn delete_file(&self, caller: &Caller, id: &str) -> Result<()> {
        for row in self.store.list_conversations_with_attachment(caller.owner(), id).await? {
            check_can_change(caller, "conversation", row.is_unattended)?;
        }
        self.attachments.delete_file(caller.owner(), id).await
    }
}
