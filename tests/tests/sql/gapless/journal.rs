//! Request ids, and the account of every number.

use futures_util::future::join_all;
use sequence_core::journal::{Entry, Event, HistoryQuery, State};
use sequence_core::{Change, Context, ErrorKind, Registry, Reset, Rules, Sequence, Target};

use super::site::{Site, assert_refused, daily};
use crate::assert_fails;

const DAY: i64 = 86_400_000;

fn context(site: &Site) -> Context {
    let settings = site.settings().set("sequence.journal", site.driver.store());
    Context::from_settings(settings, Registry::linked().unwrap()).unwrap().with_clock(site.clock.clock())
}

async fn open(site: &Site, rules: Rules) -> Sequence {
    context(site).with_module("m", rules).open().await.unwrap()
}

fn plain() -> Rules {
    Rules::new().format("A-{seq}").reset(Reset::Never)
}

/// All entries, and the totals of issued, voided, skipped and unrecorded numbers.
async fn history(sequence: &Sequence, period: Option<&str>, limit: usize) -> (Vec<Entry>, [i64; 4]) {
    let (mut query, mut entries) = (HistoryQuery::default(), Vec::new());
    (query.period, query.limit) = (period.map(Into::into), limit);
    loop {
        let page = sequence.history("m", &query).await.unwrap();
        assert!(page.entries.len() <= limit && page.next.is_some() != page.totals.is_some());
        entries.extend(page.entries);
        if let Some(sums) = page.totals {
            return (entries, [sums.issued, sums.voided, sums.skipped, sums.unrecorded]);
        }
        query.cursor = page.next;
    }
}

pub async fn a_request_gets_the_same_answer_after_midnight_and_a_change_of_format(site: &Site) {
    let first = open(site, daily()).await;
    let many = first.generate_many_once("m", "", "till", None, 3000).await.unwrap();
    assert_eq!((many.len(), &*many[2999]), (3000, "20400315-3000"));
    assert_eq!(first.generate_once("m", "", "order").await.unwrap(), "20400315-3001");
    let ticket = first.daily_next_values_once("m", "order", 2).await.unwrap();
    assert_eq!(first.next_values_once("m", "order", 2).await.unwrap(), [0, 1]);
    assert_eq!(first.series("other", &plain()).unwrap().generate_once("", "order").await.unwrap(), "A-1");

    site.clock.step(DAY);
    let second = open(site, daily().format("B{date:%Y%m%d}-{seq}")).await;
    assert_eq!(second.generate_once("m", "", "order").await.unwrap(), "20400315-3001");
    assert_eq!(second.generate_many_once("m", "", "till", None, 3000).await.unwrap(), many);
    assert_eq!(second.daily_next_values_once("m", "order", 2).await.unwrap(), ticket);
    assert_eq!(second.next_values_once("m", "order", 2).await.unwrap(), [0, 1]);
    for (prefix, date, count) in [("X", None, 1), ("", None, 2), ("", Some("2040-03-15".parse().unwrap()), 1)] {
        let other = second.generate_many_once("m", prefix, "order", date, count).await;
        assert_fails(other, ErrorKind::InvalidInput, "was used with `count 1`");
    }
    assert_eq!(second.generate("m", "").await.unwrap(), "B20400316-1");
    assert_eq!(history(&second, Some("2040-03-15"), 1000).await.1, [3001, 0, 0, 0]);
}

pub async fn ids_are_compared_byte_for_byte_and_bad_ones_take_no_number(site: &Site) {
    let (sequence, longest) = (open(site, plain()).await, "é".repeat(127) + "x");
    let ids =
        ["a", "A", "a ", "á", " ", "'; DROP TABLE sequence_journal; --", "\\", "?", "$1", "<schema>", "🧾", &longest];
    for _ in 0..2 {
        let serials = join_all(ids.map(|id| sequence.generate_once("m", "", id))).await;
        let mut numbers = Vec::from_iter(serials.into_iter().map(|it| it.unwrap()[2..].parse::<usize>().unwrap()));
        numbers.sort_unstable();
        assert_eq!(numbers, Vec::from_iter(1..=ids.len()));
    }
    for id in ["", &format!("{longest}y"), "a\nb"] {
        assert_fails(sequence.generate_once("m", "", id).await, ErrorKind::InvalidInput, "request id");
    }
    let reason = "it's\t\"lost\"; -- ?\n\u{1b}[2J 🧾\\";
    assert_eq!(sequence.void("m", "A-1", reason).await.unwrap().entries[1].reason, reason);
    assert_eq!(history(&sequence, None, 1000).await.1, [ids.len() as i64 - 1, 1, 0, 0]);

    let without = site.context().open().await.unwrap();
    assert_fails(without.generate_once("m", "", "a").await, ErrorKind::Unsupported, "sequence.journal");
}

