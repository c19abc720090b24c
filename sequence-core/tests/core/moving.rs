//! Export and import between stores, by the calls that the command makes.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use jiff::civil::date;
use sequence_core::__private::{Aftermath, Exported, Pass, Row};
use sequence_core::report::{Query, Severity};
use sequence_core::store::{Identity, Key, Kind, Page, Record};
use sequence_core::testing::MemoryStore;
use sequence_core::{Error, ErrorKind, Reset, Result, Rules, Sequence, Store, Target, async_trait};

use crate::support::{DAY, World, assert_fails};

struct File(Vec<Exported>, Vec<Row>);

impl File {
    async fn of(sequence: &Sequence) -> File {
        let entries = sequence.export_page(None).await.unwrap().entries;
        let rows = entries.into_iter().map(|entry| Row::Copy(entry.key, entry.record));
        File(vec![sequence.begin_export().await.unwrap()], rows.collect())
    }

    fn list(name: &str, number: i64) -> File {
        File(Vec::new(), vec![Row::Raise { target: Target::serial(name), period: None, number, exported_rule: None }])
    }

    /// As from a Redis alone, once `period` has expired there.
    fn without(mut self, period: &str) -> File {
        self.1.retain(|row| !matches!(row, Row::Copy(key, _) if key.period() == period));
        self.0[0].has_every_period = false;
        self
    }

    async fn begin(&self, into: &Sequence) -> Result<sequence_core::__private::Import> {
        let import = into.import(0);
        import.rows(self.1.clone(), Pass::Check).await?;
        import.begin(&self.0, Pass::Write).await.map(|()| import)
    }

    async fn import(&self, into: &Sequence) -> Result<Aftermath> {
        let import = self.begin(into).await?;
        import.rows(self.1.clone(), Pass::Write).await?.into_iter().try_for_each(|answer| answer.map(drop))?;
        import.finish().await
    }
}

fn dated(reset: Reset) -> Rules {
    Rules::new().format("{date:%Y%m%d}-{seq}").reset(reset)
}

/// Two stores with one clock, and a process on each.
async fn two_stores() -> (World, Sequence, World, Sequence) {
    let one = World::new();
    let other = World { clock: one.clock.clone(), ..World::new() };
    let (on_one, on_other) = (one.open_with(dated(Reset::Daily)).await, other.open_with(dated(Reset::Daily)).await);
    (one, on_one, other, on_other)
}

#[tokio::test]
async fn a_rehearsals_day_that_the_real_move_lacks_is_blocked() {
    let (world, old, _, new) = two_stores().await;
    old.generate("M", "").await.unwrap();
    File::of(&old).await.import(&new).await.unwrap();
    old.generate_many("M", "", 100).await.unwrap();
    world.clock.step(DAY);
    old.generate("M", "").await.unwrap();
    File::of(&old).await.import(&new).await.unwrap();
    world.clock.step(2 * DAY);

    let aftermath = File::of(&old).await.without("2026-12-25").import(&new).await.unwrap();
    assert_eq!(aftermath.first_outdated, [Key::new(Kind::Serial, "M", "2026-12-25")]);
    assert_fails(new.generate_on("M", "", date(2026, 12, 25)).await, ErrorKind::DataLost, "`raise` and its date");
    assert_eq!(new.generate_on("M", "", date(2026, 12, 26)).await.unwrap(), "20261226-2");
    new.series("M", &dated(Reset::Daily)).unwrap().raise(Some(date(2026, 12, 25)), 101).await.unwrap();
    assert_eq!(new.generate_on("M", "", date(2026, 12, 25)).await.unwrap(), "20261225-102");
}

#[tokio::test]
async fn a_move_back_blocks_a_day_that_went_on_elsewhere_and_passes_the_doubt_on() {
    let (world, first, third, on_third) = two_stores().await;
    first.generate_many("M", "", 5).await.unwrap();
    File::of(&first).await.import(&on_third).await.unwrap();
    first.generate_many("M", "", 5).await.unwrap();
    world.clock.step(3 * DAY);
    File::of(&first).await.without("2026-12-25").import(&on_third).await.unwrap();

    // The first store stands higher than the third, which shows nothing of the store between them.
    File::of(&third.open().await).await.import(&first).await.unwrap();
    assert_fails(first.generate_on("M", "", date(2026, 12, 25)).await, ErrorKind::DataLost, "may have gone on");
}

