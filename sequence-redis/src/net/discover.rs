//! Asks Sentinels or cluster nodes where the primaries are.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use redis::Value;

use super::address::{Address, announced};
use super::fault::Fault;
use super::node::Node;
use super::reply::decode;
use super::request::Request;
use super::timing::within;
use crate::{error, tuning};

/// The slots `first..=last`, then their primary and its replicas.
pub(super) type Shard = (u16, u16, Vec<Address>);

/// The primary that the Sentinels name. Where they differ, the latest configuration wins.
pub(super) async fn primary(sentinels: &[Arc<Node>], master: &str, limit: Duration) -> Result<Address, Fault> {
    let mut asked: FuturesUnordered<_> =
        sentinels.iter().map(|node| guarded(node, limit, ask_sentinel(node, master))).collect();
    let mut best = first_answer(&mut asked).await?;
    let others = async {
        while let Some(answer) = asked.next().await {
            if let Some(later) = answer.ok().filter(|(epoch, _)| *epoch > best.0) {
                best = later;
            }
        }
    };
    let _ = tokio::time::timeout(tuning::OTHER_SENTINELS, others).await;
    Ok(best.1)
}

async fn ask_sentinel(node: &Node, master: &str) -> Result<(u64, Address), Fault> {
    let ask = |what: &str| Request::new("SENTINEL").arg(what).arg(master);
    let (address, state) = (ask("get-master-addr-by-name"), ask("master"));
    let (address, state) = tokio::join!(node.send(&address, false), node.send(&state, false));
    let (host, port) = decode::<Option<Address>>(address?).map_err(Fault::Fatal)?.ok_or_else(|| {
        let name = &node.name;
        Fault::Fatal(error!(
            Config,
            "the Sentinel at {name} watches no {master:?}; check sequence.redis.sentinel.master"
        ))
    })?;
    let state: Vec<(String, String)> = state.ok().and_then(|state| decode(state).ok()).unwrap_or_default();
    let epoch = state.iter().find(|(field, _)| field == "config-epoch").and_then(|(_, epoch)| epoch.parse().ok());
    Ok((epoch.unwrap_or(0), announced(&host, port, &node.name)))
}

/// The slot table of whichever node answers first.
pub(super) async fn shards(nodes: &[Arc<Node>], limit: Duration) -> Result<Vec<Shard>, Fault> {
    let mut asked: FuturesUnordered<_> = nodes.iter().map(|node| guarded(node, limit, ask_cluster(node))).collect();
    first_answer(&mut asked).await
}

async fn ask_cluster(node: &Node) -> Result<Vec<Shard>, Fault> {
    let table = node.send(&Request::new("CLUSTER").arg("SLOTS"), false).await.map_err(|fault| match fault {
        Fault::Fatal(cause) if cause.to_string().contains("cluster support disabled") => {
            Fault::Fatal(error!(Config, "Redis at {} is no cluster; name it in sequence.redis.url instead", node.name))
        }
        other => other,
    })?;
    let member = |member: &Value| {
        let [host, port, ..] = member.as_sequence()? else { return None };
        let host = decode::<Option<String>>(host.clone()).ok()?.unwrap_or_default();
        Some(announced(&host, decode(port.clone()).ok()?, &node.name))
    };
    let shard = |row: &Value| {
        let [first, last, members @ ..] = row.as_sequence()? else { return None };
        let members = members.iter().map(member).collect::<Option<Vec<_>>>().filter(|members| !members.is_empty())?;
        Some((decode(first.clone()).ok()?, decode(last.clone()).ok()?, members))
    };
    let shards: Vec<Shard> = table.as_sequence().unwrap_or_default().iter().filter_map(shard).collect();
    if shards.is_empty() {
        return Err(Fault::Refused(format!("{} knows of no slots yet", node.name)));
    }
    Ok(shards)
}

async fn guarded<T>(node: &Node, limit: Duration, ask: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
    within(limit, &node.name, ask).await.inspect_err(|_| node.disconnect())
}

/// The first success. Failing that, a fault that may pass is told before one that won't, since the
/// server that had it may know better.
async fn first_answer<T>(asked: &mut FuturesUnordered<impl Future<Output = Result<T, Fault>>>) -> Result<T, Fault> {
    let mut worst = None;
    while let Some(answer) = asked.next().await {
        match answer {
            Ok(answer) => return Ok(answer),
            Err(Fault::Refused(why) | Fault::Unsure(why)) => worst = Some(Fault::Refused(why)),
            Err(fault) => worst = worst.or(Some(fault)),
        }
    }
    Err(worst.unwrap_or_else(|| Fault::Refused("no server to ask".to_owned())))
}
