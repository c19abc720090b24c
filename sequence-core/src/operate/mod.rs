//! The calls that draw nothing. They run on the background thread.
//!
//! | File | Job |
//! |---|---|
//! | `peek`, `status`, `doctor`, `survey` | Read the store, and report |
//! | `standing`, `listing`, `nearest` | Judge, sort and search counters for the server's page |
//! | `account` | Finds the counter that a serial or a history is about |
//! | `raise`, `lift`, `caution`, `raised` | Lift one counter, and say if the number looks like a mistake |
//! | `define`, `plan`, `change`, `definitions` | Make, change and read the rules that a store keeps for a module |
//! | `rule_change` | Changes when a module starts counting again |
//! | `fence` | Stops a restored store, and lifts all its counters |
//! | `delete` | Retires a module, and prunes old periods |
//! | `import`, `waves` | Lift many counters |
//! | `whole_file` | What comes before and after the rows of a file |
//! | `transfer` | What a record carries from one store to another |

mod account;
mod caution;
mod change;
mod define;
mod definitions;
mod delete;
mod doctor;
mod fence;
mod import;
mod lift;
mod listing;
mod nearest;
mod peek;
mod plan;
mod raise;
mod raised;
mod rule_change;
mod standing;
mod status;
mod survey;
mod transfer;
mod waves;
mod whole_file;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use self::change::{Change, Defined, Definition, Definitions};
pub use self::delete::Deleted;
pub use self::fence::{Reached, Resumed};
pub use self::import::{Field, Pass, Row};
pub use self::listing::{Listing, Names};
pub use self::raised::Raised;
pub use self::standing::Standing;
pub use self::survey::{Survey, Tally};
pub(crate) use self::transfer::{is_from_java, mark_undefined};
use self::waves::WaveSizes;
pub use self::whole_file::{Aftermath, Exported};
pub(crate) use self::whole_file::{File, hash};
use crate::engine::Engine;
use crate::journal::{By, Journal, Line};
use crate::store::Key;
use crate::store::gaps::Cause;
use crate::{Context, Result, deadline};

/// Makes those calls on an [`Engine`]'s store.
#[derive(Clone)]
pub(crate) struct Operator {
    engine: Arc<Engine>,
    journal: Option<Arc<Journal>>,
    by: By,
    /// Only the first raise that had to assume the default rule is logged.
    warned_of_guess: Arc<AtomicBool>,
    wave_sizes: Arc<WaveSizes>,
    /// By each configured name in lower case: the name as its section is written.
    sections: Arc<BTreeMap<String, String>>,
}

impl Operator {
    pub(crate) fn store(&self) -> &dyn crate::Store {
        self.engine.store()
    }

    pub(crate) fn new(engine: Arc<Engine>, journal: Option<Arc<Journal>>, context: &Context) -> Self {
        let (sections, by) = (Arc::new(context.sections.clone()), By::default());
        Self { engine, journal, by, warned_of_guess: Arc::default(), wave_sizes: Arc::default(), sections }
    }

    /// The same operator, who signs the journal's entries so.
    pub(crate) fn signing(&self, by: By) -> Arc<Self> {
        Arc::new(Self { by, ..self.clone() })
    }

    /// Enters an act that has passed its checks, and is about to be done.
    async fn enter(&self, act: Line, detail: String) -> Result<()> {
        let Some(journal) = &self.journal else { return Ok(()) };
        self.step(journal.enter(act, detail, &self.by)).await
    }

    /// Notes the numbers that an act has passed over.
    fn note_gap(&self, key: &Key, numbers: RangeInclusive<i64>) {
        self.journal.iter().for_each(|journal| journal.note_gap(key, numbers.clone(), Cause::Raise, &self.by));
    }

    /// Waits for the entries of those gaps. The act is done, so if they fail, they are only tried again later.
    async fn enter_gaps(&self) {
        if let Some(journal) = &self.journal
            && let Err(error) = self.step(journal.enter_gaps()).await
        {
            tracing::warn!(%error, "the numbers that were passed over have no entry yet");
        }
    }

    /// One step of a call that takes as long as the store or a file is large.
    async fn step<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        deadline::within(self.engine.timeout(), call).await
    }
}
