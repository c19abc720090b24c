//! `doctor` and `health`: whether this set-up can repeat a number, and whether it can draw now.

use std::sync::Arc;
use std::time::Instant;

use super::Operator;
use crate::format::Hazard;
use crate::report::Finding;
use crate::store::limits::TO_END_A_FENCE;
use crate::{ErrorKind, Result, tuning};

impl Operator {
    pub(crate) async fn doctor(self: Arc<Self>, with_survey: bool) -> Result<Vec<Finding>> {
        let (store, opener) = (self.engine.store(), self.engine.opener());
        let until = Instant::now() + tuning::longest_survey(self.engine.timeout());
        let mut findings = store.doctor().await?;
        if findings.is_empty() {
            findings.push(match store.is_durable() {
                true => Finding::unknown(
                    "durability",
                    "can't tell which faults this store survives, since it does not examine its server",
                    "check that it keeps each confirmed write through a crash and a failover, and implement Store::doctor",
                ),
                false => Finding::danger("durability", "this store may forget a write", "use a durable store"),
            });
        }
        let alike = |Hazard { setting, message, way_out, .. }| {
            Finding::warning("format", format!("{setting}: {message}"), way_out)
        };
        findings.extend(self.engine.specs.hazards().into_iter().map(alike));
        findings.extend(self.clock_finding().await?);
        findings.push(opener.identity.finding(store).await?);
        findings.push(self.restore_finding().await?);
        if with_survey {
            findings.extend(self.survey(Some(until)).await?.findings());
        }
        Ok(findings)
    }

    async fn restore_finding(&self) -> Result<Finding> {
        const BY_HAND: &str = "after a restore, run `sequence fence` and `resume` before any process starts";
        match self.engine.check_for_a_restore().await {
            Err(error) if error.kind() == ErrorKind::DataLost && self.engine.limits().fenced.is_some() => {
                return Ok(Finding::danger(
                    "fence",
                    "the store is fenced, as after a restore, and gives no number",
                    TO_END_A_FENCE,
                ));
            }
            Err(error) if error.kind() == ErrorKind::DataLost => {
                return Ok(Finding::danger("restore", "the store gives no number", error.to_string()));
            }
            other => other?,
        }
        let can_tell = self.engine.store().restore_marks().await.is_ok_and(|marks| marks.is_some());
        Ok(match (can_tell, self.engine.looks_for_restores()) {
            (true, true) => Finding::ok("restore", "the store fences itself when it sees that it has been restored"),
            (true, false) => Finding::warning(
                "restore",
                "a restored backup would repeat the numbers drawn since it was made",
                "set sequence.on_restore = refuse, and run `sequence init`",
            ),
            (false, _) => Finding::ok("restore", format!("this store can't see that it has been restored; {BY_HAND}")),
        })
    }

    async fn clock_finding(&self) -> Result<Option<Finding>> {
        let before = self.engine.clock.now_millis();
        let Some(server) = self.engine.store().now_millis().await? else { return Ok(None) };
        let apart = (before.midpoint(self.engine.clock.now_millis()) - server).abs();
        let message = format!("this host's clock and the store's are {apart} ms apart");
        Ok(Some(match apart {
            ..=tuning::CLOCKS_APART_MILLIS => Finding::ok("clock", message),
            _ => Finding::warning("clock", message, "run NTP on both; until then serials may show the wrong date"),
        }))
    }

    pub(crate) async fn health(self: Arc<Self>) -> Result<()> {
        let store = self.engine.store();
        let restore =
            async { if self.engine.looks_for_restores() { self.engine.check_for_a_restore().await } else { Ok(()) } };
        tokio::try_join!(store.check_ready(), self.engine.opener().identity.check(store), restore).map(drop)
    }
}
