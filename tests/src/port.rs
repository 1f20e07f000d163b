//! Loopback ports for programs that must be told their port before they start.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::ops::Range;

use anyhow::{Context, Result};

/// Below the ephemeral range, where no outgoing connection can take a port.
const PORTS: Range<u16> = 12_000..22_000;
const CLAIM_OFFSET: u16 = 10_000;

/// A port, free for TCP and UDP, that no other sandbox on this machine takes while this value lives.
///
/// The claim is a listener on a second port, so it holds while the program restarts and ends with us.
pub struct Port {
    number: u16,
    _claim: TcpListener,
}

impl Port {
    pub fn reserve() -> Result<Self> {
        (0..1000).find_map(|_| Self::claim(rand::random_range(PORTS))).context("no free loopback port")
    }

    fn claim(number: u16) -> Option<Self> {
        let claim = TcpListener::bind((Ipv4Addr::LOCALHOST, number + CLAIM_OFFSET)).ok()?;
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, number));
        let free = TcpListener::bind(address).is_ok() && UdpSocket::bind(address).is_ok();
        free.then_some(Self { number, _claim: claim })
    }

    pub fn number(&self) -> u16 {
        self.number
    }

    pub fn address(&self) -> SocketAddr {
        (Ipv4Addr::LOCALHOST, self.number).into()
    }
}

/// Prints as `127.0.0.1:<port>`.
impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address().fmt(f)
    }
}
