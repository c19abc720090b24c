//! Runnable examples.

pub mod file_store;

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../../docs/formats.md")]
struct Formats;

#[cfg(doctest)]
#[doc = include_str!("../../docs/definitions.md")]
struct Definitions;

#[cfg(doctest)]
#[doc = include_str!("../../docs/writing-a-backend.md")]
struct WritingABackend;

#[cfg(doctest)]
#[doc = include_str!("../../docs/snowflake.md")]
struct Snowflake;

#[cfg(doctest)]
#[doc = include_str!("../../docs/configuration.md")]
struct Configuration;

#[cfg(doctest)]
#[doc = include_str!("../../docs/operations.md")]
struct Operations;

#[cfg(doctest)]
#[doc = include_str!("../../docs/gapless.md")]
struct Gapless;

#[cfg(doctest)]
#[doc = include_str!("../../docs/http.md")]
struct Http;
