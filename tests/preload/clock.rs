//! Preloaded into Redis, this stands in for the wall clock, which `TIME` and the expiry of keys follow.
//!
//! While Redis's directory has a symbolic link `clock`, the time stands at the second that the link names. Redis asks
//! several times for each command, and a link is read in one system call.

use std::ffi::{c_int, c_long, c_void};
use std::time::{Duration, UNIX_EPOCH};

// SAFETY: it has the signature of the C function that it replaces. A `timeval` is seconds and microseconds.
#[unsafe(no_mangle)]
extern "C" fn gettimeofday(time: Option<&mut [c_long; 2]>, _zone: *mut c_void) -> c_int {
    let set = std::fs::read_link("clock").ok().and_then(|second| second.to_str()?.parse().ok());
    let now = set.map_or_else(|| UNIX_EPOCH.elapsed().unwrap_or_default(), Duration::from_secs);
    if let Some(time) = time {
        *time = [now.as_secs() as c_long, now.subsec_micros() as c_long];
    }
    0
}
