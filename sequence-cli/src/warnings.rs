//! Shows the library's log on stderr.

use std::collections::HashSet;
use std::fmt::{self, Write};
use std::sync::{Mutex, PoisonError};

use tracing::field::{Field, Visit};
use tracing::{Event, Level, Metadata, Subscriber, span};

use crate::output::note;

const MAX_REMEMBERED: usize = 1000;

pub(crate) fn show(verbose: bool) {
    let notes = Notes { level: if verbose { Level::DEBUG } else { Level::WARN }, shown: Mutex::default() };
    let _ = tracing::subscriber::set_global_default(notes);
}

struct Notes {
    level: Level,
    /// The settings are read more than once, and each reading warns of the same things.
    shown: Mutex<HashSet<String>>,
}

impl Subscriber for Notes {
    /// Drivers are left out: they may log what they were given, passwords included.
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && *metadata.level() <= self.level && metadata.target().starts_with("sequence")
    }

    fn event(&self, event: &Event<'_>) {
        let mut line = Line::default();
        event.record(&mut line);
        let label = match *event.metadata().level() {
            Level::ERROR => "error",
            Level::WARN => "warning",
            _ => "info",
        };
        let line = format!("{label}: {}{}", line.message, line.fields);
        let mut shown = self.shown.lock().unwrap_or_else(PoisonError::into_inner);
        if !shown.contains(&line) {
            note(&line);
            if shown.len() < MAX_REMEMBERED {
                shown.insert(line);
            }
        }
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}

    fn enter(&self, _: &span::Id) {}

    fn exit(&self, _: &span::Id) {}
}

#[derive(Default)]
struct Line {
    message: String,
    fields: String,
}

impl Visit for Line {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        let _ = match field.name() {
            "message" => write!(self.message, "{value:?}"),
            name => write!(self.fields, " {name}={value:?}"),
        };
    }
}
