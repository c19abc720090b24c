//! Check fields: characters computed from the rest of a serial, so that a typo shows.

mod custom;
mod field;
mod standard;
mod weighted;

pub use self::custom::{Check, CheckRegistration};
pub(super) use self::field::CheckField;
pub(super) use self::standard::Standard;
