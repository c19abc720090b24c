//! Which faults this set-up survives.

use sequence_core::Result;
use sequence_core::report::Finding;

use crate::generator::Wait;
use crate::lease::{self, Lease};
use crate::snowflake::Inner;

const YEAR: i64 = 365 * 86_400_000;

const NAME_A_STORE: &str = "set sequence.snowflake.store, so that worker ids and their times are recorded";

pub(crate) async fn examine(inner: &Inner) -> Result<Vec<Finding>> {
    let mut findings = vec![layout(inner)];
    if let Err(Wait::Failed(error)) = inner.generator.check() {
        findings.push(Finding::warning("clock", error.to_string(), "check this host's time service"));
    }
    match &inner.lease {
        Some(lease) => findings.extend(leased(inner, lease).await?),
        None => findings.extend(unleased(inner)),
    }
    Ok(findings)
}

fn layout(inner: &Inner) -> Finding {
    let layout = inner.terms.layout;
    let message = format!("{layout}; ids last until {}", layout.time_of(layout.last_tick()));
    match layout.last_tick() - inner.generator.now() {
        YEAR.. => Finding::ok("layout", message),
        _ => Finding::warning("layout", message, "move to a layout whose ids are all above this one's"),
    }
}

fn unleased(inner: &Inner) -> [Finding; 2] {
    let name = inner.terms.layout.node_name(inner.terms.fixed.unwrap_or(0));
    let origin = if inner.terms.unset { ", the default" } else { "" };
    [
        Finding::danger("worker id", format!("nothing keeps a second process off worker {name}{origin}"), NAME_A_STORE),
        Finding::danger("restart", "a restart on a clock that has gone back can repeat ids", NAME_A_STORE),
    ]
}

async fn leased(inner: &Inner, lease: &Lease) -> Result<Vec<Finding>> {
    let store = lease.store();
    let mut findings = vec![match (lease.trouble(), inner.generator.word.last()) {
        (None, Some(id)) => {
            let parts = inner.terms.layout.decode(id as i64)?;
            let held = format!("worker {}.{} is leased", parts.datacenter, parts.worker);
            Finding::ok("worker id", format!("{held}; a pause, a crash or a wrong clock repeats no id"))
        }
        (trouble, _) => {
            let message = trouble.map_or_else(|| "no lease is held".to_owned(), |error| error.to_string());
            Finding::warning("worker id", message, "remove the cause; a lease is then taken without a restart")
        }
    }];
    let before = inner.generator.clock.now_millis();
    if let Some(theirs) = store.now_millis().await? {
        // Only what the trip itself can't explain.
        let apart = (before - theirs).max(theirs - inner.generator.clock.now_millis()).max(0);
        let limit = lease::max_ahead(&inner.terms, store.is_durable());
        let message = format!("this host's clock is {apart} ms from the store's; over {limit} ms ahead gets no lease");
        findings.push(match apart > (limit / 2).min(1000) {
            true => Finding::warning("clock difference", message, "keep both hosts on one time service"),
            false => Finding::ok("clock difference", message),
        });
    }
    if !store.is_durable() {
        findings.push(Finding::danger(
            "lease store",
            "the store can forget. Losing the leases outright is survived, but older ones coming back, \
             from a snapshot or a lagging replica, can give two processes one worker id",
            "set sequence.redis.ledger, or keep the leases in postgres or sqlite",
        ));
    }
    findings.extend(store.doctor().await?);
    Ok(findings)
}
