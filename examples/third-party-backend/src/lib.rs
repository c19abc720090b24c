//! A backend in a crate of its own.