pub async fn a_crowd_on_a_gapless_module_gets_1_to_n(site: &Site) {
    let admin = context(site).open().await.unwrap();
    admin.define("m", plain().format("{prefix}-{seq}").gapless(true).max(250)).await.unwrap();
    let handles = [admin, context(site).open().await.unwrap()];
    let call = async |place: usize| {
        let id = place / 3;
        handles[place % 2].generate_once("m", ["A", "B"][id / 7 % 2], &id.to_string()).await
    };
    let answers = join_all((0..900).map(call)).await;
    let mut numbers = Vec::new();
    for alike in answers.chunks(3) {
        let serials = Vec::from_iter(alike.iter().flatten());
        assert!(alike.iter().all(|it| it.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::Exhausted)));
        assert!(serials.iter().all(|serial| *serial == serials[0]), "{serials:?}");
        numbers.extend(serials.first().map(|serial| serial[2..].parse::<i64>().unwrap()));
    }
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter(1..=250));
    assert_eq!(history(&handles[0], None, 1000).await.1, [250, 0, 0, 0]);
    assert_fails(handles[1].generate("m", "A").await, ErrorKind::Config, "request id");
}

pub async fn history_accounts_for_every_number_on_pages_of_any_size(site: &Site) {
    let sequence = open(site, daily()).await;
    let alice = sequence.with_actor("alice").unwrap().with_reason("the old system").unwrap();
    alice.define("m", Change::new().continue_after(10)).await.unwrap();
    sequence.generate_many_once("m", "", "three", None, 3).await.unwrap();
    sequence.generate_many("m", "", 4).await.unwrap();
    for serial in ["20400315-12", "20400315-15", " 20400315-12 "] {
        assert_eq!(alice.void("m", serial, serial).await.unwrap().state, State::Voided);
    }
    for serial in ["20400315-3", "20400315-18", "20400316-1"] {
        assert_fails(alice.void("m", serial, "why").await, ErrorKind::InvalidInput, "has not handed out");
    }
    alice.raise(Target::serial("m"), 20).await.unwrap();
    assert!(alice.raise_many([(Target::serial("m"), 22)]).await.unwrap()[0].is_ok());
    sequence.generate_once("m", "", "one").await.unwrap();
    site.clock.step(DAY);
    alice.define("m", Rules::new().prefetch(true)).await.unwrap();
    sequence.generate("m", "").await.unwrap();
    sequence.shutdown().await.unwrap();

    let sequence = open(site, daily()).await;
    let (entries, totals) = history(&sequence, Some("2040-03-15"), 1000).await;
    assert_eq!(totals, [3, 2, 15, 3]);
    let told = |entry: &Entry| format!("{} {} {}", entry.event.as_str(), entry.first.unwrap_or(0), entry.actor);
    assert_eq!(
        Vec::from_iter(entries.iter().map(told)).join(", "),
        "define 0 alice, import 0 alice, raise 0 alice, skipped 1 alice, issued 11 , voided 12 alice, voided 15 alice, \
         skipped 18 alice, skipped 21 alice, issued 23 "
    );
    assert_eq!(
        [&*entries[2].reason, &entries[2].detail, &entries[5].reason],
        ["the old system", "to 20", "20400315-12"]
    );
    for limit in [1, 2, 9, 10] {
        assert_eq!(history(&sequence, Some("2040-03-15"), limit).await, (entries.clone(), totals));
    }
    let (today, [0, 0, (1..), 1]) = history(&sequence, None, 1000).await else { panic!("the block has no entry") };
    assert_eq!((today[0].event, &*today[1].detail), (Event::Define, "prefetch"));

    let mut query = HistoryQuery::default();
    query.period = Some("2040-03".into());
    assert_fails(sequence.history("m", &query).await, ErrorKind::InvalidInput, "no period");
}

