//! The pure step from the last id and the time to the next ids.
//!
//! A tick is a millisecond since the layout's epoch. Every id given is above the last one,
//! has its datacenter and worker, and has a tick of at most `until`.

/// What stays the same from one step to the next.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    /// The sequence bits, which are the lowest.
    pub(crate) sequence_mask: u64,
    /// How many bits lie below the tick.
    pub(crate) tick_shift: u32,
    /// How far the ticks of ids may run ahead of the clock.
    pub(crate) max_lead: i64,
}

/// What a caller wants.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ask {
    /// At most this many ids; at least 1.
    pub(crate) count: u64,
    /// The tick at which the call began. A batch that slept may use the ticks that it missed.
    pub(crate) since: i64,
    /// Whether a new tick starts at a scattered sequence number.
    pub(crate) spread: bool,
    /// Whether to move on from a full tick that the clock has not yet reached.
    pub(crate) borrow: bool,
}

impl Ask {
    /// One id of the present tick.
    pub(crate) const ONE: Ask = Ask { count: 1, since: i64::MAX, spread: false, borrow: false };
}

/// Consecutive ids of one tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Run {
    pub(crate) first: u64,
    pub(crate) last: u64,
    /// How far their tick is ahead of the clock.
    pub(crate) lead: i64,
}

/// Why there is no id now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stall {
    /// The tick is used up, and the clock has to move first.
    Full,
    /// The tick is used up, and is ahead of the clock: [`Ask::borrow`] would go on.
    FullAhead,
    /// The clock is this many milliseconds behind the last id, which is too many.
    Behind(i64),
    /// No tick is granted, or the next id's is past the last that is.
    Ungranted,
}

impl Shape {
    pub(crate) fn tick_of(&self, id: u64) -> i64 {
        (id >> self.tick_shift) as i64
    }

    /// The highest id that `node` can have at `tick`.
    pub(crate) fn end_of(&self, tick: i64, node: u32) -> u64 {
        ((tick as u64) << self.tick_shift) | (u64::from(node) * (self.sequence_mask + 1)) | self.sequence_mask
    }

    /// Where a spread tick starts: anywhere in the lower half, so that half is always left.
    pub(crate) fn scatter(&self, tick: i64) -> u64 {
        let mixed = (tick as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let mixed = (mixed ^ (mixed >> 32)).wrapping_mul(0xD6E8_FEB8_6659_FD93);
        (mixed >> 32) & (self.sequence_mask >> 1)
    }

    #[inline]
    pub(crate) fn step(&self, last: u64, now: i64, until: i64, ask: Ask) -> Result<Run, Stall> {
        let last_tick = self.tick_of(last);
        let lead = last_tick.saturating_sub(now);
        if lead > self.max_lead {
            return Err(Stall::Behind(lead));
        }
        let earliest = ask.since.min(now);
        let tick = if last_tick < earliest {
            earliest
        } else if last & self.sequence_mask != self.sequence_mask {
            last_tick
        } else if lead < 0 {
            last_tick + 1
        } else if lead == 0 || lead == self.max_lead {
            return Err(Stall::Full);
        } else if ask.borrow {
            last_tick + 1
        } else {
            return Err(Stall::FullAhead);
        };
        if tick > until {
            return Err(Stall::Ungranted);
        }
        let first = if tick == last_tick {
            last + 1
        } else {
            let node = last & ((1 << self.tick_shift) - 1) & !self.sequence_mask;
            ((tick as u64) << self.tick_shift) | node | if ask.spread { self.scatter(tick) } else { 0 }
        };
        Ok(Run { first, last: (first + (ask.count - 1)).min(first | self.sequence_mask), lead: tick - now })
    }
}
