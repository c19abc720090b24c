//! Finds a wrapper that hides the optional methods of a store which is unsafe without them.
//!
//! Redis serves from blocks, and may forget. Behind a wrapper that forwards only the two required
//! methods, the defaults would count past its blocks and call it durable. Only `get` is sure to
//! reach it, so that is how it makes itself known.

use super::contract::Store;
use super::draw::Draw;
use super::key::{Key, Kind, Record};
use super::reply::Reply;
use crate::error::error;
use crate::{ErrorKind, Result};

const NAME: &str = "own methods";

/// For a store that is unsafe behind a wrapper which forwards only the two required methods, such as one that caches
/// blocks. Such a wrapper is then refused when it is opened.
///
/// Where this gives a record, `get(key)` must answer with it. The store's own `reserve` and `raise` must refuse any
/// key of kind [`Meta`](Kind::Meta) with [`InvalidInput`](ErrorKind::InvalidInput). `durable` is its
/// [`is_durable`](Store::is_durable).
pub fn needs_own_methods(key: &Key, durable: bool) -> Option<Record> {
    // At the largest number, the default methods write nothing, and don't answer `InvalidInput`.
    (key.kind() == Kind::Meta && (key.name(), key.period()) == (NAME, ""))
        .then(|| Record::new(0, durable.into(), i64::MAX, ""))
}

pub(crate) async fn check_forwarding(store: &(impl Store + ?Sized)) -> Result<()> {
    let key = Key::new(Kind::Meta, NAME, "");
    let Some(marker) = store.get(&key).await? else { return Ok(()) };
    let (reply, drawn) = Reply::channel();
    store.reserve(vec![(Draw::new(key.clone(), 1), reply)]).await;
    let is_own = |answer: Result<i64>| answer.is_err_and(|error| error.kind() == ErrorKind::InvalidInput);
    let hidden = match (is_own(drawn.await), is_own(store.raise(&key, 0).await)) {
        (false, _) => "reserve",
        (_, false) => "raise",
        _ if store.is_durable() && marker.base == 0 => "is_durable",
        _ => return Ok(()),
    };
    Err(error!(
        Config,
        "this store wraps one that needs its own `{hidden}`, and would repeat numbers without; forward every method of `Store`"
    ))
}
