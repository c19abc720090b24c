//! Worker leases on a store that keeps what it confirms.

use std::collections::HashSet;

use sequence_core::store::{Key, Kind, Record};
use sequence_core::testing::{ManualClock, MemoryStore};
use sequence_core::{Backend, Context, ErrorKind, Store};
use sequence_snowflake::{Layout, Snowflake, WorkerId};
use tokio::time::{Instant, sleep};

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn auto_draws_from_all_1024_and_then_is_exhausted() {
    let world = World::durable();
    let mut holders = Vec::new();
    for _ in 0..33 {
        holders.push(world.open(auto()).await.unwrap());
    }
    let workers: Vec<_> = holders.iter().map(|holder| worker_of(holder.next_id().unwrap())).collect();
    assert_eq!(workers, (0..33).map(|n| (n / 32, n % 32)).collect::<Vec<_>>());
    for node in 33..1023 {
        let key = Key::new(Kind::Lease, &format!("{}.{}", node / 32, node % 32), "");
        world.records().compare_and_swap(&key, None, &Record::new(1, 0, START + LEASE, "other")).await.unwrap();
    }
    let last = world.open(auto()).await.unwrap();
    assert_eq!(worker_of(last.next_id().unwrap()), (31, 31));
    refused(world.open(auto()).await, ErrorKind::Exhausted, "all 1024 Snowflake worker ids");
}

#[tokio::test(start_paused = true)]
async fn worker_range_holds_in_every_datacenter() {
    let world = World::durable();
    let mut holders = Vec::new();
    for (datacenter, wanted) in [(None, (0, 30)), (None, (0, 31)), (None, (1, 30)), (Some(7), (7, 30))] {
        let config =
            config(WorkerId::Auto, |config| (config.datacenter_id, config.worker_range) = (datacenter, Some(30..=31)));
        let holder = world.open(config).await.unwrap();
        assert_eq!(worker_of(holder.next_id().unwrap()), wanted);
        holders.push(holder);
    }
}

