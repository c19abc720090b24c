//! One connection, and when it may be used again.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use deadpool::managed::{Manager, Metrics, RecycleError, RecycleResult};
use tokio::task::AbortHandle;
use tokio_postgres::{AsyncMessage, Client};

use super::config::Server;

pub(super) struct Connection {
    pub(super) client: Client,
    /// Set from before a statement is sent until it has ended well. The pool discards it meanwhile.
    pub(super) in_doubt: bool,
    unreplicated: Arc<AtomicBool>,
    reader: AbortHandle,
}

impl Connection {
    /// Whether a commit's wait for standbys was cancelled. The server then reports
    /// success, with only a warning, though a failover would lose the commit.
    pub(super) fn missed_standbys(&self) -> bool {
        self.unreplicated.load(SeqCst)
    }
}

impl Drop for Connection {
    /// An idle connection says goodbye by itself; a busy one would wait on a hung server for ever.
    fn drop(&mut self) {
        if self.in_doubt {
            self.reader.abort();
        }
    }
}

impl Manager for Server {
    type Type = Connection;
    type Error = tokio_postgres::Error;

    async fn create(&self) -> Result<Connection, Self::Error> {
        let (client, mut socket) = self.driver.connect(self.connector.to_owned()).await?;
        let unreplicated = Arc::new(AtomicBool::new(false));
        let flag = unreplicated.clone();
        // Messages are handled in order, so the flag is up before the statement's caller wakes.
        let reader = tokio::spawn(async move {
            while let Some(Ok(message)) = poll_fn(|context| socket.poll_message(context)).await {
                // The warning has no code of its own, and its text is translated.
                if matches!(message, AsyncMessage::Notice(notice) if notice.routine() == Some("SyncRepWaitForLSN")) {
                    flag.store(true, SeqCst);
                }
            }
        });
        Ok(Connection { client, in_doubt: false, unreplicated, reader: reader.abort_handle() })
    }

    async fn recycle(&self, connection: &mut Connection, _: &Metrics) -> RecycleResult<Self::Error> {
        if connection.in_doubt || connection.missed_standbys() || connection.client.is_closed() {
            return Err(RecycleError::message("broken, or still busy"));
        }
        Ok(())
    }
}