pub async fn explain_reads_earlier_formats_and_tries_each_module(site: &Site) {
    let sequence = open(site, Rules::new().format("A{date:%Y%m%d%H}-{seq}").reset(Reset::Hourly)).await;
    sequence.generate_once("m", "", "first").await.unwrap();
    sequence.generate("m", "").await.unwrap();
    sequence.define("m", Change::from(Rules::new().format("B{date:%Y%m%d%H}-{seq}")).continue_after(3)).await.unwrap();
    for name in ["x", "y"] {
        sequence.define(name, plain()).await.unwrap();
        sequence.generate(name, "").await.unwrap();
    }
    sequence.void("y", "A-1", "a test").await.unwrap();
    let without = site.context().with_clock(site.clock.clock()).open().await.unwrap();
    for (serial, state, without_a_journal) in [
        ("A2040031512-1", State::Issued, State::Unrecorded),
        ("B2040031512-1", State::NotYet, State::Unrecorded),
        ("A2040031512-2", State::Unrecorded, State::Unrecorded),
        ("B2040031512-3", State::Skipped, State::Unrecorded),
        ("B2040031512-4", State::NotYet, State::NotYet),
        ("A2040031511-1", State::NotYet, State::NotYet),
    ] {
        let found = sequence.explain(serial, None).await.unwrap();
        assert_eq!((&*found.module, found.state), ("m", state), "{serial}");
        assert_eq!(without.explain(serial, Some("m")).await.unwrap().state, without_a_journal, "{serial}");
    }
    let found = sequence.explain("A2040031512-1", Some("m")).await.unwrap();
    assert_eq!((&*found.period, found.entries[0].request_id.as_deref()), ("2040-03-15T12", Some("first")));
    let found = sequence.explain("A-1", None).await.unwrap();
    assert_eq!((&*found.module, found.state, &*found.also[0].module), ("y", State::Voided, "x"));
    assert_fails(sequence.explain("C-1", None).await, ErrorKind::InvalidInput, "no module");
}

pub async fn a_counter_that_has_gone_back_is_refused(site: &Site) {
    for (name, gapless) in [("plain", false), ("gapless", true)] {
        let open = async || context(site).with_module(name, plain().gapless(gapless)).open().await.unwrap();
        assert_eq!(open().await.generate_once(name, "", "first").await.unwrap(), "A-1");
        open().await.generate_many_once(name, "", "range", None, 5).await.unwrap();
        site.sql("UPDATE sequence_records SET high = 3 WHERE kind = 'serial'");
        let sequence = open().await;
        let [again, second] = ["first", "second"].map(|id| sequence.generate_once(name, "", id));
        let (again, second) = tokio::join!(again, second);
        assert_eq!(again.unwrap(), "A-1");
        assert_fails(second, ErrorKind::DataLost, "has as issued");
    }
}

pub async fn a_pinned_store_needs_init_and_a_newer_table_is_refused(site: &Site) {
    let pin = site.init().await;
    let pinned = || context(site).with_store_id(pin).with_module("m", plain());
    let sequence = pinned().open().await.unwrap();
    assert_fails(sequence.generate_once("m", "", "id").await, ErrorKind::Config, "`sequence init`");
    assert_fails(sequence.raise(Target::serial("m"), 9).await, ErrorKind::Config, "nothing was changed");
    assert_eq!(sequence.generate("m", "").await.unwrap(), "A-1");
    assert_eq!(pinned().init().await.unwrap(), pin);
    assert_eq!(sequence.generate_once("m", "", "id").await.unwrap(), "A-2");

    site.sql("UPDATE sequence_journal_schema SET version = 2");
    assert_fails(pinned().open().await.unwrap().generate_once("m", "", "id").await, ErrorKind::Config, "version 2");
}