#[tokio::test(start_paused = true)]
async fn claimants_that_race_get_an_id_each() {
    for world in [World::durable(), World::forgetful()] {
        let hosts: Vec<_> = (0..16).map(|_| world.host()).collect();
        hosts.iter().for_each(|host| host.set(Link::Slow(1)));
        let holders = futures_util::future::try_join_all(hosts.iter().map(|host| host.open(auto_up_to(15)))).await;
        let mut workers = HashSet::new();
        for holder in holders.unwrap() {
            assert!(workers.insert(worker_of(draw(&holder).await.unwrap())));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_idle_holder_keeps_its_id_with_few_calls() {
    let world = World::durable();
    let host = world.host();
    let holder = host.open(auto_up_to(0)).await.unwrap();
    let before = host.calls();
    sleep(millis(10 * LEASE)).await;
    assert!(host.calls() - before <= 90, "{} calls in 10 leases", host.calls() - before);
    assert_eq!(time_of(holder.next_id().unwrap()), world.now());
    refused(world.open(auto_up_to(0)).await, ErrorKind::Exhausted, "are leased");
}

#[tokio::test(start_paused = true)]
async fn shutdown_hands_back_the_time_that_was_not_used() {
    let world = World::durable();
    let first = world.open(fixed(5)).await.unwrap();
    let id = first.next_id().unwrap();
    assert_eq!(world.lease("0.5").await.high, START + LEASE);
    first.shutdown().await.unwrap();
    refused(first.next_id(), ErrorKind::Closed, "shut down");
    let released = world.lease("0.5").await;
    assert_eq!((released.owner, released.high), (0, START));

    let began = Instant::now();
    let second = world.open(fixed(5)).await.unwrap();
    assert_eq!(began.elapsed(), millis(0));
    assert!(time_of(draw(&second).await.unwrap()) > time_of(id));
}

#[tokio::test(start_paused = true)]
async fn a_second_live_claimant_is_refused_whatever_the_holders_clock_does() {
    for (world, step) in [(World::durable(), 0), (World::durable(), -HOUR), (World::clockless(), -HOUR)] {
        let host = world.host();
        let holder = host.open(fixed(0)).await.unwrap();
        host.clock.step(step);
        let named = format!("pid {}\", which is running", std::process::id());
        refused(world.open(fixed(0)).await, ErrorKind::Config, &named);
        host.clock.step(-step);
        holder.next_id().unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_crashed_holders_successor_waits_out_the_lease() {
    // The second successor's clock would keep the lease alive for 5 seconds more.
    for (world, off_by) in [(World::durable(), 0), (World::clockless(), -5_000)] {
        let began = Instant::now();
        drop(world.open(fixed(0)).await.unwrap());
        let until = world.lease("0.0").await.high;
        let successor = world.host_off_by(off_by).open(fixed(0)).await.unwrap();
        assert!((millis(LEASE)..millis(LEASE + 500)).contains(&began.elapsed()), "{:?}", began.elapsed());
        assert!(time_of(draw(&successor).await.unwrap()) > until);
    }
}

#[tokio::test(start_paused = true)]
async fn a_holder_that_is_cut_off_stops_at_its_range_and_comes_back_by_itself() {
    for link in [Link::Down, Link::Hung] {
        let world = World::durable();
        let host = world.host();
        let holder = host.open(auto()).await.unwrap();
        let until = world.lease("0.0").await.high;
        host.set(link);
        world.jump(until - world.now());
        let last = holder.next_id().unwrap();
        assert_eq!(time_of(last), until);
        world.jump(1);
        refused(holder.next_id(), ErrorKind::Unavailable, "no Snowflake worker lease");
        let began = Instant::now();
        let cause = if link == Link::Down { "the link is down" } else { "no Snowflake worker lease" };
        refused(draw(&holder).await, ErrorKind::Unavailable, cause);
        assert!(began.elapsed() < millis(5_000));

        let other = world.open(auto()).await.unwrap();
        assert_eq!(worker_of(other.next_id().unwrap()), (0, 0));
        host.set(Link::Up);
        sleep(millis(5_000)).await;
        let next = holder.next_id().unwrap();
        assert!(worker_of(next) == (0, 1) && next > last);
    }
}

#[tokio::test(start_paused = true)]
async fn a_fixed_id_that_was_taken_over_comes_back_once_it_is_free() {
    let world = World::durable();
    let host = world.host();
    let first = host.open(fixed(0)).await.unwrap();
    host.set(Link::Down);
    let second = world.open(fixed(0)).await.unwrap();
    host.set(Link::Up);
    sleep(millis(LEASE)).await;
    refused(draw(&first).await, ErrorKind::Config, "is held by");
    let last = second.next_id().unwrap();
    second.shutdown().await.unwrap();
    assert!(draw(&first).await.unwrap() > last);
}

#[tokio::test(start_paused = true)]
async fn a_late_shutdown_leaves_the_next_holders_lease_alone() {
    let world = World::durable();
    let paused = world.open(fixed(0)).await.unwrap();
    world.jump(2 * LEASE);
    let _next = world.open(fixed(0)).await.unwrap();
    let before = world.lease("0.0").await;
    paused.shutdown().await.unwrap();
    assert_eq!(world.lease("0.0").await, before);
}

#[tokio::test(start_paused = true)]
async fn a_suspend_is_followed_without_an_error() {
    for world in [World::durable(), World::clockless(), World::forgetful()] {
        let holder = world.open(auto()).await.unwrap();
        world.jump(8 * HOUR);
        let (woke, began) = (world.now(), Instant::now());
        assert!(time_of(draw(&holder).await.unwrap()) >= woke);
        assert!(began.elapsed() < millis(100));
    }
}

#[tokio::test(start_paused = true)]
async fn a_restart_on_a_clock_that_is_behind_repeats_nothing() {
    for world in [World::durable(), World::clockless()] {
        let first = world.open(fixed(0)).await.unwrap();
        let last = first.next_id().unwrap();
        first.shutdown().await.unwrap();

        refused(world.host_off_by(-HOUR).open(fixed(0)).await, ErrorKind::ClockSkew, "3600000 ms behind");
        refused(world.host_off_by(-HOUR).open(auto_up_to(0)).await, ErrorKind::ClockSkew, "3600000 ms behind");
        let elsewhere = world.host_off_by(-HOUR).open(auto()).await.unwrap();
        assert_eq!(worker_of(elsewhere.next_id().unwrap()), (0, 1));

        let riding = world.host_off_by(-2_000).open(fixed(0)).await.unwrap();
        let next = riding.next_id().unwrap();
        assert!(next > last);
        riding.shutdown().await.unwrap();

        let strict = config(WorkerId::Fixed(0), |config| config.max_clock_rollback = millis(0));
        let waited = world.host_off_by(-2_000).open(strict).await.unwrap();
        assert!(draw(&waited).await.unwrap() > next);
    }
}

#[tokio::test(start_paused = true)]
async fn a_clock_far_ahead_of_the_stores_spoils_no_id() {
    let world = World::durable();
    refused(world.host_off_by(HOUR).open(fixed(0)).await, ErrorKind::ClockSkew, "3600000 ms ahead of the store's");
    let host = world.host();
    let holder = host.open(fixed(0)).await.unwrap();
    host.clock.step(HOUR);
    refused(draw(&holder).await, ErrorKind::ClockSkew, "ahead of the store's");
    assert!(world.lease("0.0").await.high <= world.now() + LEASE);
    host.clock.step(-HOUR);
    assert_eq!(time_of(draw(&holder).await.unwrap()), world.now());
}

#[tokio::test(start_paused = true)]
async fn a_write_that_failed_grants_nothing_even_if_it_happened() {
    let world = World::durable();
    let host = world.host();
    let holder = host.open(auto()).await.unwrap();
    host.set(Link::LosingReplies);
    sleep(millis(LEASE + 100)).await;
    assert!(world.lease("0.0").await.high > world.now());
    refused(holder.next_id(), ErrorKind::Unavailable, "the reply was lost");
    host.set(Link::Up);
    let id = draw(&holder).await.unwrap();
    assert_eq!((worker_of(id), time_of(id)), ((0, 0), world.now()));
}

#[tokio::test(start_paused = true)]
async fn an_open_that_fails_leaves_no_id_taken() {
    let world = World::durable();
    let _first = world.open(auto()).await.unwrap();
    let host = world.host();
    host.set(Link::LosingRepliesFor("0.1"));
    refused(host.open(auto()).await, ErrorKind::Unavailable, "the reply was lost");
    assert_eq!(world.lease("0.1").await.owner, 0);
}

#[tokio::test(start_paused = true)]
async fn a_hung_store_fails_open_and_shutdown_within_the_timeout() {
    let world = World::durable();
    let host = world.host();
    let holder = host.open(auto()).await.unwrap();
    host.set(Link::Hung);
    let began = Instant::now();
    let (opened, closed) = tokio::join!(host.open(auto()), holder.shutdown());
    refused(opened, ErrorKind::Unavailable, "did not answer");
    refused(closed, ErrorKind::Unavailable, "did not answer");
    assert!(began.elapsed() <= millis(5_000));
    refused(holder.next_id(), ErrorKind::Closed, "shut down");
}

#[tokio::test(start_paused = true)]
async fn dropping_the_last_clone_ends_the_renewals() {
    let world = World::durable();
    let host = world.host();
    let holder = host.open(auto()).await.unwrap();
    drop(holder.clone());
    sleep(millis(2 * LEASE)).await;
    holder.next_id().unwrap();
    drop(holder);
    let calls = host.calls();
    sleep(millis(2 * LEASE)).await;
    assert_eq!(host.calls(), calls);
}

#[tokio::test]
async fn auto_restarts_on_a_clock_that_stands_still() {
    let (store, context) = (MemoryStore::new(), Context::new().with_clock(ManualClock::new(at(START)).clock()));
    for worker in 0..3 {
        let holder = Snowflake::with_store(auto(), store.clone(), &context).await.unwrap();
        assert_eq!(worker_of(holder.next_id().unwrap()), (0, worker));
        holder.shutdown().await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn highest_leases_from_the_top() {
    let world = World::durable();
    let mut holders = Vec::new();
    for (datacenter, range, wanted) in [(None, None, (31, 31)), (None, None, (31, 30)), (Some(2), Some(8..=9), (2, 9))]
    {
        let config =
            config(WorkerId::Highest, |config| (config.datacenter_id, config.worker_range) = (datacenter, range));
        let holder = world.open(config).await.unwrap();
        assert_eq!(worker_of(holder.next_id().unwrap()), wanted);
        holders.push(holder);
    }
}

#[tokio::test(start_paused = true)]
async fn short_commands_with_one_fixed_id_take_turns() {
    let world = World::durable();
    let command = async || {
        let holder = world.open(fixed(7)).await.unwrap();
        let id = draw(&holder).await.unwrap();
        sleep(millis(300)).await;
        holder.shutdown().await.unwrap();
        id
    };
    let ids = futures_util::future::join_all((0..8).map(|_| command())).await;
    assert_eq!(ids.into_iter().collect::<HashSet<_>>().len(), 8);
}

#[tokio::test(start_paused = true)]
async fn a_second_layout_is_refused() {
    let world = World::durable();
    world.open(auto()).await.unwrap().shutdown().await.unwrap();
    for other in [
        config(WorkerId::Auto, |config| config.layout = Layout::DISCORD),
        config(WorkerId::Auto, |config| (config.datacenter_bits, config.worker_bits) = (Some(0), Some(10))),
    ] {
        refused(world.open(other).await, ErrorKind::Config, "epoch 1420041600000, bits 41/5/5/12");
    }
}

/// The records as the first release wrote them. Later ones must read them too.
#[tokio::test(start_paused = true)]
async fn format_1_is_read_and_a_newer_one_refused() {
    for (store_format, lease_format) in [(1, 1), (3, 1), (1, 2)] {
        let world = World::forgetful();
        for (kind, name, record) in [
            (Kind::Meta, "store", Record::new(77, START - HOUR, store_format, "")),
            (Kind::Meta, "snowflake", Record::new(0, 0, lease_format, "epoch 1420041600000, bits 41/5/5/12")),
            (Kind::Meta, "snowflake-roster", Record::new(78, START - HOUR, 0, "3")),
            (Kind::Lease, "0.0", Record::new(79, START - HOUR, START + 5_000, "web-1 pid 7")),
            (Kind::Lease, "0.1", Record::new(0, START - HOUR, START - 1, "web-2 pid 7")),
        ] {
            world.records().compare_and_swap(&Key::new(kind, name, ""), None, &record).await.unwrap();
        }
        if (store_format, lease_format) != (1, 1) {
            refused(world.open(auto()).await, ErrorKind::Config, ", and this release reads");
            continue;
        }
        let holders = [world.open(auto()).await.unwrap(), world.open(auto()).await.unwrap()];
        let ids = holders.map(|holder| holder.next_id().unwrap());
        assert_eq!(ids.map(|id| (worker_of(id), time_of(id))), [((0, 1), START), ((0, 2), START)]);
    }
}

#[tokio::test(start_paused = true)]
async fn five_thousand_restarts_fit_in_32_worker_ids() {
    let world = World::durable();
    let (host, mut ids, mut running) = (world.host(), HashSet::new(), Vec::new());
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..5_000 {
        running.push(host.open(auto_up_to(31)).await.unwrap());
        assert!(ids.insert(draw(running.last().unwrap()).await.unwrap()));
        if running.len() == 32 {
            running.swap_remove(random.usize(..32)).shutdown().await.unwrap();
            world.jump(random.i64(0..2));
        }
    }
}
