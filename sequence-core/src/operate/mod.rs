//! The calls that draw nothing. They run on the background thread.
//!
//! | File | Job |
//! |---|---|
//! | `peek`, `status`, `doctor`, `survey` | Read the store, and report |
//! | `raise`, `caution`, `raised` | Lift one counter, and say if the number looks like a mistake |
//! | `rule_change` | Changes when a module starts counting again |
//! | `import`, `waves` | Lift many counters |
//! | `transfer` | What a record carries from one store to another |

mod caution;
mod doctor;
mod import;
mod peek;
mod raise;
mod raised;
mod rule_change;
mod status;
mod survey;
mod transfer;
mod waves;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use self::import::{Field, Pass, Row};
pub use self::raised::Raised;
pub use self::waves::WAVE;
use self::waves::WaveSizes;
use crate::engine::Engine;

/// Makes those calls on an [`Engine`]'s store.
pub(crate) struct Operator {
    engine: Arc<Engine>,
    /// Only the first raise that had to assume the default rule is logged.
    warned_of_guess: AtomicBool,
    wave_sizes: WaveSizes,
}

impl Operator {
    pub(crate) fn new(engine: Arc<Engine>) -> Self {
        Self { engine, warned_of_guess: AtomicBool::new(false), wave_sizes: WaveSizes::default() }
    }
}
