//! The routes for programs. A handler's doc comment is its text in `/openapi.json`.

pub(crate) mod draw;
pub(crate) mod input;
pub(crate) mod journal;
pub(crate) mod modules;
pub(crate) mod openapi;
pub(crate) mod read;
mod schemas;
pub(crate) mod tokens;
pub(crate) mod watch;
