//! What is settled before the first call: the settings, the [`Context`](crate::Context) made from them, the backends
//! that are linked, and which store is meant.

pub(crate) mod backend;
pub(crate) mod background;
mod compile;
pub(crate) mod context;
mod identity_watch;
mod known_settings;
pub(crate) mod modules;
mod pin;
pub(crate) mod registry;
pub(crate) mod settings;
pub(crate) mod values;

pub(crate) use self::identity_watch::IdentityWatch;
