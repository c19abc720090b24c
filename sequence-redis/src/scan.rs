//! Pages of key names, over every primary, in steps that never block the server.
//!
//! `SCAN` misses no key only while each server runs on and keeps its keys. So a cursor carries a digest of who the
//! servers are, and a page counts only if that is still the same after it has been read.

use std::sync::Arc;
use std::time::Instant;

use futures_util::future::try_join_all;
use sequence_core::report::Query;
use sequence_core::{Error, Result};

use crate::error;
use crate::net::{Node, Request, Router, decode};
use crate::tuning::{self, SCAN_STEP};

/// The names that match `pattern`, and the next cursor: `<digest>:<primary>:<SCAN cursor>:<last name given>`.
pub(crate) async fn page(router: &Router, pattern: &str, query: &Query) -> Result<(Vec<String>, Option<String>)> {
    let (servers, place) = match &query.cursor {
        Some(text) => read_cursor(text)
            .ok_or_else(|| error!(InvalidInput, "the cursor is not one that Redis gave; start without one"))?,
        None => (digest(router, query.for_export).await?, (0, 0, "")),
    };
    let primaries = if query.cursor.is_some() { router.find_primaries().await? } else { router.primaries() };
    let (names, next) = steps(router, &primaries, pattern, query.limit, place).await?;
    if digest(router, query.for_export).await? != servers {
        return Err(interrupted());
    }
    Ok((names, next.map(|next| format!("{servers}:{next}"))))
}

/// Whether a cursor that another process has left can be trusted.
pub(crate) async fn can_resume(router: &Router, cursor: Option<&str>) -> Result<bool> {
    let Some((servers, _)) = cursor.and_then(read_cursor) else { return Ok(false) };
    Ok(digest(router, true).await? == servers)
}

/// The primary, its `SCAN` cursor, and the last name that has been given of that step.
type Place<'a> = (usize, u64, &'a str);

fn read_cursor(text: &str) -> Option<(String, Place<'_>)> {
    let mut parts = text.splitn(4, ':');
    Some((parts.next()?.to_owned(), (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?, parts.next()?)))
}

async fn steps(
    router: &Router,
    primaries: &[Arc<Node>],
    pattern: &str,
    limit: usize,
    (mut primary, mut cursor, mut after): Place<'_>,
) -> Result<(Vec<String>, Option<String>)> {
    let (started, mut names) = (Instant::now(), Vec::new());
    for _ in 0..tuning::EMPTY_SCAN_STEPS {
        let Some(node) = primaries.get(primary) else { break };
        // A step that is cut in two is made twice, and must find the same keys. Redis gives a few more than it is asked
        // for, so a large page asks for less than it holds, and is never cut.
        let step = if after.is_empty() { SCAN_STEP.max(limit / 4 * 3) } else { SCAN_STEP };
        let request = Request::new("SCAN").arg(cursor).arg("MATCH").arg(pattern).arg("COUNT").arg(step);
        let (following, found): (u64, Vec<Vec<u8>>) = decode(router.ask(node, &request).await?)?;
        names.extend(found.into_iter().filter_map(|name| String::from_utf8(name).ok()).filter(|name| **name > *after));
        names.sort();
        if names.len() > limit {
            names.truncate(limit);
            let next = names.last().map(|last| format!("{primary}:{cursor}:{last}"));
            return Ok((names, next));
        }
        (primary, cursor, after) = (primary + usize::from(following == 0), following, "");
        if !names.is_empty() || started.elapsed() > tuning::side_step(router.timeout()) {
            break;
        }
    }
    Ok((names, (primary < primaries.len()).then(|| format!("{primary}:{cursor}:"))))
}

/// Changes when a primary restarts or is replaced, and when a key or a slot moves. Where a server hides its run id,
/// `by_connection` takes a new connection for a restart, which suits only a listing that one process reads to its end.
async fn digest(router: &Router, by_connection: bool) -> Result<String> {
    let primaries = router.find_primaries().await?;
    let describe = async |node: &Arc<Node>| {
        let shard =
            async { if router.is_cluster() { shard(router, node, primaries.len()).await } else { Ok(String::new()) } };
        let (server, shard) = tokio::try_join!(async { Ok(router.ask_text(node, "INFO", "server").await?) }, shard)?;
        let run = match server.get("run_id") {
            None if by_connection => node.connection().await?.id.to_string(),
            run => run.unwrap_or_default().to_owned(),
        };
        Ok::<_, Error>(format!("{run} {shard};"))
    };
    let text = try_join_all(primaries.iter().map(describe)).await?.concat();
    Ok(redis::Script::new(&text).get_hash()[..12].to_owned())
}

/// How often a cluster's primary has sent keys away, and its slots.
async fn shard(router: &Router, node: &Node, primaries: usize) -> Result<String> {
    let (commands, nodes) =
        tokio::try_join!(router.ask_text(node, "INFO", "commandstats"), router.ask_text(node, "CLUSTER", "NODES"))?;
    // A line begins with the node's id. Its epoch is the seventh word, and its slots begin at the ninth.
    let own = nodes.lines().find(|line| line.contains("myself")).unwrap_or_default();
    let own = Vec::from_iter(own.split(' ').skip(6)).join(" ");
    // A new node has keys before it has its first slot, and is then not among the primaries that are scanned.
    let holds_keys =
        |line: &&str| line.split(' ').count() > 8 || line.split(' ').next().is_some_and(|id| own.contains(id));
    if nodes.lines().filter(holds_keys).count() > primaries {
        return Err(interrupted());
    }
    Ok(format!("{} {own}", commands.get("cmdstat_migrate").unwrap_or_default()))
}

fn interrupted() -> Error {
    error!(
        Unavailable,
        "Redis has restarted, failed over or moved keys between its nodes, so this listing could miss counters; once \
         that is over, start again from the first page"
    )
}
