//! One namespace has one layout, since ids of two layouts can be equal.
//!
//! The record `meta "snowflake"` has the format of the lease records as `high`, and the layout as `label`.

use sequence_core::Result;
use sequence_core::store::{Key, Kind, Record};

use super::timed::TimedStore;
use crate::layout::Layout;

const FORMAT: i64 = 1;

fn key() -> Key {
    Key::new(Kind::Meta, "snowflake", "")
}

/// Records the layout on first use, and refuses another, or a newer format.
pub(super) async fn check_layout(store: &TimedStore, layout: &Layout) -> Result<()> {
    let ours = Record::new(0, 0, FORMAT, layout.to_string());
    loop {
        match store.get(&key()).await? {
            Some(found) if found.high > FORMAT => {
                return Err(error!(
                    Config,
                    "the store holds Snowflake leases of format {}, and this release reads {FORMAT}; upgrade it",
                    found.high
                ));
            }
            Some(found) if found.label != ours.label => {
                return Err(error!(
                    Config,
                    "this namespace makes Snowflake ids with the layout {:?}, and these settings give {:?}, whose ids \
                     could equal them; use the same layout, or another sequence.namespace for ids that never meet",
                    found.label,
                    ours.label
                ));
            }
            found if store.confirm(&key(), found.as_ref(), found.as_ref().unwrap_or(&ours)).await? => return Ok(()),
            _ => tokio::task::yield_now().await,
        }
    }
}
