//! A configured module has one spelling.
//!
//! Settings match a name in any ASCII case, but each spelling is a counter of its own. `invoice` and
//! `INVOICE` would share a format and both print `INV-0001`. So the store records the spelling that
//! was used first, as the label of `meta "<lower case>"` with the period `spelling`. A spelling that
//! has a rule record has counted before, and goes on.

use std::collections::BTreeSet;

use futures_util::future::{try_join, try_join_all};

use super::{confirm, rule};
use crate::error::error;
use crate::store::{Key, Kind, Record};
use crate::{Error, Result, Store};

/// What the store knows of a module's spellings.
#[derive(Debug)]
pub(crate) struct Spellings {
    pub(crate) recorded: Option<String>,
    /// Another that counted before spellings were recorded.
    pub(crate) older: Option<String>,
}

impl Spellings {
    pub(crate) async fn read(store: &dyn Store, module: &str) -> Result<Self> {
        let likely = likely_spellings(module);
        let rules = try_join_all(likely.iter().map(|other| rule::read(store, other)));
        let (recorded, rules) = try_join(store.get(&key(module)), rules).await?;
        let older = likely.into_iter().zip(rules).find_map(|(other, rule)| rule.map(|_| other));
        Ok(Self { recorded: recorded.map(|record| record.label), older })
    }

    /// Refuses to start `module`, which has never counted, beside another spelling.
    pub(crate) fn check_new(&self, module: &str) -> Result<()> {
        match self.recorded.as_ref().or(self.older.as_ref()) {
            Some(first) if first != module => Err(second_spelling(module, first)),
            _ => Ok(()),
        }
    }

    /// Records `module` as the spelling, unless there is one. A new module that loses this race is refused.
    pub(crate) async fn record(&self, store: &dyn Store, module: &str, is_new: bool) -> Result<()> {
        let key = key(module);
        let found = match &self.recorded {
            Some(first) => Some(record_of(first)),
            None if store.compare_and_swap(&key, None, &record_of(module)).await? => return Ok(()),
            None => store.get(&key).await?,
        };
        // A module that has counted goes on whatever the record says.
        match found.filter(|_| is_new) {
            Some(first) if first.label != module => Err(second_spelling(module, &first.label)),
            Some(first) => confirm(store, &key, first).await.map(drop),
            None => Ok(()),
        }
    }
}

/// Refuses to let an operator choose the spelling of `module`, which has never counted, against that of its `section`.
///
/// A section in lower case proves nothing, since many sources of settings lower every name.
pub(crate) fn check_against_section(module: &str, section: &str) -> Result<()> {
    if module == section || !section.contains(|letter: char| letter.is_ascii_uppercase()) {
        return Ok(());
    }
    Err(error!(
        InvalidInput,
        "module {module:?} is spelled {section:?} in the settings, and the spelling that is used first shuts the other \
         out; write {section:?}, or if the application does ask for {module:?}, spell the section so"
    ))
}

pub(crate) fn record_of(module: &str) -> Record {
    Record::new(0, 0, 0, module)
}

pub(crate) fn key(module: &str) -> Key {
    Key::new(Kind::Meta, &module.to_ascii_lowercase(), "spelling")
}

/// Lower case, upper case and with a capital, but for `module` itself.
pub(crate) fn likely_spellings(module: &str) -> BTreeSet<String> {
    let mut capitalised = module.to_ascii_lowercase();
    capitalised.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    [module.to_ascii_lowercase(), module.to_ascii_uppercase(), capitalised]
        .into_iter()
        .filter(|s| s != module)
        .collect()
}

fn second_spelling(module: &str, first: &str) -> Error {
    error!(
        InvalidInput,
        "module {module:?} is a second spelling of {first:?}: they share their settings, and would print the same \
         serials from two counters; ask for {first:?}"
    )
}
