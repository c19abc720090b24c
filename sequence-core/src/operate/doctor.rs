//! `doctor` and `health`: whether this set-up can repeat a number, and whether it can draw now.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

use super::Operator;
use crate::format::Hazard;
use crate::report::{Finding, Query};
use crate::setup::modules::Configured;
use crate::store::Kind;
use crate::{ErrorKind, Result, Store};

impl Operator {
    pub(crate) async fn doctor(self: Arc<Self>) -> Result<Vec<Finding>> {
        let (store, opener) = (self.engine.store(), self.engine.opener());
        let half_time = Instant::now() + self.engine.timeout() / 2;
        let mut findings = store.doctor().await?;
        if findings.is_empty() && !store.is_durable() {
            findings.push(Finding::danger("durability", "this store may forget a write", "use a durable store"));
        }
        let alike = |Hazard { setting, message, way_out, .. }| {
            Finding::warning("format", format!("{setting}: {message}"), way_out)
        };
        findings.extend(self.engine.specs.hazards().into_iter().map(alike));
        findings.extend(self.clock_finding().await?);
        findings.push(opener.identity.finding(store).await?);
        findings.extend(spelling_findings(store, &opener.configured, half_time).await?);
        Ok(findings)
    }

    async fn clock_finding(&self) -> Result<Option<Finding>> {
        let before = self.engine.clock.now_millis();
        let Some(server) = self.engine.store().now_millis().await? else { return Ok(None) };
        let apart = (before.midpoint(self.engine.clock.now_millis()) - server).abs();
        let message = format!("this host's clock and the store's are {apart} ms apart");
        Ok(Some(match apart {
            ..=2000 => Finding::ok("clock", message),
            _ => Finding::warning("clock", message, "run NTP on both; until then serials may show the wrong date"),
        }))
    }

    pub(crate) async fn health(self: Arc<Self>) -> Result<()> {
        let store = self.engine.store();
        tokio::try_join!(store.check_ready(), self.engine.opener().identity.check(store)).map(drop)
    }
}

/// The configured modules that count under several spellings, among the records read before `until`.
async fn spelling_findings(store: &dyn Store, configured: &Configured, until: Instant) -> Result<Vec<Finding>> {
    let mut in_use = BTreeMap::<String, BTreeSet<String>>::new();
    let mut query = Query { limit: 10_000, ..Query::default() };
    while !configured.is_empty() {
        let page = match store.scan(&query).await {
            Err(error) if error.kind() == ErrorKind::Unsupported => break,
            page => page?,
        };
        for key in page.entries.into_iter().map(|entry| entry.key) {
            if key.kind() == Kind::Rule && configured.contains(key.name()) {
                in_use.entry(key.name().to_ascii_lowercase()).or_default().insert(key.name().to_owned());
            }
        }
        query.cursor = page.next;
        if query.cursor.is_none() || Instant::now() >= until {
            break;
        }
    }
    let danger = |names: BTreeSet<String>| {
        let message = format!("{names:?} share their settings and count apart, so they can print the same serial");
        Finding::danger("spelling", message, "have every caller use one of them, and `raise` it above the others")
    };
    let cut_short = query.cursor.map(|_| {
        let message = "the store is too large to search in time for modules that count under two spellings";
        Finding::warning("spelling", message, "run `doctor` with a longer sequence.timeout")
    });
    Ok(in_use.into_values().filter(|names| names.len() > 1).map(danger).chain(cut_short).collect())
}
