//! Snowflake ids mean the same to us and to ferroid. It is here because peers are dependencies of this crate only.

use ferroid::id::{SnowflakeDiscordId, SnowflakeTwitterId};
use ferroid::time::{DISCORD_EPOCH, TWITTER_EPOCH};
use sequence_core::{Context, Open};
use sequence_snowflake::{Layout, Snowflake, SnowflakeConfig, WorkerId};

/// Unix milliseconds, the ten bits of the machine, and the sequence number.
type Parts = [u64; 3];
type Decode = fn(u64) -> Parts;

const PEERS: [(Layout, Decode); 2] = [
    (Layout::TWITTER, |id| {
        let id = SnowflakeTwitterId::from_raw(id);
        [id.timestamp() + TWITTER_EPOCH.as_millis() as u64, id.machine_id(), id.sequence()]
    }),
    (Layout::DISCORD, |id| {
        let id = SnowflakeDiscordId::from_raw(id);
        [id.timestamp() + DISCORD_EPOCH.as_millis() as u64, id.machine_id(), id.sequence()]
    }),
];

fn ours(layout: Layout, id: i64) -> Parts {
    let parts = layout.decode(id).unwrap();
    [parts.time.as_millisecond() as u64, (parts.datacenter * 32 + parts.worker).into(), parts.sequence.into()]
}

#[test]
fn any_id_decodes_alike() {
    let scattered = (0..10_000u64).map(|n| (n.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 1) as i64);
    for id in scattered.chain((0..63).map(|bit| 1 << bit)).chain([i64::MAX]) {
        for (layout, theirs) in PEERS {
            assert_eq!(ours(layout, id), theirs(id as u64), "{id} under {layout}");
        }
    }
}

#[tokio::test]
async fn ferroid_reads_the_ids_that_we_make() {
    for (layout, theirs) in PEERS {
        let (mut config, context) = (SnowflakeConfig::default(), Context::new());
        (config.layout, config.datacenter_id, config.worker_id) = (layout, Some(3), Some(WorkerId::Fixed(9)));
        let before = context.clock().now_millis() as u64;
        let id = Snowflake::open(config, &context).await.unwrap().next_id().unwrap();
        let [time, machine, sequence] = theirs(id as u64);
        assert!((before..=context.clock().now_millis() as u64).contains(&time));
        assert_eq!((machine, sequence), (3 * 32 + 9, 0));
    }
}
