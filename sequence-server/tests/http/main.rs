//! The server on loopback ports, called as clients and browsers call it.

mod access;
mod contract;
mod drawing;
mod limits;
mod modules;
mod on_call;
mod page;
mod stores;
mod support;
mod tokens;
