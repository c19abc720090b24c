//! The journal's table, over connections of its own. They open when it is first used, so that no plain draw waits for it.
//!
//! | File | Job |
//! |---|---|
//! | `table` | Puts requests in lanes, so that those which wait at the same time share a transaction |
//! | `work` | What each transaction does |
//! | `link` | The connection that it does it on |
//! | `home` | Where that connection comes from |
//!
//! The statements are in `gapless/lines.rs`, since a caller's own transaction runs them too.

mod home;
mod link;
mod table;
mod work;

pub(crate) use self::home::{Home, Work};
pub(crate) use self::link::{Link, Scripts};
pub(crate) use self::table::SqlJournal;
