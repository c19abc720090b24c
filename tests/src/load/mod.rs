//! Clients that draw serials while faults happen, and the record of what they got.

mod client;
mod incr;
mod running;
mod tally;
mod tenants;

pub use client::{Client, Fleet, MODULE, PREFIX, number_of, zone_at_noon};
pub use incr::Incr;
pub use running::{Load, Pace};
pub use tally::Tally;
pub use tenants::{Tenants, TenantsOn};
