//! What a Spring Boot application would make of the same files.

mod address;
pub(crate) mod condition;
pub(crate) mod doubt;
pub(crate) mod profiles;
pub(crate) mod redis;
