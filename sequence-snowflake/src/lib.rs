//! Snowflake ids that stay unique in a fleet: leased worker ids, bad clocks, any layout.
