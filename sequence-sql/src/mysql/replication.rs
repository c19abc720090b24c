//! Whether a server follows another. A replica takes writes unless it has been told not to.

use super::failure::{column, only};
use super::session::Session;
use crate::common::error;
use crate::server::{Attempt, replica};

/// `None` if this user may not know. A replica whose replication is stopped looks like one that has been promoted.
pub(super) async fn is_replica(session: &mut Session) -> Attempt<Option<bool>> {
    let word = if session.is_mariadb() || session.version_number() < [8, 0, 22] { "Slave" } else { "Replica" };
    let show = if session.is_mariadb() { "SHOW ALL SLAVES STATUS".to_owned() } else { format!("SHOW {word} STATUS") };
    let Some(status) = session.run_if_permitted(&show).await? else {
        if !session.is_mariadb() {
            return Ok(None);
        }
        // Anyone may read this, but it counts only the threads that apply changes.
        let status = session.run("SHOW GLOBAL STATUS LIKE 'slaves_running'".to_owned()).await?;
        return Ok(Some(column::<String>(only(status.rows(0))?, 1)? != "0"));
    };
    let threads = ["IO", "SQL"].map(|thread| format!("{word}_{thread}_Running"));
    let mut states =
        status.rows(0).iter().flat_map(|row| threads.iter().map(|name| row.get_opt::<String, _>(name.as_str())));
    Ok(Some(states.any(|state| !matches!(state, Some(Ok(state)) if state == "No"))))
}

/// For one of several hosts. Where we can't tell, only the first is used, so that no two of them ever count apart.
pub(super) async fn refuse_replica(session: &mut Session, is_first: bool) -> Attempt<()> {
    match is_replica(session).await? {
        Some(true) => Err(replica()),
        None if !is_first => Err(error!(
            Unavailable,
            "this user can't see whether the host that answered is a replica; GRANT REPLICATION CLIENT ON *.* to it, \
             or put the primary first in sequence.mysql.url"
        )
        .into()),
        _ => Ok(()),
    }
}
