//! The usual id generator, as a control.

use crate::Redis;
use crate::load::Tally;

/// A bare `INCR` on a key that expires. Put through the same fault as our clients, it shows that the fault bites.
#[derive(Debug)]
pub struct Incr {
    key: String,
    tally: Tally,
}

impl Incr {
    /// Counts under `key`.
    pub fn new(key: impl Into<String>) -> Self {
        Self { key: key.into(), tally: Tally::default() }
    }

    /// Its key.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// Draws 100 numbers from `server`.
    pub fn draw(&self, server: &Redis) {
        let mut commands = redis::pipe();
        for _ in 0..100 {
            commands.incr(&self.key, 1);
        }
        commands.expire(&self.key, 86_400).ignore();
        let numbers: Vec<i64> = commands.query(&mut server.connect().unwrap()).expect("INCR failed");
        self.tally.record(0, &numbers);
    }

    /// How many of its numbers had come before.
    pub fn duplicates(&self) -> usize {
        self.tally.duplicates()
    }

    /// Draws once more, and panics unless the fault made a number come twice.
    #[track_caller]
    pub fn assert_repeats_on(&self, server: &Redis) {
        self.draw(server);
        assert!(self.duplicates() > 0, "the fault did not bite: a bare INCR repeated nothing");
    }
}
