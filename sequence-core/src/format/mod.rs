//! How serials read: rules, periods and templates. Nothing here knows of a store or a runtime.

mod alphabet;
pub(crate) mod as_text;
mod calendar;
mod check;
mod extent;
mod hazard;
mod history;
mod module_format;
mod overlap;
mod parsed;
mod period;
mod rule;
mod rules;
mod scramble;
mod spec;
mod specs;
mod template;
mod versions;

pub(crate) use self::calendar::{YEARS, wall_time};
pub use self::check::{Check, CheckRegistration};
pub(crate) use self::extent::Extent;
pub(crate) use self::hazard::Hazard;
pub(crate) use self::history::{Cut, DAYS, History, Reach, Version};
pub use self::module_format::Format;
pub(crate) use self::overlap::Overlap;
pub use self::parsed::Parsed;
pub(crate) use self::period::Period;
pub(crate) use self::rule::{Calendar, Recorded, Rule};
pub use self::rules::{Overflow, Reset, Rules};
pub(crate) use self::spec::Spec;
pub(crate) use self::specs::Specs;
pub(crate) use self::versions::Versions;
