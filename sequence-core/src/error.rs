use std::fmt;
use std::sync::Arc;

use serde::ser::{Serialize, SerializeStruct, Serializer};

/// The result of every call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call gave no number. The message names the cause and the way out.
///
/// It serializes as `{"kind": "Unavailable", "message": "…"}`.
#[derive(Clone)]
pub struct Error(Arc<Inner>);

#[derive(Clone)]
struct Inner {
    kind: ErrorKind,
    message: String,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

/// The kinds of [`Error`] that a caller may want to tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The settings are wrong, or disagree with what the store has recorded.
    Config,
    /// `sequence.enabled` is false.
    Disabled,
    /// An argument is wrong. No number was consumed.
    InvalidInput,
    /// This backend does not offer the call.
    Unsupported,
    /// The store did not answer in time. The call may have left a gap.
    Unavailable,
    /// The store has lost, or never had, a counter's record. [`raise`](crate::Sequence::raise) says where it stands.
    DataLost,
    /// A clock is too far off to go on safely.
    ClockSkew,
    /// No number, or no worker id, is left.
    Exhausted,
    /// The handle has been shut down.
    Closed,
    /// The store answered something that it never should.
    Unexpected,
    /// Another change of the module's definition came first.
    Conflict,
}

impl Error {
    /// An error of `kind`. Keep secrets out of `message`.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Arc::new(Inner { kind, message: message.into(), source: None }))
    }

    /// Records the underlying error, for [`std::error::Error::source`].
    #[must_use]
    pub fn with_source(mut self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        Arc::make_mut(&mut self.0).source = Some(Arc::new(source));
        self
    }

    /// Puts what was being done in front of the message.
    #[must_use]
    pub fn context(mut self, doing: impl fmt::Display) -> Self {
        let inner = Arc::make_mut(&mut self.0);
        inner.message = format!("{doing}: {}", inner.message);
        self
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Whether the same call may succeed later with no change to settings or data:
    /// true for [`Unavailable`](ErrorKind::Unavailable) and [`ClockSkew`](ErrorKind::ClockSkew).
    pub fn is_temporary(&self) -> bool {
        matches!(self.kind(), ErrorKind::Unavailable | ErrorKind::ClockSkew)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.0.kind, self.0.message)?;
        self.0.source.iter().try_for_each(|source| write!(f, ": {source}"))
    }
}

impl Serialize for Error {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut fields = to.serialize_struct("Error", 2)?;
        fields.serialize_field("kind", &self.0.kind)?;
        fields.serialize_field("message", &self.0.message)?;
        fields.end()
    }
}

/// The variant's name, such as `DataLost`.
impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}"))
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

/// `error!(Config, "…{name}")` builds an [`Error`] from a format string.
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format!($($message)+))
    };
}
pub(crate) use error;
