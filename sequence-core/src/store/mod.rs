//! The second extension point: somewhere to keep small records.
//!
//! Implement [`Store`] and [`Open`](crate::Open), and
//! [`register_store!`](crate::register_store) makes the type a full backend, a ledger
//! for Redis and a home for Snowflake leases.

mod contract;
pub(crate) mod definition;
mod draw;
pub(crate) mod finding;
pub mod gaps;
mod identity;
mod key;
pub(crate) mod limits;
mod records;
mod reply;
pub(crate) mod rule;
pub(crate) mod scan;
pub(crate) mod spelling;
pub(crate) mod status;
mod view;
mod wrapper;

pub use self::contract::Store;
pub use self::draw::{Draw, Plan};
pub use self::identity::Identity;
pub(crate) use self::identity::{Marks, TO_END_AN_IMPORT};
pub use self::key::{Key, Kind, Record};
pub(crate) use self::limits::Limits;
pub(crate) use self::records::{Pages, confirm};
pub(crate) use self::reply::Answers;
pub use self::reply::Reply;
pub use self::scan::{Entry, Page};
pub(crate) use self::view::{CounterRecord, LeaseRecord, Notes, RuleRecord};
pub(crate) use self::wrapper::check_forwarding;
pub use self::wrapper::needs_own_methods;