#[tokio::test]
async fn a_store_that_dropped_nothing_blocks_nothing_and_needs_no_number_for_a_change_of_rule() {
    let (world, old, target, new) = two_stores().await;
    old.generate_many("M", "", 5).await.unwrap();
    new.generate("own", "").await.unwrap();
    world.clock.step(3 * DAY);
    assert_eq!(File::of(&old).await.import(&new).await.unwrap().outdated, 0);
    let never = target.open_with(dated(Reset::Never)).await;
    assert_eq!(never.raise(Target::serial("M").changing_rule(), 0).await.unwrap(), 5);
}

#[tokio::test]
async fn after_a_move_that_lacks_a_day_a_change_of_rule_asks_for_the_highest_number() {
    let (world, old, target, new) = two_stores().await;
    old.generate_many("M", "", 50).await.unwrap();
    world.clock.step(3 * DAY);
    File::of(&old).await.without("2026-12-25").import(&new).await.unwrap();
    let never = target.open_with(dated(Reset::Never)).await;
    let change = |number| never.raise(Target::serial("M").changing_rule(), number);
    assert_fails(change(0).await, ErrorKind::InvalidInput, "give the highest number");
    change(50).await.unwrap();
    assert_eq!(never.generate_on("M", "", date(2026, 12, 25)).await.unwrap(), "20261225-51");
}

#[tokio::test]
async fn a_change_of_rule_does_not_take_a_blocked_counter_for_complete() {
    let world = World::new();
    let daily = world.open_with(dated(Reset::Daily)).await;
    daily.generate("M", "").await.unwrap();
    let snapshot = world.store.snapshot().await;
    daily.generate("M", "").await.unwrap();
    world.store.restore(snapshot);
    assert_fails(daily.generate("M", "").await, ErrorKind::DataLost, "lost");
    let never = world.open_with(dated(Reset::Never)).await;
    let change = |number| never.raise(Target::serial("M").changing_rule(), number);
    assert_fails(change(0).await, ErrorKind::DataLost, "give the highest number");
    assert_eq!(change(9).await.unwrap(), 9);
}

#[tokio::test]
async fn an_interrupted_move_refuses_even_a_rehearsed_counter_until_it_is_finished() {
    let (_, old, target, new) = two_stores().await;
    old.generate("M", "").await.unwrap();
    File::of(&old).await.import(&new).await.unwrap();
    old.generate("M", "").await.unwrap();
    let file = File::of(&old).await;
    file.begin(&new).await.unwrap();
    for refused in [
        new.generate("M", "").await.map(drop),
        new.peek("M", "").await.map(drop),
        new.next_value("K").await.map(drop),
        new.health().await,
        new.begin_export().await.map(drop),
        new.raise(Target::serial("M").changing_rule(), 9).await.map(drop),
    ] {
        assert_fails(refused, ErrorKind::DataLost, "an import is unfinished");
    }
    let findings = new.doctor().await.unwrap();
    assert!(findings.iter().any(|it| it.check == "import" && it.severity == Severity::Danger), "{findings:?}");
    // The end of another file's import does not end this one.
    assert!(File::list("other", 1).import(&new).await.unwrap().another_is_unfinished);

    assert!(!file.import(&new).await.unwrap().another_is_unfinished);
    assert_eq!(new.generate("M", "").await.unwrap(), "20261225-3");
    let identity = target.store.get(&Key::new(Kind::Meta, "store", "")).await.unwrap().unwrap();
    assert_eq!((identity.high, identity.label.as_str()), (1, "as-of:1798200000000"));
}

#[tokio::test]
async fn an_interrupted_list_refuses_only_new_counters_until_it_is_called_off() {
    let world = World::new();
    world.open().await.next_value("old").await.unwrap();
    let sequence = world.open().await;
    File::list("M", 9).begin(&sequence).await.unwrap();
    assert_eq!(sequence.next_value("old").await.unwrap(), 1);
    assert_fails(sequence.next_value("new").await, ErrorKind::DataLost, "--call-off");
    assert!(sequence.call_off_imports().await.unwrap());
    assert_eq!(sequence.next_value("new").await.unwrap(), 0);
    assert!(!sequence.call_off_imports().await.unwrap());
}

