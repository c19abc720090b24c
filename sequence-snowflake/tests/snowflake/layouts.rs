//! Decoding ids, and reading serials back.

use sequence_core::{ErrorKind, Sequence, Timestamp};
use sequence_snowflake::{Layout, WorkerId};

use crate::support::*;

fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

/// The id is the one that Discord's API reference takes apart under "Snowflakes". The others appear
/// on the same page (docs/Reference.md in discord/discord-api-docs), and are held to its table of fields.
#[test]
fn decodes_the_ids_in_discords_documentation() {
    let parts = Layout::DISCORD.decode(175928847299117063).unwrap();
    assert_eq!(
        (parts.time, parts.datacenter, parts.worker, parts.sequence),
        (time("2016-04-30T11:18:25.796Z"), 1, 0, 7)
    );
    for id in [308994132968210433, 80351110224678912, 103735883630395392, 165511591545143296, 392938283556143104] {
        let parts = Layout::DISCORD.decode(id).unwrap();
        let found = [parts.time.as_millisecond(), parts.datacenter.into(), parts.worker.into(), parts.sequence.into()];
        assert_eq!(found, [(id >> 22) + 1420070400000, (id & 0x3E0000) >> 17, (id & 0x1F000) >> 12, id & 0xFFF]);
    }
}

/// The tweet and its `created_at`, given to the second, are from "Example payloads" in Twitter's API
/// documentation: developer.twitter.com/en/docs/twitter-api/data-dictionary/example-payloads.
#[test]
fn decodes_the_id_in_twitters_documentation() {
    let parts = Layout::TWITTER.decode(1307025659294674945).unwrap();
    assert_eq!(parts.time.as_second(), time("2020-09-18T18:36:15Z").as_second());
}

#[tokio::test]
async fn any_layout_decodes_and_parses_its_own_ids() {
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..300 {
        let (datacenter_bits, worker_bits) = (random.u32(0..=10), random.u32(0..=10));
        let sequence_bits = random.u32(1..=(22 - datacenter_bits - worker_bits));
        let timestamp_bits = random.u32(35..=41);
        let (datacenter, worker) = (random.u32(..1 << datacenter_bits), random.u32(..1 << worker_bits));
        let epoch = at(START - random.i64(1..1 << 34));
        let layout = Layout::new(epoch, timestamp_bits, datacenter_bits, worker_bits, sequence_bits).unwrap();
        let config = config(WorkerId::Fixed(worker), |config| {
            (config.layout, config.datacenter_id) = (layout, Some(datacenter))
        });
        let sequence = Sequence::new(alone(config).await.0);
        let prefix = random.choice(["GJJ", "", "a_b_", "订单_7"]).unwrap();
        for place in 0..2 {
            let serial = sequence.generate("M", prefix).await.unwrap();
            let parsed = sequence.parse("M", &format!(" {serial}\n")).unwrap();
            assert_eq!(format!("{}_{}", parsed.prefix, parsed.number), serial);
            let found = (parsed.time, parsed.datacenter, parsed.worker, parsed.sequence);
            assert_eq!(found, (Some(at(START)), Some(datacenter), Some(worker), Some(place)), "{layout}");
        }
    }
}

#[test]
fn a_range_of_times_holds_exactly_its_ids() {
    let layout = Layout::STARTER;
    let ids = layout.id_range(at(START)..at(START + 1000)).unwrap();
    let times = [ids.start() - 1, *ids.start(), *ids.end(), ids.end() + 1].map(time_of);
    assert_eq!(times, [START - 1, START, START + 999, START + 1000]);

    let within = layout.id_range(time("2026-12-25T00:00:00.0005Z")..time("2026-12-25T00:00:00.0025Z")).unwrap();
    assert_eq!([*within.start(), *within.end()].map(time_of), [START + 1, START + 2]);

    assert_eq!(layout.id_range(Timestamp::MIN..Timestamp::MAX), Some(0..=i64::MAX));
    assert_eq!(layout.id_range(at(START)..at(START)), None);
    assert_eq!(layout.id_range(at(0)..at(1000)), None);
    assert_eq!(layout.id_range(time("2100-01-01T00:00Z")..Timestamp::MAX), None);
}

#[test]
fn javascript_ids_end_at_its_largest_safe_integer() {
    assert_eq!(Layout::JAVASCRIPT.id_range(Timestamp::MIN..Timestamp::MAX), Some(0..=9_007_199_254_740_991));
    refused(Layout::JAVASCRIPT.decode(1 << 53), ErrorKind::InvalidInput, "0 to 9007199254740991");
    refused(Layout::STARTER.decode(-1), ErrorKind::InvalidInput, "-1 is no id");
}

#[tokio::test]
async fn parse_says_what_is_wrong_and_where() {
    let sequence = Sequence::new(alone(fixed(1)).await.0);
    assert_eq!(sequence.parse("M", "4096").unwrap().worker, Some(1));
    for (serial, words) in [
        ("", "it ends at character 1"),
        ("GJJ_", "it ends at character 5"),
        ("GJJ", "character 1 is 'G'"),
        ("订单_12O4", "character 6 is 'O'"),
        ("GJJ_-5", "character 5 is '-'"),
        ("GJJ_１", "character 5 is '１'"),
        ("GJJ_007", "character 5 is a leading zero"),
        ("GJJ_9223372036854775808", "too large"),
        ("G\u{1b}J_1", "character 2 is '\\u{1b}'"),
        (&format!("{}_1", "x".repeat(513)), "513 bytes"),
    ] {
        refused(sequence.parse("M", serial), ErrorKind::InvalidInput, words);
    }
}
