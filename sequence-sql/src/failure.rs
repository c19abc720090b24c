//! A request that failed, and what is known of its effect.

use sequence_core::Error;

use crate::common::error;

pub(crate) type Attempt<T> = Result<T, Failure>;

#[derive(Debug)]
pub(crate) struct Failure {
    /// The cause and the way out. The pool puts the server's name in front.
    pub(crate) error: Error,
    pub(crate) effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// It may have been committed.
    Unknown,
    /// It was never sent, or the server refused to write.
    Nothing,
    /// It lost a race or a deadlock, and was rolled back. The connection is sound.
    Conflict,
    /// It waited too long for a lock, and was rolled back. The connection is sound.
    LockTimeout,
}

pub(crate) fn late() -> Error {
    error!(Unavailable, "no answer within sequence.timeout; check the server, its locks and its synchronous standbys")
}

/// For one of several hosts. Were it used while its primary is out of reach, both would give out the same numbers.
pub(crate) fn replica() -> Failure {
    error!(
        Unavailable,
        "the host that answered is a replica; bring its primary back, or promote it and end its replication"
    )
    .into()
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Failure { error, effect: Effect::Unknown }
    }
}
