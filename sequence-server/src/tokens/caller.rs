//! Who has made a call.

use std::sync::Arc;

use sequence_core::Sequence;

use super::grant::Right;
use super::stored::Holder;
use crate::problem::Problem;
use crate::scope::Scope;

pub(crate) struct Caller {
    /// It signs the journal's entries with the caller's name.
    pub(crate) sequence: Sequence,
    pub(crate) scope: Scope,
    /// When its token expires, in Unix milliseconds.
    pub(crate) ends: i64,
    /// `None` without a stored token.
    pub(crate) holder: Option<Holder>,
}

impl Caller {
    /// Whoever has one of the server's own tokens, or needs none.
    pub(crate) fn plain(sequence: Sequence) -> Arc<Self> {
        Arc::new(Self { sequence, scope: Scope::default(), ends: i64::MAX, holder: None })
    }

    pub(crate) fn check_right(&self, right: Right) -> Result<(), Problem> {
        match &self.holder {
            Some(holder) if holder.grant().allow.contains(&right) => Ok(()),
            Some(_) => Err(Problem::forbidden(format!("your token lacks the right `{right}`; use one that has it"))),
            None if matches!(right, Right::Draw | Right::Read | Right::Metrics) => Ok(()),
            None => Err(Problem::forbidden(format!(
                "this needs a stored token; make one with `sequence token add --allow {right}`"
            ))),
        }
    }

    /// The handle for a call on the module or key `name`.
    pub(crate) fn on(&self, name: &str) -> Result<&Sequence, Problem> {
        if self.scope.holds(name) {
            return Ok(&self.sequence);
        }
        Err(Problem::forbidden(format!("that name is outside your token's scope, {:?}", self.scope.0)))
    }
}
