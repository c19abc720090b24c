//! The real binary, in a home folder of its own, against servers that each test starts.
//!
//! `TEST_COMMAND` names another binary to test, as `scripts/check-outside` does with the installed one.

mod defining;
mod drawing;
mod failures;
mod foreign;
#[cfg(all(unix, feature = "serve"))]
mod guides;
mod importing;
mod journal;
mod mistakes;
mod moving;
mod operating;
mod pinning;
mod printing;
mod released;
mod restoring;
#[cfg(feature = "serve")]
mod retrying;
mod samples;
mod scale;
mod servers;
#[cfg(feature = "serve")]
mod serving;
mod settings;
mod support;
#[cfg(feature = "serve")]
mod tokens;
