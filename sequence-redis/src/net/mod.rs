//! Gets a command to the right primary before its deadline: one server, Sentinel or Cluster.
//!
//! The driver's own Sentinel and Cluster clients are not used. They hide which connection a
//! command went over, which `WAIT` depends on, and they resend commands unasked.

mod address;
mod bundle;
mod confirm;
mod dial;
mod direct;
mod discover;
mod endpoint;
mod fault;
mod info;
mod node;
mod proxy;
mod reply;
mod request;
mod router;
mod timing;
#[cfg_attr(not(feature = "tls"), path = "no_tls.rs")]
mod tls;
mod topology;
mod url;
mod writer;

pub(crate) use self::confirm::{SLOW_SYNCS, wait_is_denied};
pub(crate) use self::fault::Fault;
pub(crate) use self::info::Info;
pub(crate) use self::node::Node;
pub(crate) use self::reply::{decode, unreadable};
pub(crate) use self::request::Request;
pub(crate) use self::router::Router;
pub(crate) use self::timing::back_off;
pub(crate) use self::writer::Checks;
