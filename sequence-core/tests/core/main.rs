//! Core as its users see it.

mod backends;
mod batches;
mod calendar;
mod changes;
mod defining;
mod documents;
mod faults;
mod following;
mod for_itself;
mod gapless;
mod gaps;
mod limits;
mod memory;
#[cfg(feature = "metrics")]
mod metrics;
mod mistakes;
mod moving;
mod past;
mod prefetch;
mod printing;
mod raising;
mod registry;
mod restoring;
mod runtimes;
mod series;
mod suite;
mod support;
