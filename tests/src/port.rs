//! Loopback ports that stay reserved while their server is down.

use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::ops::Range;

/// Below the ports the system gives to outgoing connections, even after adding [`BUS_OFFSET`].
const CANDIDATES: Range<u16> = 12_000..22_000;

/// A Redis Cluster node also listens this far above its port.
const BUS_OFFSET: u16 = 10_000;

/// A free TCP port that no other test, in any process, takes until this is dropped.
///
/// Holding the UDP port of the same number is the lock. So a killed server can restart on its port, and meanwhile its
/// clients never reach another test's server.
#[derive(Debug)]
pub struct Port {
    number: u16,
    _lock: UdpSocket,
}

impl Port {
    /// Reserves a port. Nothing listens on it yet.
    pub fn reserve() -> Self {
        let is_free = |number| TcpListener::bind((Ipv4Addr::LOCALHOST, number)).is_ok();
        std::iter::repeat_with(|| fastrand::u16(CANDIDATES))
            .take(1000)
            .find_map(|number| {
                let lock = UdpSocket::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
                (is_free(number) && is_free(number + BUS_OFFSET)).then_some(Self { number, _lock: lock })
            })
            .expect("no free loopback port")
    }

    /// The port number.
    pub fn number(&self) -> u16 {
        self.number
    }
}
