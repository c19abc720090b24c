//! On a store that forgets, tells a worker id that was never used from one whose record is lost.
//!
//! The record `meta "snowflake-roster"` has the time it was begun as `base`, and one bit for each
//! worker id as the hex digits of `label`. A holder reads the store's clock, then has its bit
//! confirmed, then leases up to that reading plus one lease. So a worker id without its bit has no
//! lease past the roster's beginning plus one lease.

use sequence_core::Result;
use sequence_core::store::{Key, Kind, Record};

use super::table::{PENDING, Table, new_owner};

/// Wider layouts share bits, which costs a needless wait at worst.
const BITS: u32 = 1024;

/// Sets the bit of `node`. If this call is the first to, it answers when the roster was begun.
pub(super) async fn register(table: &Table, node: u32) -> Result<Option<i64>> {
    let (store, key) = (&table.store, Key::new(Kind::Meta, "snowflake-roster", ""));
    loop {
        let Some(old) = store.get(&key).await? else {
            store.compare_and_swap(&key, None, &Record::new(new_owner()?, PENDING, 0, "")).await?;
            continue;
        };
        let label = with_bit(&old.label, node % BITS);
        let begun = match old.base {
            PENDING => table.now().await?.store,
            begun => begun,
        };
        let new = Record::new(old.owner, begun, 0, label.as_ref().unwrap_or(&old.label));
        if store.confirm(&key, Some(&old), &new).await? {
            return Ok(label.map(|_| begun));
        }
        tokio::task::yield_now().await;
    }
}

/// `None` if the bit is set already. What is no hex digit counts as set.
fn with_bit(digits: &str, bit: u32) -> Option<String> {
    let (at, mask) = (bit as usize / 4, 1 << (bit % 4));
    let mut digits: Vec<char> = digits.chars().collect();
    digits.resize(digits.len().max(at + 1), '0');
    let digit = digits[at].to_digit(16).filter(|digit| digit & mask == 0)?;
    digits[at] = char::from_digit(digit | mask, 16)?;
    Some(digits.into_iter().collect())
}
