//! The system's clock, where bursts take the fast path. Each test has a worker id of its own.

use sequence_core::testing::{MemoryStore, Suite};
use sequence_core::{Backend, Clock, Context, ErrorKind, Open, Sequence};
use sequence_snowflake::{Snowflake, WorkerId};

use crate::support::*;

#[tokio::test]
async fn passes_the_behaviour_suite() {
    Suite::new().check_backend(async |context: Context| Snowflake::open(fixed(1), &context).await).await.unwrap();
}

#[tokio::test]
async fn passes_the_behaviour_suite_with_leases() {
    let store = MemoryStore::new();
    let open = async |context: Context| Snowflake::with_store(auto(), store.clone(), &context).await;
    Suite::new().check_backend(open).await.unwrap();
}

#[tokio::test]
async fn threads_on_two_generators_repeat_nothing_and_never_run_ahead() {
    let narrow =
        |spread| config(WorkerId::Fixed(2), |config| (config.sequence_bits, config.spread) = (Some(9), spread));
    let plain = Snowflake::open(narrow(false), &Context::new()).await.unwrap();
    let spread = Snowflake::open(narrow(true), &Context::new()).await.unwrap();
    let threads = [&plain, &plain, &spread, &spread].map(|snowflake| {
        let snowflake = snowflake.clone();
        std::thread::spawn(move || (0..25_000).map(|_| snowflake.next_id().unwrap()).collect::<Vec<_>>())
    });
    let lists = threads.map(|thread| thread.join().unwrap());
    let now = at(Clock::system().now_millis());
    assert!(lists.iter().all(|ids| ids.is_sorted()));
    let mut ids = lists.concat();
    ids.sort_unstable();
    ids.dedup();
    assert_eq!(ids.len(), 100_000);
    let mut parts = ids.iter().map(|&id| plain.layout().decode(id).unwrap());
    assert!(parts.all(|parts| (parts.datacenter, parts.worker) == (0, 2) && parts.time <= now));
}

#[tokio::test]
async fn the_millisecond_in_which_a_process_starts_is_left_to_the_one_before() {
    for worker in 0..32 {
        let before = Clock::system().now_millis();
        let config = config(WorkerId::Fixed(worker), |config| config.datacenter_id = Some(3));
        assert!(time_of(Snowflake::open(config, &Context::new()).await.unwrap().next_id().unwrap()) > before);
    }
}

#[tokio::test]
async fn outside_a_burst_every_id_has_the_time_of_its_call() {
    let snowflake = Snowflake::open(fixed(4), &Context::new()).await.unwrap();
    for _ in 0..50 {
        let before = Clock::system().now_millis();
        let made = time_of(snowflake.next_id().unwrap());
        assert!((before..=Clock::system().now_millis()).contains(&made));
        std::thread::sleep(millis(1) / 4);
    }
}

#[tokio::test]
async fn shutdown_ends_a_burst() {
    let snowflake = Snowflake::open(fixed(5), &Context::new()).await.unwrap();
    (0..100).for_each(|_| _ = snowflake.next_id().unwrap());
    snowflake.shutdown().await.unwrap();
    refused(snowflake.next_id(), ErrorKind::Closed, "shut down");
}

#[tokio::test]
async fn the_largest_batch_is_whole_and_rising() {
    let context = Context::new().with_timeout(millis(60_000)).unwrap();
    let sequence = Sequence::from_backend(Snowflake::open(fixed(6), &context).await.unwrap(), &context);
    let before = Clock::system().now_millis();
    let ids = sequence.next_values("K", 1_000_000).await.unwrap();
    assert!(ids.len() == 1_000_000 && ids.is_sorted_by(|a, b| a < b));
    assert!(time_of(ids[0]) >= before && time_of(ids[999_999]) <= Clock::system().now_millis());
}
