//! Tokens as records of the store.
//!
//! A token works only while each of its ancestors does, so one write revokes a whole family. A record names its
//! parent's hash, so a new token of an old name does not bring that name's children back. A revoked record stays, with
//! no label, since only `retire` and `prune` may need the grant to delete.

use std::collections::BTreeMap;

use sequence_core::report::Query;
use sequence_core::store::{Key, Kind, Record};
use sequence_core::{Error, ErrorKind, Result, Sequence};
use serde::{Deserialize, Serialize};

use super::grant::{BELOW, Grant, Right};
use super::text::{STEP, TokenText, hex, path_below, random};
use crate::limits::{COUNT, DEEPEST_TOKEN};

/// The form of the records, kept in their `base`.
const VERSION: i64 = 1;

/// The label of a token's record, as JSON.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Stored {
    /// With its whole name, such as `signup:acme`.
    grant: Grant,
    hash: String,
    /// The `hash` of the token that made it; empty if an operator did.
    parent: String,
}

/// Whoever has a token, and so may make, list and revoke those below it.
#[derive(Debug)]
pub struct Holder {
    /// The handle on the store that keeps the tokens.
    store: Sequence,
    path: Vec<u8>,
    own: Stored,
}

impl Holder {
    /// Whoever can write to the store itself.
    pub fn operator(store: Sequence) -> Self {
        let allow = [Right::Draw, Right::Read, Right::Define, Right::Grant, Right::Metrics].into();
        Self {
            store,
            path: Vec::new(),
            own: Stored { grant: Grant { allow, ..Grant::default() }, ..Stored::default() },
        }
    }

    /// `None` if the token, or one of its ancestors, has been revoked or has expired.
    pub(super) async fn of(store: Sequence, token: &TokenText) -> Result<Option<Self>> {
        let holder = Self::operator(store).descendant(token.path()).await?;
        Ok(holder.filter(|holder| holder.own.hash == hex(&token.hash())))
    }

    pub(crate) fn grant(&self) -> &Grant {
        &self.own.grant
    }

