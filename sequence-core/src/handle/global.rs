use std::sync::OnceLock;

use crate::error::error;
use crate::{Result, Sequence};

static GLOBAL: OnceLock<Sequence> = OnceLock::new();

/// Makes `sequence` the process-wide handle.
///
/// # Errors
///
/// [`Config`](crate::ErrorKind::Config) if one is set already. That one stays.
pub fn set_global(sequence: Sequence) -> Result<()> {
    GLOBAL
        .set(sequence)
        .map_err(|_| error!(Config, "the global sequence is already set; use `global()`, or keep this handle yourself"))
}

/// The process-wide handle, if one has been set.
pub fn global() -> Option<Sequence> {
    GLOBAL.get().cloned()
}
