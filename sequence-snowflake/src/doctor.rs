//! Which faults this set-up survives.

use sequence_core::Result;
use sequence_core::report::Finding;
use sequence_core::store::Identity;

use crate::checked::NodeChoice;
use crate::generator::NoId;
use crate::lease::Lease;
use crate::tuning;
use crate::worker::Worker;

const NAME_A_STORE: &str = "set sequence.snowflake.store, so that worker ids and their times are recorded";

pub(crate) async fn examine(worker: &Worker) -> Result<Vec<Finding>> {
    let mut findings = vec![layout(worker)];
    if let Err(NoId::Failed(error)) = worker.generator.check() {
        findings.push(Finding::warning("clock", error.to_string(), "check this host's time service"));
    }
    if let Some(lease) = &worker.lease {
        findings.extend(leased(worker, lease).await?);
    } else if let NodeChoice::Fixed(node) = worker.config.choice {
        findings.extend(unleased(worker, node));
    }
    Ok(findings)
}

fn layout(worker: &Worker) -> Finding {
    let layout = worker.config.layout;
    let message = format!("{layout}; ids last until {}", layout.time_of(layout.last_tick()));
    match layout.last_tick() - worker.generator.now() {
        tuning::LAYOUT_WARNING_MILLIS.. => Finding::ok("layout", message),
        _ => Finding::warning("layout", message, "move to a layout whose ids are all above this one's"),
    }
}

fn unleased(worker: &Worker, node: u32) -> [Finding; 2] {
    let name = worker.config.layout.node_name(node);
    let origin = if worker.config.ids_are_default { ", the default" } else { "" };
    [
        Finding::danger("worker id", format!("nothing keeps a second process off worker {name}{origin}"), NAME_A_STORE),
        Finding::danger("restart", "a restart on a clock that has gone back can repeat ids", NAME_A_STORE),
    ]
}

async fn leased(worker: &Worker, lease: &Lease) -> Result<Vec<Finding>> {
    let store = lease.store();
    let mut findings = vec![match (lease.last_error(), worker.generator.last_id.get()) {
        (None, Some(id)) => {
            let parts = worker.config.layout.decode(id as i64)?;
            let held = format!("worker {}.{} is leased", parts.datacenter, parts.worker);
            Finding::ok(
                "worker id",
                format!("{held}; while the store keeps that lease, a pause, a crash or a wrong clock repeats no id"),
            )
        }
        (last_error, _) => {
            let message = last_error.map_or_else(|| "no lease is held".to_owned(), |error| error.to_string());
            Finding::warning("worker id", message, "remove the cause; a lease is then taken without a restart")
        }
    }];
    let before = worker.generator.clock.now_millis();
    if let Some(theirs) = store.now_millis().await? {
        // Only what the time that the question took can't explain.
        let apart = (before - theirs).max(theirs - worker.generator.clock.now_millis()).max(0);
        let limit = worker.config.max_ahead_of_store(store.is_durable());
        let message = format!("this host's clock is {apart} ms from the store's; over {limit} ms ahead gets no lease");
        findings.push(match apart > tuning::clock_warning_millis(limit) {
            true => Finding::warning("clock difference", message, "keep both hosts on one time service"),
            false => Finding::ok("clock difference", message),
        });
    }
    findings.push(pin(worker.context.store_id(), Identity::read(&**store).await?.map(|identity| identity.id)));
    if !store.is_durable() {
        findings.push(Finding::danger(
            "lease store",
            "the store can forget. Losing the leases outright is survived, but older ones coming back, \
             from a snapshot or a lagging replica, can give two processes one worker id",
            "set sequence.redis.ledger, or keep the leases in postgres or sqlite",
        ));
    }
    let of_store = store.doctor().await?;
    if of_store.is_empty() && store.is_durable() {
        findings.push(Finding::unknown(
            "lease store",
            "this store does not examine itself, so doctor can't tell whether it keeps a lease through a crash",
            "check that it confirms only what it has saved, and give it a `Store::doctor`",
        ));
    }
    findings.extend(of_store);
    Ok(findings)
}

fn pin(pinned: Option<i64>, found: Option<i64>) -> Finding {
    let Some(id) = pinned else {
        let message = "a process that is pointed at an empty or wrong store leases worker ids that others hold";
        return Finding::warning("pin", message, "run `sequence init`, and set the sequence.store_id that it prints");
    };
    match Identity::check_pin(id, found) {
        Ok(()) => Finding::ok("pin", format!("store {id} is pinned, so an empty or wrong one is refused")),
        Err(error) => Finding::warning("pin", error.to_string(), "no lease is claimed until then"),
    }
}
