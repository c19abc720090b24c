//! Serial numbers on Redis that survive crashes, failovers and flushes.
