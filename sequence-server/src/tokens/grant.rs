//! What a token may do.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use sequence_core::{Date, Error, ErrorKind, Result};
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::limits::{LONGEST_SCOPE, LONGEST_TOKEN_NAME};
use crate::scope::Scope;

/// Stands between a token's name and that of the token which made it.
pub(super) const BELOW: char = ':';
const DAY: i64 = 86_400_000;

/// A kind of call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Right {
    Draw,
    Read,
    Define,
    Grant,
    Metrics,
}

impl fmt::Display for Right {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for Right {
    type Err = &'static str;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        let right = Self::deserialize(word.trim().into_deserializer());
        right.map_err(|_: serde::de::value::Error| "the rights are `draw`, `read`, `define`, `grant` and `metrics`")
    }
}

/// A token's name and rights.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    /// Up to 80 bytes, with no colon. In a list, `a:b` is the token `b` that the token `a` has made.
    #[schema(min_length = 1, examples("acme-web"))]
    pub name: String,
    /// What it may do.
    #[schema(min_items = 1)]
    pub allow: BTreeSet<Right>,
    /// One name, or a start of names that ends in `/`. Without it, the scope of the token that makes it.
    #[schema(min_length = 1, max_length = 512, examples("acme/"))]
    pub modules: Option<String>,
    /// Its last day, in UTC. Without it, that of the token that makes it.
    #[schema(value_type = Option<String>, format = Date)]
    pub expires: Option<Date>,
}

impl Grant {
    pub(super) fn scope(&self) -> Scope {
        Scope(self.modules.clone().unwrap_or_default())
    }

    /// The first Unix millisecond in which it no longer works.
    pub(super) fn ends(&self) -> i64 {
        let since_1970 = |last: Date| last.duration_since(Date::constant(1970, 1, 1)).as_millis() as i64;
        self.expires.map_or(i64::MAX, |last| since_1970(last) + DAY)
    }

    /// Why its holder may not make a token that has `wanted`.
    pub(crate) fn lacks(&self, wanted: &Grant) -> Option<String> {
        if let Some(right) = wanted.allow.difference(&self.allow).next() {
            Some(format!("your token lacks the right `{right}`, so it can't give that"))
        } else if wanted.modules.as_ref().is_some_and(|modules| !self.scope().holds(modules)) {
            Some(format!("`modules` must lie within your token's scope, {:?}", self.scope().0))
        } else {
            let last = self.expires.filter(|last| wanted.expires > Some(*last))?;
            Some(format!("your token expires on {last}, so it can't make one that lasts longer"))
        }
    }

    /// `wanted`, as a token that this one makes at `now`.
    pub(super) fn child(&self, wanted: Grant, now: i64) -> Result<Grant> {
        let is_text = |text: &str, most| {
            (1..=most).contains(&text.len()) && text == text.trim() && !text.contains(char::is_control)
        };
        let fault = if !is_text(&wanted.name, LONGEST_TOKEN_NAME) || wanted.name.contains(BELOW) {
            format!(
                "a token's name has 1 to {LONGEST_TOKEN_NAME} bytes, no space at its ends, and no colon or control character"
            )
        } else if wanted.allow.is_empty() {
            "the token has no right; allow one of draw, read, define, grant and metrics".into()
        } else if wanted.modules.as_ref().is_some_and(|it| !is_text(it, LONGEST_SCOPE) || it.contains(['*', ','])) {
            "`modules` is one module's name, or a start of names that ends in a slash, such as acme/".into()
        } else if wanted.ends() <= now {
            "`expires` is a day that has passed; give the token's last day".into()
        } else if let Some(lack) = self.lacks(&wanted) {
            lack
        } else {
            let name = if self.name.is_empty() { wanted.name } else { format!("{}{BELOW}{}", self.name, wanted.name) };
            let (modules, expires) = (wanted.modules.or(self.modules.clone()), wanted.expires.or(self.expires));
            return Ok(Grant { name, allow: wanted.allow, modules, expires });
        };
        Err(Error::new(ErrorKind::InvalidInput, fault))
    }
}
