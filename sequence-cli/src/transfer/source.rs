//! The file to import, with all that is needed to read any one of its lines.

use super::columns::Chosen;
use super::date::Order;
use super::spool::Spool;

pub(super) struct Source {
    pub(super) spool: Spool,
    pub(super) columns: Chosen,
    /// What `--kind` says, for the lines that give none; else empty.
    pub(super) kind: String,
    pub(super) order_of_periods: Order,
    pub(super) order_of_dates: Order,
}
