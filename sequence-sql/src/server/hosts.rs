//! Finds the host that takes writes, among several of which some may hang.

use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Duration;

use deadpool::managed::{Manager, Metrics, RecycleError, RecycleResult};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::driver::{Connection, Driver};
use crate::common::error;
use crate::failure::{Attempt, Failure};
use crate::tuning;

pub(super) struct Hosts {
    driver: Box<dyn Driver>,
    count: usize,
    /// The host that last took a connection. It is asked first.
    current: AtomicUsize,
    /// How long a host has to itself, before the next is asked as well.
    head_start: Duration,
    /// How many connections it has made.
    pub(super) made: AtomicU64,
}

impl Hosts {
    pub(super) fn new(driver: Box<dyn Driver>, timeout: Duration) -> Self {
        let count = driver.hosts().len();
        Self {
            driver,
            count,
            current: AtomicUsize::new(0),
            head_start: tuning::head_start(timeout, count),
            made: AtomicU64::new(0),
        }
    }
}

impl Manager for Hosts {
    type Type = Box<dyn Connection>;
    type Error = Failure;

    async fn recycle(&self, connection: &mut Self::Type, _: &Metrics) -> RecycleResult<Failure> {
        if connection.is_closed() { Err(RecycleError::message("closed")) } else { Ok(()) }
    }

    async fn create(&self) -> Attempt<Box<dyn Connection>> {
        let first = self.current.load(Relaxed);
        let mut unasked = (0..self.count).map(|offset| (first + offset) % self.count);
        let mut asked = FuturesUnordered::new();
        let mut reported: Option<Failure> = None;
        loop {
            asked.extend(unasked.next().map(|host| async move { (host, self.driver.connect(host).await) }));
            match tokio::time::timeout(self.head_start, asked.next()).await {
                Ok(Some((host, Ok(connection)))) => {
                    self.current.store(host, Relaxed);
                    self.made.fetch_add(1, Release);
                    return Ok(connection);
                }
                // A wrong password on one host says more than another host that is down.
                Ok(Some((_, Err(failure)))) => {
                    reported = reported.filter(|earlier| !earlier.error.is_temporary()).or(Some(failure));
                }
                Ok(None) => return Err(reported.unwrap_or_else(|| error!(Config, "the URL names no host").into())),
                Err(_) => {}
            }
        }
    }
}
