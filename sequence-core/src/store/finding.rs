//! What [`doctor`](crate::Sequence::doctor) reports.

use std::fmt;

use serde::{Serialize, Serializer};

/// What one of `doctor`'s checks found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// What was checked, such as `persistence`, or the fault considered, such as `failover`.
    pub check: String,
    /// How bad it is.
    pub severity: Severity,
    /// What was found.
    pub message: String,
    /// What to do about it.
    pub fix: Option<String>,
    /// Whether the check could not tell if a number can repeat. Such a finding is a warning, and the set-up is not
    /// known to be safe.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unknown: bool,
}

/// How bad a [`Finding`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// All is well, or the fault is survived.
    Ok,
    /// Worth mending, but no number can repeat because of it; or [unknown](Finding::unknown).
    Warning,
    /// A number can repeat.
    Danger,
}

impl Finding {
    /// A check that passed.
    pub fn ok(check: impl Into<String>, message: impl Into<String>) -> Self {
        Self { check: check.into(), severity: Severity::Ok, message: message.into(), fix: None, unknown: false }
    }

    /// Something to mend that can't repeat a number.
    pub fn warning(check: impl Into<String>, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, fix: Some(fix.into()), ..Self::ok(check, message) }
    }

    /// A check that can't tell, as on a server that it does not recognise. `fix` says what a person should look at.
    pub fn unknown(check: impl Into<String>, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { unknown: true, ..Self::warning(check, message, fix) }
    }

    /// Something that can repeat a number.
    pub fn danger(check: impl Into<String>, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { severity: Severity::Danger, ..Self::warning(check, message, fix) }
    }
}

/// One line for a log: `warning: clock: …; fix: …`.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}: {}", self.severity, self.check, self.message)?;
        self.fix.iter().try_for_each(|fix| write!(f, "; fix: {fix}"))
    }
}

/// `ok`, `warning` or `danger`.
impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Ok => "ok",
            Self::Warning => "warning",
            Self::Danger => "danger",
        })
    }
}

impl Serialize for Severity {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}