pub async fn a_request_id_commits_with_the_callers_transaction(site: &Site) {
    site.init().await;
    let (invoices, mut pool) = (site.gapless("m", &plain().gapless(true)), site.connect());
    assert_refused(pool.begin().await.once(&invoices, "", "id").await, ErrorKind::Config, "has no journal");
    context(site).init().await.unwrap();

    assert_eq!(pool.begin().await.once(&invoices, "", "rolled back").await.unwrap(), "A-1");
    let mut tx = pool.begin().await;
    for (id, serial) in [("é ", "A-1"), ("É", "A-2"), ("é ", "A-1")] {
        assert_eq!(tx.once(&invoices, "", id).await.unwrap(), serial);
    }
    assert_refused(tx.once(&invoices, "X", "É").await, ErrorKind::InvalidInput, "was used with");
    tx.commit().await;
    let sequence = open(site, plain().gapless(true)).await;
    assert_eq!(sequence.generate_once("m", "", "É").await.unwrap(), "A-2");
    assert_eq!(sequence.generate_once("m", "", "rolled back").await.unwrap(), "A-3");
}

pub async fn a_transaction_that_loses_a_race_gives_its_number_back(site: &Site) {
    context(site).with_clock(sequence_core::Clock::system()).init().await.unwrap();
    let invoices = site.gapless("m", &plain().step(2));
    site.commit_one(&invoices).await.unwrap();
    let (mut ours, mut theirs) = (site.connect(), site.connect());
    let (mut winner, mut loser) = (ours.begin().await, theirs.begin().await);
    assert_eq!(winner.once(&invoices, "", "id").await.unwrap(), "A-3");
    let commit = async {
        site.until_waiting(1).await;
        winner.commit().await;
    };
    assert_eq!(tokio::join!(loser.once(&invoices, "", "id"), commit).0.unwrap(), "A-3");
    loser.commit().await;
    assert_eq!(site.commit_one(&invoices).await.unwrap(), "A-5");
}

pub async fn the_account_holds_through_a_change_of_start(site: &Site) {
    for (namespace, starts, totals) in [("up", [1, 100], [2, 0, 96, 2]), ("down", [1000, 1], [2, 0, 0, 2])] {
        let sequence = context(site).with_namespace(namespace).unwrap().open().await.unwrap();
        sequence.define("m", plain().start(starts[0])).await.unwrap();
        sequence.generate_many("m", "", 2).await.unwrap();
        sequence.generate_once("m", "", "before").await.unwrap();
        sequence.define("m", Rules::new().start(starts[1])).await.unwrap();
        sequence.generate_once("m", "", "after").await.unwrap();
        assert_eq!(history(&sequence, None, 1000).await.1, totals);
    }
}

pub async fn a_void_takes_no_number_that_may_yet_be_handed_out(site: &Site) {
    let sequence = open(site, plain().format("{prefix}-{seq}").prefetch(true)).await;
    sequence.generate_once("m", "A", "first").await.unwrap();
    assert_fails(sequence.void("m", "A-2", "why").await, ErrorKind::InvalidInput, "prefetches");
    let serial = sequence.generate("other", "WEB").await.unwrap();
    sequence.void("other", &serial.replace("WEB", "WBE"), "a typo").await.unwrap();
    assert_fails(sequence.void("other", &serial, "why").await, ErrorKind::InvalidInput, "voided already, as \"WBE");
}

pub async fn prune_and_retire_delete_entries_and_enter_themselves(site: &Site) {
    let sequence = open(site, daily()).await;
    for day in ["old", "new"] {
        for name in ["m", "m2"] {
            sequence.generate_many_once(name, "", day, None, 3).await.unwrap();
        }
        site.clock.step(DAY * i64::from(day == "old"));
    }
    let before = "2040-03-16".parse().unwrap();
    for dry_run in [true, false] {
        let deleted = crate::as_time_passes(&site.clock, sequence.prune(before, dry_run)).await.unwrap();
        assert_eq!((deleted.counters, deleted.entries), (2, 2));
    }
    assert_eq!(sequence.generate_many_once("m", "", "new", None, 3).await.unwrap()[0], "20400316-1");
    assert_eq!(sequence.explain("20400315-1", Some("m")).await.unwrap().state, State::Unrecorded);
    assert_eq!(crate::as_time_passes(&site.clock, sequence.retire("m", false)).await.unwrap().entries, 1);
    assert_fails(sequence.generate_many_once("m", "", "new", None, 3).await, ErrorKind::Exhausted, "retired");
    let left = site.sql("SELECT count(*) FROM sequence_journal WHERE name = 'm2' OR event IN ('prune', 'retire')");
    assert_eq!([left, site.sql("SELECT count(*) FROM sequence_journal")], ["3", "3"]);
}
