//! The settings once they are checked.

use std::ops::RangeInclusive;
use std::time::Duration;

use sequence_core::{Context, Result};

use crate::config::{SnowflakeConfig, WorkerId};
use crate::layout::Layout;
use crate::step::Stepper;
use crate::tuning;

/// Which datacenter and worker a process uses.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum NodeChoice {
    Fixed(u32),
    /// The lowest that is free in the store.
    Lowest,
    /// The highest that is free in the store.
    Highest,
}

#[derive(Clone, Debug)]
pub(crate) struct CheckedConfig {
    pub(crate) layout: Layout,
    pub(crate) choice: NodeChoice,
    datacenters: RangeInclusive<u32>,
    workers: RangeInclusive<u32>,
    /// Whether neither id was set.
    pub(crate) ids_are_default: bool,
    pub(crate) lease_millis: i64,
    pub(crate) max_rollback_millis: i64,
    pub(crate) spread: bool,
    /// How long a call waits: a little less than `sequence.timeout`, so that its own account
    /// of the cause reaches the caller.
    pub(crate) timeout: Duration,
}

impl CheckedConfig {
    pub(crate) fn new(config: &SnowflakeConfig, context: &Context) -> Result<CheckedConfig> {
        let layout = layout(config, context)?;
        let all_datacenters = 0..=(1 << layout.datacenter_bits) - 1;
        let all_workers = 0..=(1 << layout.worker_bits) - 1;
        let workers = config.worker_range.clone().unwrap_or(all_workers.clone());
        if workers.is_empty() || workers.end() > all_workers.end() {
            return Err(error!(
                Config,
                "sequence.snowflake.worker_range is {}-{}; give the first and the last worker id, within 0-{}",
                workers.start(),
                workers.end(),
                all_workers.end()
            ));
        }
        let datacenter = within("datacenter_id", config.datacenter_id.unwrap_or(0), &all_datacenters, "")?;
        let datacenters = if config.datacenter_id.is_some() { datacenter..=datacenter } else { all_datacenters };
        let choice = match config.worker_id.unwrap_or(WorkerId::Fixed(0)) {
            WorkerId::Auto => NodeChoice::Lowest,
            WorkerId::Highest => NodeChoice::Highest,
            WorkerId::Fixed(worker) => {
                let why = if config.worker_range.is_some() { ", as worker_range says, or auto" } else { ", or auto" };
                NodeChoice::Fixed(layout.node(datacenter, within("worker_id", worker, &workers, why)?))
            }
        };
        let (lease, rollback) = (config.lease, config.max_clock_rollback);
        if !(Duration::from_millis(100)..=Duration::from_secs(3600)).contains(&lease) {
            return Err(error!(Config, "sequence.snowflake.lease is {lease:?}; give 100ms to 1h"));
        }
        if rollback > Duration::from_secs(86_400) {
            return Err(error!(Config, "sequence.snowflake.max_clock_rollback is {rollback:?}; give 0s to 24h"));
        }
        Ok(CheckedConfig {
            layout,
            choice,
            datacenters,
            workers,
            ids_are_default: config.worker_id.is_none() && config.datacenter_id.is_none(),
            lease_millis: lease.as_millis() as i64,
            max_rollback_millis: rollback.as_millis() as i64,
            spread: config.spread,
            timeout: tuning::own_timeout(context.timeout()),
        })
    }

    /// Every datacenter and worker that may be claimed when the id is not fixed, in the order to try them.
    pub(crate) fn nodes(&self) -> Box<dyn Iterator<Item = u32> + Send> {
        let (layout, workers) = (self.layout, self.workers.clone());
        let nodes_of = move |datacenter| workers.clone().map(move |worker| layout.node(datacenter, worker));
        let nodes = self.datacenters.clone().flat_map(nodes_of);
        if self.choice == NodeChoice::Highest { Box::new(nodes.rev()) } else { Box::new(nodes) }
    }

    pub(crate) fn lease_length(&self) -> Duration {
        Duration::from_millis(self.lease_millis as u64)
    }

    /// How far ahead of the store's clock a holder's may be, in milliseconds. On a store that
    /// forgets, leases end by the store's clock alone, so a fast holder must still fit in one.
    pub(crate) fn max_ahead_of_store(&self, durable: bool) -> i64 {
        if durable {
            self.lease_millis.max(self.max_rollback_millis)
        } else {
            tuning::max_ahead_of_forgetful_store(self.lease_millis)
        }
    }

    pub(crate) fn stepper(&self) -> Stepper {
        Stepper {
            sequence_mask: (1 << self.layout.sequence_bits) - 1,
            tick_shift: self.layout.tick_shift(),
            max_lead: self.max_rollback_millis,
        }
    }
}

fn layout(config: &SnowflakeConfig, context: &Context) -> Result<Layout> {
    let preset = config.layout;
    let layout = Layout::new(
        config.epoch.unwrap_or(preset.time_of(0)),
        config.timestamp_bits.unwrap_or(preset.timestamp_bits),
        config.datacenter_bits.unwrap_or(preset.datacenter_bits),
        config.worker_bits.unwrap_or(preset.worker_bits),
        config.sequence_bits.unwrap_or(preset.sequence_bits),
    )?;
    let now = context.clock().now_millis().saturating_sub(layout.epoch);
    if now < 0 {
        return Err(error!(
            Config,
            "sequence.snowflake.epoch is {}, which is in the future; give an earlier one, or check the clock",
            layout.time_of(0)
        ));
    }
    if now > layout.last_tick() {
        return Err(layout.run_out());
    }
    Ok(layout)
}

fn within(setting: &str, id: u32, allowed: &RangeInclusive<u32>, more: &str) -> Result<u32> {
    if !allowed.contains(&id) {
        let (first, last) = (allowed.start(), allowed.end());
        return Err(error!(Config, "sequence.snowflake.{setting} is {id}; give {first} to {last}{more}"));
    }
    Ok(id)
}
