//! What became of each number, and what operators did. `sequence.journal` names the database that keeps it.
//!
//! The journal is only ever added to. [`generate_once`](crate::Sequence::generate_once) enters the serial of a request
//! id, and [`void`](crate::Sequence::void) one that went unused. Raises, imports and definitions enter themselves, and so
//! does each gap that a process knows of. [`history`](crate::Sequence::history) and
//! [`explain`](crate::Sequence::explain) read it.

mod explain;
mod history;
pub(crate) mod line;
mod log;
mod once;
mod report;
pub(crate) mod request;
pub(crate) mod table;
mod totals;

pub(crate) use self::explain::Reading;
pub(crate) use self::history::Account;
pub(crate) use self::line::{By, Line};
pub(crate) use self::log::{Journal, is_not_kept};
pub use self::report::{Entry, Event, Explanation, History, HistoryQuery, State, Totals};
pub(crate) use self::request::Request;
pub(crate) use self::totals::Given;
