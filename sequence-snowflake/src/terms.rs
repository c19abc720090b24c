//! The settings once they are checked.

use std::ops::RangeInclusive;
use std::time::Duration;

use sequence_core::{Context, Result};

use crate::step::Shape;
use crate::{Layout, SnowflakeConfig, WorkerId};

#[derive(Clone, Debug)]
pub(crate) struct Terms {
    pub(crate) layout: Layout,
    /// The datacenter and worker, unless the worker is `auto`.
    pub(crate) fixed: Option<u32>,
    datacenters: RangeInclusive<u32>,
    workers: RangeInclusive<u32>,
    /// Whether neither id was set.
    pub(crate) unset: bool,
    /// In milliseconds.
    pub(crate) lease: i64,
    /// In milliseconds.
    pub(crate) max_rollback: i64,
    pub(crate) spread: bool,
    /// How long a call waits: a little less than `sequence.timeout`, so that its own account
    /// of the cause reaches the caller.
    pub(crate) patience: Duration,
}

impl Terms {
    pub(crate) fn check(config: &SnowflakeConfig, context: &Context) -> Result<Terms> {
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
        let (fixed, datacenters, workers) = match config.worker_id.unwrap_or(WorkerId::Fixed(0)) {
            WorkerId::Auto if config.datacenter_id.is_none() => (None, all_datacenters, workers),
            WorkerId::Auto => (None, datacenter..=datacenter, workers),
            WorkerId::Fixed(worker) => {
                let why = if config.worker_range.is_some() { ", as worker_range says, or auto" } else { ", or auto" };
                within("worker_id", worker, &workers, why)?;
                (Some(layout.node(datacenter, worker)), datacenter..=datacenter, worker..=worker)
            }
        };
        let (lease, rollback) = (config.lease, config.max_clock_rollback);
        if !(Duration::from_millis(100)..=Duration::from_secs(3600)).contains(&lease) {
            return Err(error!(Config, "sequence.snowflake.lease is {lease:?}; give 100ms to 1h"));
        }
        if rollback > Duration::from_secs(86_400) {
            return Err(error!(Config, "sequence.snowflake.max_clock_rollback is {rollback:?}; give 0s to 24h"));
        }
        Ok(Terms {
            layout,
            fixed,
            datacenters,
            workers,
            unset: config.worker_id.is_none() && config.datacenter_id.is_none(),
            lease: lease.as_millis() as i64,
            max_rollback: rollback.as_millis() as i64,
            spread: config.spread,
            patience: context.timeout() - context.timeout() / 10,
        })
    }

    /// Every datacenter and worker that may be claimed, lowest first.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = u32> + Send + use<> {
        let (layout, workers) = (self.layout, self.workers.clone());
        self.datacenters.clone().flat_map(move |center| workers.clone().map(move |worker| layout.node(center, worker)))
    }

    pub(crate) fn shape(&self) -> Shape {
        Shape {
            sequence_mask: (1 << self.layout.sequence_bits) - 1,
            tick_shift: self.layout.tick_shift(),
            max_lead: self.max_rollback,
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
