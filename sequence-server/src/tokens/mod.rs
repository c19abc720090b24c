//! Tokens that the store keeps.
//!
//! | Module | Its job |
//! |---|---|
//! | [`grant`] | What a token may do, and that it gives no more than it has |
//! | [`text`] | What its holder sends |
//! | [`stored`] | Its record: adding, listing and revoking |
//! | [`known`] | What a server remembers of it, so that a call need not ask the store |
//! | [`caller`] | Who has made a call, with a token or without |

mod caller;
mod grant;
mod known;
mod recent;
mod stored;
mod text;

pub(crate) use self::caller::Caller;
pub use self::grant::{Grant, Right};
pub(crate) use self::known::Known;
pub(crate) use self::recent::Outage;
pub use self::stored::Holder;
pub(crate) use self::text::TokenText;
