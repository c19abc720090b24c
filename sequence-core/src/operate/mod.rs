//! The calls that draw nothing. They run on the background thread.
//!
//! | File | Job |
//! |---|---|
//! | `peek`, `status`, `doctor`, `survey` | Read the store, and report |
//! | `raise`, `lift`, `caution`, `raised` | Lift one counter, and say if the number looks like a mistake |
//! | `define`, `plan`, `change`, `definitions` | Make, change and read the rules that a store keeps for a module |
//! | `rule_change` | Changes when a module starts counting again |
//! | `import`, `waves` | Lift many counters |
//! | `whole_file` | What comes before and after the rows of a file |
//! | `transfer` | What a record carries from one store to another |

mod caution;
mod change;
mod define;
mod definitions;
mod doctor;
mod import;
mod lift;
mod peek;
mod plan;
mod raise;
mod raised;
mod rule_change;
mod status;
mod survey;
mod transfer;
mod waves;
mod whole_file;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use self::change::{Change, Defined, Definition, Definitions};
pub use self::import::{Field, Pass, Row};
pub use self::raised::Raised;
pub(crate) use self::transfer::{is_from_java, mark_undefined};
use self::waves::WaveSizes;
pub use self::whole_file::{Aftermath, Exported};
pub(crate) use self::whole_file::{File, hash};
use crate::engine::Engine;
use crate::{Context, Result, deadline};

/// Makes those calls on an [`Engine`]'s store.
pub(crate) struct Operator {
    engine: Arc<Engine>,
    /// Only the first raise that had to assume the default rule is logged.
    warned_of_guess: AtomicBool,
    wave_sizes: WaveSizes,
    /// By each configured name in lower case: the name as its section is written.
    sections: BTreeMap<String, String>,
}

impl Operator {
    pub(crate) fn new(engine: Arc<Engine>, context: &Context) -> Self {
        let sections = context.sections.clone();
        Self { engine, warned_of_guess: AtomicBool::new(false), wave_sizes: WaveSizes::default(), sections }
    }

    /// One step of a call that takes as long as the store or a file is large.
    async fn step<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        deadline::within(self.engine.timeout(), call).await
    }
}
