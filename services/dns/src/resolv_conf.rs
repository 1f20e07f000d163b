//! A Pod's `resolv.conf`.

use std::io;
use std::net::SocketAddr;
use std::path::Path;

pub const PATH: &str = "/etc/resolv.conf";
const DNS_PORT: u16 = 53;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ResolvConf {
    pub servers: Vec<SocketAddr>,
    pub search: Vec<String>,
}

impl ResolvConf {
    pub fn read(path: impl AsRef<Path>) -> io::Result<Self> {
        Ok(Self::parse(&std::fs::read(path)?))
    }

    /// Skips the lines that it does not understand, as the C library does.
    fn parse(text: &[u8]) -> Self {
        let (config, _errors) = resolv_conf::Config::parse_with_errors(text);
        Self {
            servers: config.nameservers.iter().map(|ip| SocketAddr::new(ip.into(), DNS_PORT)).collect(),
            search: config.get_search().cloned().unwrap_or_default(),
        }
    }

    /// Reads `ADDRESS` or `ADDRESS:PORT`.
    pub fn server(text: &str) -> Option<SocketAddr> {
        text.parse().or_else(|_| text.parse().map(|ip| SocketAddr::new(ip, DNS_PORT))).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn servers_get_the_usual_port() {
        let read = ResolvConf::parse(b"search a.svc b\nnameserver 127.0.0.2\nnonsense\nnameserver ::1\n");
        let servers = ["127.0.0.2", "[::1]:53"].map(|text| ResolvConf::server(text).unwrap());
        assert_eq!(read, ResolvConf { servers: servers.into(), search: vec!["a.svc".into(), "b".into()] });
    }
}
