//! Settings as text, with where each came from.
//!
//! A key can't be split until the type that reads it is known: `SEQUENCE_SNOWFLAKE_WORKER_ID`
//! holds one field, and `modules.a.b.start` one module. So `shape` asks the config type what it
//! expects, `resolve` spells each key as the type does, `tree` holds the merged values, and `de` gives the types.

mod audit;
mod de;
mod duration;
mod effective;
mod key;
mod mask;
mod nested;
mod origin;
mod own;
mod probe;
mod resolve;
mod shape;
#[cfg(test)]
mod tests;
mod tree;
mod values;

pub use self::duration::deserialize_duration;
pub use self::effective::Setting;
pub(crate) use self::key::squash;
pub use self::origin::Origin;
pub(crate) use self::own::CORE_KEYS;
pub use self::own::OnRestore;
pub(crate) use self::probe::{Probe, probe};
pub use self::values::Settings;
