//! For tests: a store in memory and a clock to set.

mod clock;
mod memory;

pub use self::clock::ManualClock;
pub use self::memory::MemoryStore;
