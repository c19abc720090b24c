//! What the tests share.

use std::ops::Deref;

use sequence_core::ErrorKind::{DataLost, Unavailable};
use sequence_tests::load::{Fleet, Incr, Load, MODULE};
use sequence_tests::{Redis, Sentinel};
use tempfile::TempDir;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetUp {
    Alone,
    /// A SQLite ledger.
    Ledger,
}

/// Clients in one set-up, and a bare `INCR` beside them.
pub struct Trial {
    fleet: Fleet,
    pub set_up: SetUp,
    pub incr: Incr,
    _ledger_dir: TempDir,
}

impl Trial {
    pub fn new(set_up: SetUp) -> Self {
        let ledger_dir = TempDir::new().unwrap();
        let mut fleet = Fleet::default().with("timeout", "1s");
        if set_up == SetUp::Ledger {
            let path = ledger_dir.path().join("ledger.db");
            fleet = fleet.with("redis.ledger", "sqlite").with("sqlite.path", path.display());
        }
        Self { fleet, set_up, incr: Incr::new("incr"), _ledger_dir: ledger_dir }
    }

    pub fn on(set_up: SetUp, url: String) -> Self {
        Self::new(set_up).with("redis.url", url)
    }

    pub fn on_sentinel(set_up: SetUp, group: &Sentinel) -> Self {
        Self::new(set_up).with("redis.sentinel.master", Sentinel::MASTER).with("redis.sentinel.nodes", group.nodes())
    }

    pub fn with(self, key: &str, value: impl ToString) -> Self {
        Self { fleet: self.fleet.with(key, value), ..self }
    }

    /// For tests in which no call may fail, however slow the machine.
    pub fn patient(self) -> Self {
        self.with("timeout", "30s")
    }

    /// What Redis alone needs in order to survive the promotion of its one replica.
    pub fn guarding_one_replica(self) -> Self {
        match self.set_up {
            SetUp::Alone => self.with("redis.min_replicas", 1),
            SetUp::Ledger => self,
        }
    }

    /// Starts clients that will have seen numbers when the fault comes.
    pub fn old_clients(&self) -> OldClients {
        let old = OldClients([self.client().load(), self.client().load()]);
        old.flow();
        old
    }

    /// Draws while the replica hears nothing. A ledger lets numbers go on; Redis alone must stop at the block's end.
    #[track_caller]
    pub fn outrun_replica(&self, old: &OldClients) {
        match self.set_up {
            SetUp::Ledger => old.pass_reserved(),
            SetUp::Alone => {
                let outcome = old.0[0].client().draw_past_reserved();
                assert_eq!(outcome.map_err(|error| error.kind()), Err(Unavailable), "no replica has this block");
            }
        }
    }

    /// Rests the old clients while `recover` brings a primary back, so that a fresh client draws from it first.
    /// An old one would notice that the counter went back, and mend it before the fresh one could be misled.
    pub fn fresh_client_first(&self, old: OldClients, recover: impl FnOnce()) -> OldClients {
        let resting = old.0.map(|load| load.client().clone());
        recover();
        self.client().load().flows();
        OldClients(resting.map(|client| client.load()))
    }

    /// Numbers flow for a fresh client and the old ones, none came twice, and there was no alarm.
    #[track_caller]
    pub fn assert_survived(&self, old: OldClients) {
        self.flow_and_stop(old);
        self.tally().assert_unique(&[Unavailable]);
    }

    /// The outcome after Redis lost numbers that were in use. A ledger carries on; Redis alone stops every client
    /// until `raise`.
    #[track_caller]
    pub fn assert_loss_handled(&self, old: OldClients) {
        if self.set_up == SetUp::Ledger {
            return self.assert_survived(old);
        }
        old.0.iter().for_each(|load| load.fails_with(DataLost));
        let fresh = self.client();
        let total = self.tally().total();
        fresh.load().fails_with(DataLost);
        assert_eq!(self.tally().total(), total, "numbers were issued during the alarm");

        sequence_tests::wait_for("the raise", || fresh.raise(self.tally().highest()).ok());
        self.flow_and_stop(old);
        self.tally().assert_unique(&[Unavailable, DataLost]);
    }

    #[track_caller]
    fn flow_and_stop(&self, old: OldClients) {
        let fresh = self.client().load();
        fresh.flows();
        old.pass_reserved();
        fresh.flows();
    }
}

impl Deref for Trial {
    type Target = Fleet;

    fn deref(&self) -> &Fleet {
        &self.fleet
    }
}

/// Two clients under load.
pub struct OldClients(pub [Load; 2]);

impl OldClients {
    #[track_caller]
    pub fn flow(&self) {
        for load in &self.0 {
            load.flows();
        }
    }

    /// Waits until both have numbers from a block that is not reserved yet.
    #[track_caller]
    pub fn pass_reserved(&self) {
        self.flow();
        sequence_tests::wait_for("a new block", || self.0[0].client().draw_past_reserved().ok());
        self.flow();
    }
}

/// The key of the clients' counter, if this server holds it.
pub fn counter_key(server: &Redis) -> Option<String> {
    server.query::<Vec<String>>(&["KEYS", &format!("*:serial:{MODULE}:*")]).pop()
}
