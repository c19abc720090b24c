//! What users hold: [`Sequence`], and the handles made from it. Each call checks its arguments, then makes one call down.

pub mod blocking;
mod counter;
mod define;
mod draw;
mod global;
mod journal;
mod once;
mod open;
mod operate;
mod oversee;
mod peek;
mod restore;
mod sequence;
mod series;
mod transfer;

pub use self::counter::Counter;
pub use self::global::{global, set_global};
pub use self::sequence::Sequence;
pub use self::series::Series;
pub use self::transfer::Import;
