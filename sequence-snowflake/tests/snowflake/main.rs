//! The public API, on clocks that the tests set and stores in memory.

mod clocks;
mod forgetting;
mod layouts;
mod leases;
mod operating;
mod pinning;
mod runtimes;
mod settings;
mod simulation;
mod support;
mod system_clock;
mod unconfirmed;
