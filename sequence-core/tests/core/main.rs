//! Core as its users see it.

mod suite;
