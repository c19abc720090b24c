//! The sessions whose connections we have closed, and which the server may still be running.
//!
//! A commit that waits for a replica or for disk space does not notice that its client has gone. If every timeout
//! left one behind, they would soon use up `max_connections`. So once `pool_size` of them hang, no new connection is
//! used until one ends. Asking the server tells them from connections that a firewall has forgotten.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use sequence_core::Result;

use super::failure::column;
use super::session::Session;
use crate::common::error;
use crate::server::Attempt;

/// Those of one host, by their ids.
#[derive(Default)]
pub(super) struct ClosedSessions(Mutex<HashSet<u64>>);

impl ClosedSessions {
    pub(super) fn add(&self, session: &Session) {
        self.ids().insert(session.id);
    }

    /// Fails if `limit` of them still run. Every user may see its own sessions.
    pub(super) async fn check_fewer_than(&self, limit: usize, session: &mut Session) -> Attempt<()> {
        let asked = self.ids().clone();
        if asked.len() < limit {
            return Ok(());
        }
        let list = Vec::from_iter(asked.iter().map(u64::to_string)).join(", ");
        let sql = format!(
            "SELECT id FROM information_schema.processlist
             WHERE id IN ({list}) AND id <> CONNECTION_ID() AND command IN ('Query', 'Killed')"
        );
        let running: HashSet<u64> =
            session.run(sql).await?.rows(0).iter().map(|row| column(row, 0)).collect::<Result<_>>()?;
        self.ids().retain(|id| running.contains(id) || !asked.contains(id));
        match running.len() {
            hung if hung >= limit => {
                Err(error!(Unavailable, "{hung} earlier requests still hang there; check its replicas and its disk")
                    .into())
            }
            _ => Ok(()),
        }
    }

    fn ids(&self) -> MutexGuard<'_, HashSet<u64>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
