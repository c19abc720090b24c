//! Worker leases on a store that may lose them, as Redis alone does.

use sequence_core::store::{Key, Kind};
use sequence_core::{Backend, ErrorKind};
use sequence_snowflake::{Layout, Snowflake, WorkerId};
use tokio::time::{Instant, sleep};

use crate::support::*;

/// Opens, and gives how many whole seconds that took.
async fn timed(world: &World, worker: u32) -> (Snowflake, u64) {
    let began = Instant::now();
    (world.open(fixed(worker)).await.unwrap(), began.elapsed().as_secs())
}

#[tokio::test(start_paused = true)]
async fn a_new_table_is_waited_out_once_by_all_who_come_meanwhile() {
    let world = World::forgetful();
    let ((first, waited), (late, late_waited)) = tokio::join!(timed(&world, 0), async {
        sleep(millis(4_000)).await;
        timed(&world, 1).await
    });
    assert_eq!((waited, late_waited), (10, 6));
    for holder in [&first, &late] {
        assert!(time_of(draw(holder).await.unwrap()) > START + LEASE);
    }
    first.shutdown().await.unwrap();
    assert_eq!((timed(&world, 0).await.1, timed(&world, 2).await.1), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_newcomer_starts_above_a_lease_that_was_lost() {
    let losses: [fn(&Key) -> bool; 3] =
        [|_| true, |key| key.kind() == Kind::Lease, |key| key.name() != "snowflake" && key.name() != "store"];
    for lost in losses {
        for (holder_off_by, newcomer_off_by) in [(0, 0), (4_000, -4_000), (-4_000, 4_000)] {
            let world = World::forgetful();
            let host = world.host_off_by(holder_off_by);
            let _holder = host.open(fixed(0)).await.unwrap();
            sleep(millis(3 * LEASE + 100)).await;
            host.set(Link::Down);
            let until = world.lease("0.0").await.high;
            world.forget(lost).await;

            let began = Instant::now();
            let _newcomer = world.host_off_by(newcomer_off_by).open(fixed(0)).await.unwrap();
            assert_eq!(began.elapsed().as_secs(), 10);
            assert!(world.lease("0.0").await.base >= until);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_holder_puts_back_a_roster_that_was_evicted() {
    let world = World::forgetful();
    let host = world.host();
    let _holder = host.open(fixed(0)).await.unwrap();
    world.forget(|key| key.kind() == Kind::Meta).await;
    sleep(millis(LEASE / 2)).await;
    let other_layout = config(WorkerId::Auto, |config| config.layout = Layout::TWITTER);
    refused(world.open(other_layout).await, ErrorKind::Config, "layout");
    let _neighbour = world.open(fixed(1)).await.unwrap();
    sleep(millis(2 * LEASE)).await;

    host.set(Link::Down);
    let until = world.lease("0.0").await.high;
    world.forget(|key| key.name() == "0.0").await;
    let newcomer = world.open(fixed(0)).await.unwrap();
    assert!(time_of(draw(&newcomer).await.unwrap()) > until);
}

#[tokio::test(start_paused = true)]
async fn a_holder_whose_record_is_gone_waits_out_a_lease_and_goes_on() {
    for world in [World::forgetful(), World::durable()] {
        let holder = world.open(auto()).await.unwrap();
        world.forget(|_| true).await;
        sleep(millis(LEASE / 3 + 100)).await;
        let noticed = world.now() - 200;
        refused(holder.next_id(), ErrorKind::Unavailable, "until no earlier holder can still be using it");
        sleep(millis(LEASE - 500)).await;
        refused(holder.next_id(), ErrorKind::Unavailable, "until no earlier holder can still be using it");
        assert!(time_of(draw(&holder).await.unwrap()) > noticed + LEASE);
    }
}

#[tokio::test(start_paused = true)]
async fn a_holder_whose_record_went_back_starts_above_whoever_came_between() {
    let world = World::forgetful();
    let host = world.host();
    let holder = host.open(fixed(0)).await.unwrap();
    let snapshot = world.records();
    world.forget(|_| false).await;
    sleep(millis(LEASE)).await;
    host.set(Link::Down);
    let between = world.open(fixed(0)).await.unwrap();
    let until = world.lease("0.0").await.high;
    drop(between);

    world.restore(snapshot);
    host.set(Link::Up);
    sleep(millis(LEASE - 2_000)).await;
    assert!(time_of(draw(&holder).await.unwrap()) > until);
}

#[tokio::test(start_paused = true)]
async fn a_claim_that_was_held_up_starts_above_a_lease_lost_meanwhile() {
    let world = World::forgetful();
    let late = world.host();
    late.set(Link::LateLease(4_000));
    let (claimed, until) = tokio::join!(late.open(fixed(0)), async {
        sleep(millis(3_000)).await;
        // It claims, and crashes while it waits.
        tokio::time::timeout(millis(100), world.open(fixed(0))).await.unwrap_err();
        let until = world.lease("0.0").await.high;
        world.forget(|key| key.kind() == Kind::Lease).await;
        until
    });
    assert!(time_of(draw(&claimed.unwrap()).await.unwrap()) > until);
}

#[tokio::test(start_paused = true)]
async fn the_wait_outlives_a_claimant_that_gives_up() {
    let world = World::forgetful();
    let host = world.host();
    let _holder = host.open(fixed(0)).await.unwrap();
    host.set(Link::Down);
    let until = world.lease("0.0").await.high;
    world.forget(|key| key.kind() == Kind::Lease).await;

    let quitter = world.host();
    quitter.set(Link::LosingReplies);
    refused(quitter.open(fixed(0)).await, ErrorKind::Unavailable, "the reply was lost");
    let newcomer = world.open(fixed(0)).await.unwrap();
    assert!(time_of(draw(&newcomer).await.unwrap()) > until);
}

#[tokio::test(start_paused = true)]
async fn the_timeout_bounds_each_call_and_not_their_sum() {
    let world = World::forgetful();
    let host = world.host();
    host.set(Link::Slow(400));
    draw(&host.open(auto()).await.unwrap()).await.unwrap();
}
