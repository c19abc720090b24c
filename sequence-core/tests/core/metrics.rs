//! The `metrics` feature.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use metrics::{Counter, Gauge, Histogram, HistogramFn, Key, KeyName, Metadata, Recorder, SharedString, Unit};

use crate::runtimes::runtime;
use crate::support::{Mode, World};

/// Each counter's sum and each histogram's number of samples, by name and labels.
#[derive(Default)]
struct Tally(Mutex<BTreeMap<String, Arc<AtomicU64>>>);

impl Tally {
    fn cell(&self, key: &Key) -> Arc<AtomicU64> {
        let labels: String = key.labels().map(|label| format!(" {}={}", label.key(), label.value())).collect();
        self.0.lock().unwrap().entry(format!("{}{labels}", key.name())).or_default().clone()
    }
}

struct Samples(Arc<AtomicU64>);

impl HistogramFn for Samples {
    fn record(&self, _: f64) {
        self.0.fetch_add(1, SeqCst);
    }
}

impl Recorder for Tally {
    fn describe_counter(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
    fn describe_gauge(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
    fn describe_histogram(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn register_counter(&self, key: &Key, _: &Metadata<'_>) -> Counter {
        Counter::from_arc(self.cell(key))
    }

    fn register_gauge(&self, key: &Key, _: &Metadata<'_>) -> Gauge {
        Gauge::from_arc(self.cell(key))
    }

    fn register_histogram(&self, key: &Key, _: &Metadata<'_>) -> Histogram {
        Histogram::from_arc(Arc::new(Samples(self.cell(key))))
    }
}

#[test]
fn numbers_errors_and_requests_are_counted_with_no_label_for_a_name() {
    let (tally, world) = (Tally::default(), World::new());
    let calls = async {
        let sequence = world.open().await;
        sequence.generate("one", "P").await.unwrap();
        sequence.generate_many("two", "P", 10).await.unwrap();
        sequence.counter("K").unwrap().next_value().await.unwrap();
        sequence.generate("", "P").await.unwrap_err();
        sequence.raise(sequence_core::Target::value("K"), 7).await.unwrap();
        world.store.set(Mode::Down);
        sequence.next_value("K").await.unwrap_err();
    };
    metrics::with_local_recorder(&tally, || runtime().block_on(calls));
    let lines: Vec<_> = tally.0.lock().unwrap().iter().map(|(key, n)| format!("{key}: {}", n.load(SeqCst))).collect();
    let (zeros, lines): (Vec<_>, Vec<_>) = lines.into_iter().partition(|line| line.ends_with(": 0"));
    assert!(zeros.iter().any(|line| line == "sequence_errors_total call=generate kind=DataLost: 0"), "{zeros:?}");
    let wanted = [
        "sequence_errors_total call=generate kind=InvalidInput: 1",
        "sequence_errors_total call=next_value kind=Unavailable: 1",
        "sequence_gaps_total cause=raise: 1",
        "sequence_numbers_total call=generate: 11",
        "sequence_numbers_total call=next_value: 1",
        "sequence_skipped_numbers_total cause=raise: 7",
        "sequence_store_trip_seconds: 4",
    ];
    assert_eq!(lines, wanted);
}
