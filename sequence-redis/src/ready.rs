//! Whether every primary would take a write now, and confirm it. Nothing is written.

use std::sync::Arc;

use futures_util::future::try_join_all;

use crate::net::{Fault, Node, Request};
use crate::records::Rows;
use crate::tuning;

/// `waits` says whether blocks wait for Redis's replicas.
pub(crate) async fn check(rows: &Rows, waits: bool) -> Result<(), Fault> {
    let check_all = async |nodes: Vec<Arc<Node>>| {
        try_join_all(nodes.iter().map(|node| check_primary(rows, node, waits))).await.map(drop)
    };
    match check_all(rows.router.primaries()).await {
        // A draw would find the new primary.
        Err(_) if rows.router.fails_over() => check_all(rows.router.find_primaries().await?).await,
        checked => checked,
    }
}

async fn check_primary(rows: &Rows, node: &Arc<Node>, waits: bool) -> Result<(), Fault> {
    let router = &rows.router;
    let ((), info) = tokio::try_join!(takes_writes(rows, node), router.ask_text(node, "INFO", "replication"))?;
    let Some(role) = info.get("role") else { return Ok(()) };
    let (online, needed) = (info.online_replicas(), router.min_replicas());
    let silent = info.replicas_with("lag", |seconds| seconds > tuning::silent_replica(router.timeout()).as_secs());
    let trouble = match () {
        () if role != "master" => "it is not a primary".to_owned(),
        () if waits && online < needed => {
            format!("{online} replicas are online, and sequence.redis.min_replicas is {needed}")
        }
        () if waits && !silent.is_empty() => {
            format!("{} is online but silent; revive or stop it", silent.join(" and "))
        }
        () => return Ok(()),
    };
    Err(Fault::Refused(format!("{}: {trouble}", node.name)))
}

/// Redis refuses a command that may write before it runs it: on a replica, out of memory, after a failed save, and
/// with too few replicas. So it is sent one that turns out to write nothing.
async fn takes_writes(rows: &Rows, node: &Arc<Node>) -> Result<(), Fault> {
    let mut keys = (0..u16::MAX).map(|number| format!("{}:{number}", rows.names.binding));
    let Some(key) = keys.find(|key| rows.router.serves(node, key)) else { return Ok(()) };
    let mut answer = rows.router.ask(node, &Request::new("EVAL").arg("#!lua\nreturn 1").arg(1).arg(&key)).await;
    if let Err(Fault::Fatal(_)) = answer {
        // Redis 6 has no scripts that say that they may write.
        answer = rows.router.ask(node, &Request::new("HINCRBY").arg(&key).arg(&["ready", "no number"])).await;
    }
    match answer {
        Err(Fault::Fatal(error)) if error.to_string().contains("not an integer") => Ok(()),
        answer => answer.map(drop),
    }
}
