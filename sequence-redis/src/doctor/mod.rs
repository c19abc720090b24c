//! What the real servers' settings mean for uniqueness. Each fault called survived has a test in `tests/tests/faults`.

mod server;

use std::time::Duration;

use futures_util::future::try_join_all;
use sequence_core::report::{Finding, Severity};
use sequence_core::{Context, ErrorKind, Result, Store};

use self::server::{Server, USE_A_LEDGER, no_blocks};
use crate::config::{KeyLayout, RedisConfig};
use crate::net::{Router, wait_is_denied};
use crate::records::Records;
use crate::{error, java, tuning};

pub(crate) struct Doctor {
    router: Router,
    records: Records,
    keys: KeyLayout,
    adopts_java: bool,
    is_pinned: bool,
    timeout: Duration,
}

impl Doctor {
    pub(crate) fn new(router: Router, records: Records, config: &RedisConfig, context: &Context) -> Self {
        let (keys, adopts_java, is_pinned) = (config.keys, config.adopt_java, context.store_id().is_some());
        Self { router, records, keys, adopts_java, is_pinned, timeout: context.timeout() }
    }

    async fn servers(&self) -> Result<Vec<Server>> {
        let router = &self.router;
        try_join_all(router.primaries().iter().map(|node| Server::examine(router, node))).await
    }

    /// One warning, if the servers' settings leave duplicates possible. A server that can't work is refused.
    pub(crate) async fn warn_at_start_up(&self) -> Result<()> {
        let limit = tuning::side_step(self.timeout);
        let servers = match tokio::time::timeout(limit, self.servers()).await {
            Ok(Err(error)) if error.kind() == ErrorKind::Config => return Err(error),
            servers => servers.ok().and_then(Result::ok),
        };
        if let Records::Ledger(ledger) = &self.records {
            ledger.warn_of_dangers(limit).await;
            return Ok(());
        }
        if self.keys == KeyLayout::Java {
            tracing::warn!(
                "sequence.redis.keys = java: numbers repeat if Redis loses data; switch to native once the Java nodes are gone"
            );
            return Ok(());
        }
        let Some(servers) = servers else {
            tracing::warn!("Redis has no ledger, and its settings could not be read; run `doctor`");
            return Ok(());
        };
        let router = &self.router;
        if let Some(server) = servers.iter().find(|server| !server.has_wait && router.min_replicas() > 0) {
            return Err(wait_is_denied(&server.name));
        }
        if let Some(Server { name, .. }) = servers.iter().find(|server| server.has_unsafe_replicas()) {
            return Err(error!(
                Config,
                "the server at {name} is not Redis or Valkey, and has replicas but no WAIT, so a failover would repeat \
                 numbers; {USE_A_LEDGER}"
            ));
        }
        let mut dangers: Vec<_> = servers.iter().flat_map(|server| server.findings(router)).collect();
        dangers.retain(|finding| finding.severity == Severity::Danger);
        dangers.sort_by(|a, b| a.check.cmp(&b.check));
        dangers.dedup_by(|a, b| a.check == b.check);
        if !dangers.is_empty() {
            let each = dangers
                .into_iter()
                .map(|danger| format!("{} (fix: {})", danger.message, danger.fix.unwrap_or_default()));
            tracing::warn!(
                "duplicates are possible on Redis without a ledger. {}",
                each.collect::<Vec<_>>().join("; ")
            );
        }
        Ok(())
    }

    pub(crate) async fn examine(&self) -> Result<Vec<Finding>> {
        let servers = self.servers().await?;
        let mut findings = match &self.records {
            Records::Ledger(ledger) => self.with_ledger(&servers, ledger.doctor().await?),
            Records::Redis(_) if self.keys == KeyLayout::Java => {
                let message = "Java's keys are shared, so a crash, failover, eviction or flush can repeat numbers";
                let fix = format!("stop the Java nodes, then set sequence.redis.keys = native and {USE_A_LEDGER}");
                return Ok(vec![Finding::danger("java keys", message, fix)]);
            }
            Records::Redis(_) => self.alone(&servers),
        };
        findings.push(self.java_keys().await?);
        Ok(findings)
    }

    fn with_ledger(&self, servers: &[Server], of_ledger: Vec<Finding>) -> Vec<Finding> {
        let id = self.records.ledger_id();
        let mut findings =
            vec![Finding::ok("ledger", format!("ledger {id} records each block before Redis serves it"))];
        for (check, fault) in [
            ("persistence", "a crash, a power cut or a restart from an old snapshot"),
            ("replicas", "a failover, or two primaries,"),
            ("eviction", "an eviction"),
            ("flush", "a flush"),
        ] {
            findings.push(Finding::ok(check, format!("with the ledger, {fault} is survived")));
        }
        // Where no block is served, nothing rests on the server.
        servers.iter().filter(|server| !server.is_untrusted()).for_each(|server| server.doubt(&mut findings[1..]));
        findings.push(match servers.iter().any(Server::is_untrusted) {
            true => no_blocks(),
            false => Finding::ok("permissions", "scripts can see restarts and failovers"),
        });
        for mut finding in of_ledger {
            finding.check = format!("ledger {}", finding.check);
            findings.push(finding);
        }
        findings
    }

    fn alone(&self, servers: &[Server]) -> Vec<Finding> {
        let mut findings: Vec<_> = servers.iter().flat_map(|server| server.findings(&self.router)).collect();
        let repeats = "repeats numbers, unless a running process raises the alarm";
        if !self.is_pinned {
            let fix = format!("{USE_A_LEDGER}; sequence.store_id refuses a flush, though not a snapshot");
            findings.push(Finding::danger(
                "flush",
                format!("with no ledger, a flush or an old snapshot {repeats}"),
                fix,
            ));
            return findings;
        }
        // The pin is one key, on one primary.
        let unseen = match self.router.is_cluster() {
            true => "an old snapshot, one lost key or one emptied shard",
            false => "an old snapshot or one lost key",
        };
        findings.push(Finding::ok("flush", "with the pin, a Redis that has lost all its data is refused"));
        findings.push(Finding::danger(
            "snapshot",
            format!("the pin can't see {unseen}, which {repeats}"),
            USE_A_LEDGER,
        ));
        findings
    }

    async fn java_keys(&self) -> Result<Finding> {
        if !java::are_readable(&self.router).await? {
            let message = "this user may not read the Java starter's keys, so nothing is known of them";
            return Ok(match self.adopts_java {
                true => Finding::warning("java keys", message, java::IF_UNREADABLE),
                false => Finding::ok("java keys", message),
            });
        }
        let pause = tuning::watch_java(self.timeout);
        Ok(match &java::moving_keys(&self.router, self.records.store(), pause).await?[..] {
            [] => Finding::ok("java keys", "no key of the Java starter was seen to move"),
            moving => Finding::danger(
                "java keys",
                format!("Java nodes still draw from {:?}", &moving[..moving.len().min(5)]),
                "stop them, or set sequence.redis.keys = java",
            ),
        })
    }
}
