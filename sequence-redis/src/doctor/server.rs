//! One primary's settings, and what it can lose when there is no ledger.

use redis::Value;
use sequence_core::report::{Finding, Severity};
use sequence_core::{ErrorKind, Result};

use crate::net::{Fault, Info, Node, Request, Router, decode};

pub(super) const USE_A_LEDGER: &str = "set sequence.redis.ledger";

/// One primary, as far as it lets us see.
pub(super) struct Server {
    pub(super) name: String,
    info: Info,
    online_replicas: usize,
    appendfsync: Option<String>,
    /// `no-appendfsync-on-rewrite`.
    skips_syncs: Option<String>,
    /// The replication id as scripts see it: see `primary.lua`. `None` if they fail, as on a replica.
    replid: Option<String>,
    pub(super) has_wait: bool,
    has_waitaof: bool,
}

impl Server {
    pub(super) async fn examine(router: &Router, node: &Node) -> Result<Server> {
        let ask = |words: &'static [&'static str]| async move {
            match router.ask(node, &Request::new(words[0]).arg(&words[1..])).await {
                Err(fault @ (Fault::Refused(_) | Fault::Unsure(_))) => Err(fault),
                Err(Fault::Fatal(error)) if error.kind() == ErrorKind::Config => Err(Fault::Fatal(error)),
                answer => Ok(answer.ok()),
            }
        };
        const PROBE: &str = concat!(include_str!("../lua/primary.lua"), "return replid");
        let (info, replication, appendfsync, skips_syncs, probe, wait, waitaof) = tokio::try_join!(
            ask(&["INFO"]),
            ask(&["INFO", "replication"]),
            ask(&["CONFIG", "GET", "appendfsync"]),
            ask(&["CONFIG", "GET", "no-appendfsync-on-rewrite"]),
            async { Ok(ask(&["EVAL", PROBE, "0"]).await.ok().flatten()) },
            ask(&["WAIT", "0", "1"]),
            ask(&["WAITAOF", "0", "0", "1"]),
        )?;
        let setting = |reply: Option<Value>| decode::<(String, String)>(reply?).ok().map(|(_, value)| value);
        Ok(Server {
            name: node.name.clone(),
            info: Info::read(info.unwrap_or_default()),
            online_replicas: Info::read(replication.unwrap_or_default()).online_replicas(),
            appendfsync: setting(appendfsync),
            skips_syncs: setting(skips_syncs),
            replid: probe.and_then(|replid| decode(replid).ok()),
            has_wait: wait.is_some(),
            has_waitaof: waitaof.is_some(),
        })
    }

    /// Whether it is known to serve no block, if there is a ledger.
    pub(super) fn is_untrusted(&self) -> bool {
        matches!(self.replid.as_deref(), Some("" | "unknown"))
    }

    /// Alone, such a server would answer writes that a failover loses, and show no sign of it afterwards.
    pub(super) fn has_unsafe_replicas(&self) -> bool {
        self.replid.as_deref() == Some("unknown") && !self.has_wait && self.online_replicas > 0
    }

    /// `"redis"` or `"valkey"`, and its version. Other servers give a `redis_version` too, beside a name of their own.
    fn release(&self) -> Option<(&str, (u32, u32, u32))> {
        let is_foreign = |line: &str| match line.split_once("_version:") {
            Some((product, _)) => !["redis", "valkey", "gcc"].contains(&product),
            None => line == "# KeyDB",
        };
        let product = if self.info.get("valkey_version").is_some() { "valkey" } else { "redis" };
        let mut parts = self.info.get(&format!("{product}_version"))?.split('.').map(|part| part.parse().ok());
        let version = (parts.next()??, parts.next()??, parts.next()??);
        (!self.info.lines().any(is_foreign)).then_some((product, version))
    }

    /// Makes each finding that a fault is survived an unknown, unless the fault tests have run on this kind of primary.
    pub(super) fn doubt(&self, findings: &mut [Finding]) {
        let is_tested = matches!(self.release(), Some(("redis", (6, 2.., _) | (7 | 8, ..)) | ("valkey", (9, ..))));
        if is_tested && self.replid.is_some() && !self.is_untrusted() {
            return;
        }
        for finding in findings.iter_mut().filter(|finding| finding.severity == Severity::Ok) {
            let message = format!(
                "{} is not seen to be a primary of Redis 6.2 to 8 or Valkey 9, so this is untested: {}",
                self.name,
                finding.message.trim_start_matches(&format!("{}: ", self.name))
            );
            let fix = "use such a server and allow it INFO, or put this fault to your own server";
            *finding = Finding::unknown(&finding.check, message, fix);
        }
    }

    /// What this server can lose, were there no ledger.
    pub(super) fn findings(&self, router: &Router) -> [Finding; 4] {
        let mut findings = [self.persistence(), self.replicas(router), self.eviction(), self.permissions()];
        findings.iter_mut().for_each(|finding| finding.message = format!("{}: {}", self.name, finding.message));
        self.doubt(&mut findings);
        findings
    }

    fn persistence(&self) -> Finding {
        let danger =
            |message: &str, fix: &str| Finding::danger("persistence", message, format!("{fix}, or {USE_A_LEDGER}"));
        let waits_for_sync = self.has_waitaof && self.release().is_some_and(has_true_waitaof);
        match (self.info.get("aof_enabled"), self.appendfsync.as_deref()) {
            (Some("0"), _) => {
                danger("appendonly is off, so a crash repeats numbers", "set appendonly yes and appendfsync always")
            }
            (None, _) | (_, None) => {
                danger("its persistence can't be read, so a crash may repeat numbers", "allow INFO and CONFIG GET")
            }
            (_, Some("always" | "everysec")) if self.skips_syncs.as_deref() == Some("yes") => danger(
                "no-appendfsync-on-rewrite stops the syncs while Redis saves, so a power cut then can repeat numbers",
                "set no-appendfsync-on-rewrite no and appendfsync always",
            ),
            (_, Some("always")) => {
                Finding::ok("persistence", "every block is synced, so a crash or power cut is survived")
            }
            (_, Some("everysec")) if waits_for_sync => {
                Finding::ok("persistence", "every block waits for WAITAOF, so a crash or power cut is survived")
            }
            (_, Some("everysec")) => danger(
                "appendfsync everysec answers before it writes, so a power cut, or a crash while the disk is slow, can \
                 repeat numbers",
                "set appendfsync always",
            ),
            _ => danger(
                "the append-only file is not synced, so a power cut can repeat numbers",
                "set appendfsync always",
            ),
        }
    }

    fn replicas(&self, router: &Router) -> Finding {
        let (online, needed) = (self.online_replicas, router.min_replicas());
        let seen = self.info.get("role").is_some();
        if seen && online < needed {
            let message =
                format!("{online} replicas are online and min_replicas is {needed}, so no block can be reserved");
            Finding::warning("replicas", message, "bring the replicas back, or lower sequence.redis.min_replicas")
        } else if online > 0 && !self.has_wait {
            Finding::danger(
                "replicas",
                "WAIT is denied, so a failover repeats numbers",
                format!("allow WAIT, or {USE_A_LEDGER}"),
            )
        } else if online > needed || (needed == 0 && (router.fails_over() || !seen)) {
            let message =
                format!("min_replicas is {needed}, so a failover to a replica that was cut off repeats numbers");
            let fix = format!(
                "set sequence.redis.min_replicas to the number that can be promoted ({online} online), or {USE_A_LEDGER}"
            );
            Finding::danger("replicas", message, fix)
        } else if needed == 0 {
            Finding::ok("replicas", "it has no replica that could be promoted")
        } else {
            Finding::ok("replicas", format!("{needed} replicas confirm each block, so a failover is survived"))
        }
    }

    fn eviction(&self) -> Finding {
        let fix = format!("set maxmemory-policy noeviction, or {USE_A_LEDGER}");
        match (self.info.get("maxmemory"), self.info.get("maxmemory_policy")) {
            (Some("0"), _) | (_, Some("noeviction")) => Finding::ok("eviction", "no key is evicted"),
            (_, Some(policy)) => {
                Finding::danger("eviction", format!("maxmemory-policy {policy} can evict a counter"), fix)
            }
            _ => Finding::danger("eviction", "its eviction policy can't be read", fix),
        }
    }

    fn permissions(&self) -> Finding {
        match self.replid.as_deref() {
            Some("") => Finding::danger(
                "permissions",
                "INFO is denied to scripts, so a restart or failover goes unseen and can repeat numbers",
                format!("allow INFO, or {USE_A_LEDGER}"),
            ),
            Some("unknown") => no_blocks(),
            _ => Finding::ok("permissions", "scripts can see restarts and failovers"),
        }
    }
}

/// Valkey, Redis 7.4.0 to 7.4.2, and the previews of 7.4 and 8 answer `WAITAOF` under everysec before the sync.
fn has_true_waitaof(release: (&str, (u32, u32, u32))) -> bool {
    matches!(release, ("redis", (7, 2, _) | (7, 4, 3..) | (8.., ..)))
}

pub(super) fn no_blocks() -> Finding {
    let message = "scripts can't see restarts and failovers, so no block is served and each draw writes its record";
    Finding::warning("permissions", message, "for speed, use Redis or Valkey and allow INFO")
}

#[cfg(test)]
mod tests {
    use super::has_true_waitaof;

    #[test]
    fn waitaof_is_trusted_only_where_it_waits() {
        let versions = [(7, 2, 0), (7, 3, 240), (7, 4, 0), (7, 4, 2), (7, 4, 3), (7, 9, 227), (8, 0, 0)];
        assert_eq!(versions.map(|it| has_true_waitaof(("redis", it))), [true, false, false, false, true, false, true]);
        assert!(!has_true_waitaof(("valkey", (9, 1, 0))));
    }
}
