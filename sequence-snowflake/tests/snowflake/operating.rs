//! `status`, `doctor` and `health`.

use sequence_core::report::{Query, Severity};
use sequence_core::{Backend, ErrorKind, Sequence};
use sequence_snowflake::{Snowflake, WorkerId};

use crate::support::*;

/// The checks that are not in order, apart from the pin, which none of these has.
async fn concerns(snowflake: &Snowflake) -> Vec<(String, Severity)> {
    let findings = snowflake
        .doctor()
        .await
        .unwrap()
        .into_iter()
        .filter(|finding| finding.severity != Severity::Ok && finding.check != "pin");
    findings.map(|finding| (finding.check, finding.severity)).collect()
}

#[tokio::test(start_paused = true)]
async fn status_lists_leases_and_their_holders_and_takes_no_id() {
    let world = World::durable();
    let holder = world.open(fixed(3)).await.unwrap();
    world.open(fixed(4)).await.unwrap().shutdown().await.unwrap();
    let (sequence, before) = (Sequence::new(holder.clone()), holder.next_id().unwrap());

    let leases = sequence.status(&Query::default()).await.unwrap().leases;
    assert_eq!(
        leases.iter().map(|lease| (&*lease.name, lease.live)).collect::<Vec<_>>(),
        [("0.3", true), ("0.4", false)]
    );
    assert_eq!(leases[0].until, at(START + LEASE));
    assert!(leases[0].holder.ends_with(&format!(" pid {}", std::process::id())));

    sequence.health().await.unwrap();
    sequence.doctor().await.unwrap();
    assert_eq!(holder.next_id().unwrap(), before + 1);
    assert!(alone(fixed(3)).await.0.status(&Query::default()).await.unwrap().leases.is_empty());
}

#[tokio::test(start_paused = true)]
async fn doctor_tells_which_set_ups_can_repeat() {
    let found = |check: &str, severity| (check.to_owned(), severity);
    let unleased = [found("worker id", Severity::Danger), found("restart", Severity::Danger)];
    assert_eq!(concerns(&alone(fixed(1)).await.0).await, unleased);
    assert_eq!(concerns(&World::durable().open(auto()).await.unwrap()).await, []);
    let forgetful = World::forgetful().open(auto()).await.unwrap();
    assert_eq!(concerns(&forgetful).await, [found("lease store", Severity::Danger)]);
    for off_by in [3_000, -3_000] {
        let skewed = World::durable().host_off_by(off_by).open(auto()).await.unwrap();
        assert_eq!(concerns(&skewed).await, [found("clock difference", Severity::Warning)]);
    }
    let short =
        config(WorkerId::Auto, |config| (config.epoch, config.timestamp_bits) = (Some(at(START - 9)), Some(30)));
    assert_eq!(concerns(&World::durable().open(short).await.unwrap()).await, [found("layout", Severity::Warning)]);
}

#[tokio::test(start_paused = true)]
async fn doctor_cannot_tell_of_a_store_that_does_not_examine_itself() {
    let findings = World::clockless().open(auto()).await.unwrap().doctor().await.unwrap();
    assert!(findings.iter().any(|finding| finding.check == "lease store" && finding.unknown), "{findings:?}");
}

#[tokio::test(start_paused = true)]
async fn health_follows_the_store_and_the_lease() {
    let world = World::durable();
    let host = world.host();
    let holder = host.open(auto_up_to(0)).await.unwrap();
    holder.health().await.unwrap();
    host.set(Link::ReadOnly);
    refused(holder.health().await, ErrorKind::Unavailable, "read-only");
    host.set(Link::Down);
    refused(holder.health().await, ErrorKind::Unavailable, "the link is down");

    world.jump(2 * LEASE);
    let other = world.open(auto_up_to(0)).await.unwrap();
    host.set(Link::Up);
    refused(holder.health().await, ErrorKind::Exhausted, "are leased");
    assert_eq!(concerns(&holder).await, [("worker id".to_owned(), Severity::Warning)]);
    other.shutdown().await.unwrap();
    holder.health().await.unwrap();
}
