//! The loader through its public calls. No test here opens a connection.

mod files;
mod limits;
mod opening;
mod placeholders;
mod profiles;
mod spring;
mod support;
