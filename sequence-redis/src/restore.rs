//! How Redis alone shows that it may have gone back in time.

use futures_util::future::try_join_all;
use sequence_core::{Error, Result};

use crate::error;
use crate::net::Router;

/// The run id of each primary that may have lost writes when it started or was promoted.
pub(crate) async fn marks(router: &Router) -> Result<Option<Vec<String>>> {
    let primaries = if router.fails_over() { router.find_primaries().await? } else { router.primaries() };
    let mark = async |node| {
        let info = |about| router.ask_text(node, "INFO", about);
        let (server, files, replication, stats) =
            tokio::try_join!(info("server"), info("persistence"), info("replication"), info("stats"))?;
        let hidden =
            || error!(Config, "sequence.on_restore needs Redis's run id; allow the command INFO, or use a ledger");
        let run = server.get("run_id").ok_or_else(hidden)?;
        // Before Redis 7 only a promotion leaves a second replication id. Since then, a snapshot does too.
        let was_a_replica = match stats.get("total_net_repl_input_bytes") {
            Some(received) => received != "0",
            None => replication.get("second_repl_offset") != Some("-1"),
        };
        let kept_its_writes =
            if was_a_replica { router.min_replicas() > 0 } else { files.get("aof_enabled") == Some("1") };
        Ok::<_, Error>((!kept_its_writes).then(|| run.to_owned()))
    };
    Ok(Some(try_join_all(primaries.iter().map(|node| mark(node))).await?.into_iter().flatten().collect()))
}
