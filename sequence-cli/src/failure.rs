use std::{fmt, io};

use sequence_core::{Error, ErrorKind};

/// Why a command ended early.
pub(crate) enum Failure {
    /// Bad usage or settings.
    Usage(String),
    Failed(String),
    /// The reader has all it wants, as `head` does. That is no error.
    ClosedPipe,
    /// By the signal of this number.
    Interrupted(u8),
}

impl Failure {
    pub(crate) fn exit_code(&self) -> u8 {
        match self {
            Self::ClosedPipe => 0,
            Self::Failed(_) => 1,
            Self::Usage(_) => 2,
            Self::Interrupted(signal) => 128 + signal,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Usage(message) | Self::Failed(message) => message,
            Self::ClosedPipe => "the output was closed",
            Self::Interrupted(_) => "interrupted",
        })
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error.kind() {
            ErrorKind::Config | ErrorKind::Disabled | ErrorKind::InvalidInput | ErrorKind::Unsupported => {
                Self::Usage(error.to_string())
            }
            kind => Self::Failed(format!("{kind:?}: {error}")),
        }
    }
}

/// For errors in writing the results.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::Failed(format!("can't write the output: {error}")),
        }
    }
}
