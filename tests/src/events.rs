//! A capture of `tracing` events.

use std::fmt::{self, Write};
use std::sync::{Arc, Mutex, Once};

use tracing::field::Field;
use tracing::subscriber::DefaultGuard;
use tracing::{Level, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

/// One captured event.
#[derive(Clone, Debug)]
pub struct Event {
    /// Its level.
    pub level: Level,
    /// Its message, then each field as `name=value`.
    pub text: String,
}

/// Collects the events of the current thread until dropped.
///
/// A plain `#[tokio::test]` runs its spawned tasks on that thread too; a multi-threaded one does not.
#[derive(Debug)]
pub struct Events {
    seen: Arc<Mutex<Vec<Event>>>,
    _guard: DefaultGuard,
}

impl Events {
    /// Starts collecting.
    pub fn capture() -> Self {
        // Without a global subscriber, a thread that captures nothing can get a call site cached as disabled for all.
        static GLOBAL: Once = Once::new();
        GLOBAL.call_once(|| drop(tracing::subscriber::set_global_default(tracing_subscriber::registry())));

        let seen = Arc::<Mutex<_>>::default();
        let guard = tracing::subscriber::set_default(tracing_subscriber::registry().with(Collector(seen.clone())));
        Self { seen, _guard: guard }
    }

    /// Every event so far.
    pub fn all(&self) -> Vec<Event> {
        self.seen.lock().unwrap().clone()
    }

    /// The text of the events at exactly this level.
    pub fn at(&self, level: Level) -> Vec<String> {
        self.all().into_iter().filter(|event| event.level == level).map(|event| event.text).collect()
    }

    /// The text of the warnings.
    pub fn warnings(&self) -> Vec<String> {
        self.at(Level::WARN)
    }

    /// The text of the errors.
    pub fn errors(&self) -> Vec<String> {
        self.at(Level::ERROR)
    }

    /// Forgets the events so far.
    pub fn clear(&self) {
        self.seen.lock().unwrap().clear();
    }
}

struct Collector(Arc<Mutex<Vec<Event>>>);

impl<S: Subscriber> Layer<S> for Collector {
    fn on_event(&self, event: &tracing::Event<'_>, _: Context<'_, S>) {
        let mut text = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| match field.name() {
            "message" => text.insert_str(0, &format!("{value:?}")),
            name => write!(text, " {name}={value:?}").unwrap(),
        });
        self.0.lock().unwrap().push(Event { level: *event.metadata().level(), text });
    }
}