    /// Makes a token. Answers its text, which nothing keeps, and what it has got.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](ErrorKind::InvalidInput), [`Conflict`](ErrorKind::Conflict) if the name is in use, and the store's.
    pub async fn add(&self, wanted: Grant) -> Result<(String, Grant)> {
        let (name, now) = (wanted.name.clone(), self.store.now_millis());
        let grant = self.own.grant.child(wanted, now)?;
        if self.path.len() >= DEEPEST_TOKEN * STEP {
            let message = format!("a family of tokens has at most {DEEPEST_TOKEN} generations; use a token higher up");
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        let seal = self.seal_key_or_new().await?;
        let path = path_below(&self.path, &name, &seal);
        let (token, old) = (TokenText::new(&path, &seal)?, self.store.get_record(key_of(&path)).await?);
        let new = Stored { grant, hash: hex(&token.hash()), parent: self.own.hash.clone() };
        let label =
            serde_json::to_string(&new).map_err(|cause| Error::new(ErrorKind::Unexpected, cause.to_string()))?;
        let is_free = !read(old.as_ref())?.is_some_and(|old| old.lives_below(&self.own, now));
        if !is_free || !self.store.swap_record(key_of(&path), old, record(label)).await? {
            let message = format!("there is a token named {name:?} already; revoke it, or choose another name");
            return Err(Error::new(ErrorKind::Conflict, message));
        }
        tracing::info!("token {:?} is added", new.grant.name);
        Ok((token.reveal(), Grant { name, ..new.grant }))
    }

    /// The tokens below this one that work, by name.
    ///
    /// # Errors
    ///
    /// The store's.
    pub async fn list(&self) -> Result<Vec<Grant>> {
        let (own_key, now) = (key_of(&self.path), self.store.now_millis());
        let (mut query, mut found) = (Query::default(), BTreeMap::new());
        (query.prefix, query.limit) = (own_key.name().to_owned(), COUNT);
        loop {
            let page = self.store.scan_records(query.clone()).await?;
            for entry in page.entries.iter().filter(|it| it.key.kind() == Kind::Meta && it.key.period() == PERIOD) {
                found.extend(read(Some(&entry.record))?.map(|stored| (entry.key.name().to_owned(), stored)));
            }
            query.cursor = page.next;
            if query.cursor.is_none() {
                break;
            }
        }
        // In this order, a parent comes before its children.
        let (mut living, mut grants) = (BTreeMap::from([(self.own.hash.clone(), self.own.clone())]), Vec::new());
        for stored in found.into_values() {
            if living.get(&stored.parent).is_some_and(|parent| stored.lives_below(parent, now)) {
                let name = stored.grant.name.strip_prefix(&self.own.grant.name).unwrap_or_default();
                grants.push(Grant { name: name.trim_start_matches(BELOW).into(), ..stored.grant.clone() });
                living.insert(stored.hash.clone(), stored);
            }
        }
        grants.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(grants)
    }

    /// Revokes the token that [`list`](Self::list) calls `name`, with its descendants. Answers its path, or `None` if no
    /// such token works.
    ///
    /// # Errors
    ///
    /// The store's. Make the call again then.
    pub async fn revoke(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let Some(seal) = seal_key(&self.store).await? else { return Ok(None) };
        let steps = name.splitn(DEEPEST_TOKEN + 1, BELOW);
        let path = steps.fold(self.path.clone(), |path, name| path_below(&path, name, &seal));
        let revoked = self.descendant(&path).await?;
        // Even a revoked one is written again, since the last try may have failed before a replica had it.
        while let Some(old) = self.store.get_record(key_of(&path)).await? {
            if self.store.swap_record(key_of(&path), Some(old), record(String::new())).await? {
                break;
            }
        }
        Ok(revoked.inspect(|it| tracing::info!("token {:?} is revoked", it.own.grant.name)).map(|it| it.path))
    }

    async fn descendant(&self, path: &[u8]) -> Result<Option<Self>> {
        let (mut own, now) = (self.own.clone(), self.store.now_millis());
        for end in (self.path.len() + STEP..=path.len()).step_by(STEP) {
            match read(self.store.get_record(key_of(&path[..end])).await?.as_ref())? {
                Some(child) if child.lives_below(&own, now) => own = child,
                _ => return Ok(None),
            }
        }
        Ok(Some(Self { store: self.store.clone(), path: path.to_vec(), own }))
    }

    async fn seal_key_or_new(&self) -> Result<String> {
        loop {
            if let Some(key) = seal_key(&self.store).await? {
                return Ok(key);
            }
            self.store.swap_record(key_of_seal(), None, record(hex(&random::<32>()?))).await?;
        }
    }
}

impl Stored {
    fn lives_below(&self, parent: &Stored, now: i64) -> bool {
        self.parent == parent.hash && now < self.grant.ends()
    }
}

/// `None` in a store that has never had a token.
pub(super) async fn seal_key(store: &Sequence) -> Result<Option<String>> {
    store.get_record(key_of_seal()).await?.map(|record| label(&record).map(str::to_owned)).transpose()
}

const PERIOD: &str = "token";

fn key_of(path: &[u8]) -> Key {
    Key::new(Kind::Meta, &format!("token-{}", hex(path)), PERIOD)
}

fn key_of_seal() -> Key {
    Key::new(Kind::Meta, "tokens", "seal")
}

/// Its `owner` is 1, because an export leaves out each record of kind `meta` that has an owner.
fn record(label: String) -> Record {
    Record::new(1, VERSION, 0, label)
}

fn label(record: &Record) -> Result<&str> {
    if record.base == VERSION { Ok(&record.label) } else { Err(unreadable()) }
}

fn read(record: Option<&Record>) -> Result<Option<Stored>> {
    let label = record.map(label).transpose()?.filter(|label| !label.is_empty());
    label.map(|label| serde_json::from_str(label).map_err(|_| unreadable())).transpose()
}

fn unreadable() -> Error {
    Error::new(ErrorKind::Config, "the record of a token is damaged, or from a later release; upgrade this process")
}