/// While its replica is away, each write to one kind of record shows, and then fails.
#[derive(Clone)]
struct Unconfirming {
    records: MemoryStore,
    kind: Kind,
    is_away: Arc<AtomicBool>,
}

#[async_trait]
impl Store for Unconfirming {
    async fn get(&self, key: &Key) -> Result<Option<Record>> {
        self.records.get(key).await
    }

    async fn compare_and_swap(&self, key: &Key, old: Option<&Record>, new: &Record) -> Result<bool> {
        match self.records.compare_and_swap(key, old, new).await? {
            true if key.kind() == self.kind && self.is_away.load(SeqCst) => {
                Err(Error::new(ErrorKind::Unavailable, "no replica has it"))
            }
            written => Ok(written),
        }
    }

    async fn scan(&self, query: &Query) -> Result<Page> {
        self.records.scan(query).await
    }
}

/// `call` must fail however often it is tried, until the replica is back. The module `counted` has counted daily.
async fn assert_confirms<T>(kind: Kind, call: impl AsyncFn(&Sequence, &Unconfirming) -> Result<T>) {
    let (world, store) = (World::new(), Unconfirming { records: MemoryStore::new(), kind, is_away: Arc::default() });
    let open = async |rules| {
        let context = world.context().with_defaults(rules).with_module("M", Rules::new());
        Sequence::from_store(store.clone(), &context).await.unwrap()
    };
    open(dated(Reset::Daily)).await.generate("counted", "").await.unwrap();
    let sequence = open(dated(Reset::Never)).await;
    store.is_away.store(true, SeqCst);
    for _ in 0..4 {
        assert_fails(call(&sequence, &store).await.map(drop), ErrorKind::Unavailable, "no replica has it");
    }
    store.is_away.store(false, SeqCst);
    call(&sequence, &store).await.unwrap();
}

#[tokio::test]
async fn a_raise_confirms_the_counter_the_rule_and_the_spelling() {
    for kind in [Kind::Serial, Kind::Rule, Kind::Meta] {
        assert_confirms(kind, async |sequence, _| sequence.raise(Target::serial("M"), 5).await).await;
        assert_confirms(kind, async |sequence, _| sequence.raise_many([(Target::serial("M"), 5)]).await).await;
    }
}

#[tokio::test]
async fn an_import_confirms_each_record_that_is_there_already() {
    for (key, record) in [
        (Key::new(Kind::Rule, "new", ""), Record::new(301, 0, 7, "reset = daily")),
        (Key::new(Kind::Serial, "new", "2026"), Record::new(-2, -1, 7, "")),
        (Key::new(Kind::Lease, "0.1", ""), Record::new(0, 0, 7, "")),
        (Key::new(Kind::Meta, "new", "spelling"), Record::new(0, 0, 0, "new")),
    ] {
        let rows = vec![Row::Copy(key.clone(), record)];
        assert_confirms(key.kind(), async |sequence, _| sequence.import_rows(rows.clone(), 0, Pass::Write).await).await;
    }
    assert_confirms(Kind::Meta, async |sequence, _| File::list("counted", 5).begin(sequence).await).await;
}

#[tokio::test]
async fn a_change_of_rule_confirms_what_an_earlier_try_wrote() {
    for kind in [Kind::Rule, Kind::Serial] {
        assert_confirms(kind, async |sequence, _| sequence.raise(Target::serial("counted").changing_rule(), 0).await)
            .await;
    }
    // Here the write that goes unconfirmed is the last of the change.
    assert_confirms(Kind::Rule, async |sequence, _| sequence.raise(Target::serial("M").changing_rule(), 0).await).await;
}

#[tokio::test]
async fn a_day_to_come_and_the_identity_are_confirmed() {
    assert_confirms(Kind::Rule, async |sequence, _| sequence.generate_on("M", "", date(2030, 1, 1)).await).await;
    let later = crate::support::clock_at("2030-01-01T00:00Z").clock();
    assert_confirms(Kind::Meta, async |_, store| Identity::take_over(store, &later).await).await;
    assert_confirms(Kind::Meta, async |_, store| Identity::of(store, &later).await).await;
}
