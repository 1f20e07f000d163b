//! Asks other DNS servers.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hickory_server::proto::op::{Edns, Message, MessageType, Query, ResponseCode};
use hickory_server::proto::rr::rdata::opt::{EdnsCode, EdnsOption};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UdpSocket};
use tokio::time::timeout;

use crate::resolv_conf::ResolvConf;

/// The largest UDP reply. It fits any IPv6 path without fragments.
pub const MAX_UDP_REPLY: u16 = 1232;
/// Less than the 2 s for which CoreDNS waits for us.
const DEADLINE: Duration = Duration::from_millis(1500);
/// An EDNS option from the range for local use. It is on every query of ours, so that we know one that comes back.
const MARK: u16 = 65_353;

#[derive(Debug, Default)]
pub struct Upstreams {
    servers: Vec<SocketAddr>,
    /// The one that answered last.
    preferred: AtomicUsize,
}

impl Upstreams {
    /// Each item is a server's address, or the path of a `resolv.conf`.
    pub fn parse(items: &[String]) -> Result<Self> {
        let mut servers = Vec::new();
        for item in items.iter().map(|item| item.trim()).filter(|item| !item.is_empty()) {
            if item.starts_with('/') {
                servers
                    .extend(ResolvConf::read(item).with_context(|| format!("cannot read {item}"))?.servers);
            } else {
                let server = ResolvConf::server(item);
                servers.push(server.with_context(|| format!("{item:?} is no address or absolute path"))?);
            }
        }
        Ok(Self { servers, ..Self::default() })
    }

    pub fn servers(&self) -> &[SocketAddr] {
        &self.servers
    }

    /// The first reply that says what the name has, or that it does not exist. A lone server is asked twice.
    pub async fn ask(&self, query: &Query) -> Option<Message> {
        let servers = self.servers.iter().enumerate().cycle().skip(self.preferred.load(Relaxed));
        let attempts: Vec<_> = servers.take(self.servers.len().max(2)).collect();
        for (index, server) in attempts {
            match timeout(DEADLINE, exchange(*server, query))
                .await
                .context("no reply")
                .and_then(|reply| reply)
            {
                Ok(reply) => {
                    self.preferred.store(index, Relaxed);
                    return Some(reply);
                }
                Err(error) => tracing::debug!(%server, %query, %error, "an upstream server failed"),
            }
        }
        None
    }
}

pub fn has_looped(request: &Message) -> bool {
    request.edns.as_ref().is_some_and(|edns| edns.option(EdnsCode::Unknown(MARK)).is_some())
}

async fn exchange(server: SocketAddr, query: &Query) -> Result<Message> {
    let mut edns = Edns::new();
    edns.set_max_payload(MAX_UDP_REPLY).options_mut().insert(EdnsOption::Unknown(MARK, vec![1]));
    let mut request = Message::query();
    request.metadata.recursion_desired = true;
    request.add_query(query.clone()).set_edns(edns);
    let packet = request.to_vec()?;

    let mut reply = over_udp(server, &packet, &request).await?;
    if reply.metadata.truncation {
        reply = reply_to(&request, &over_tcp(server, &packet).await?).context("a reply to another query")?;
    }
    let code = reply.metadata.response_code;
    ensure!(matches!(code, ResponseCode::NoError | ResponseCode::NXDomain), "{code}");
    Ok(reply)
}

/// A new socket has a random port, which a forged reply must guess along with the ID.
async fn over_udp(server: SocketAddr, packet: &[u8], request: &Message) -> io::Result<Message> {
    let any = if server.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind(SocketAddr::new(any, 0)).await?;
    socket.connect(server).await?;
    socket.send(packet).await?;
    let mut buffer = vec![0; 4096];
    loop {
        let length = socket.recv(&mut buffer).await?;
        if let Some(reply) = reply_to(request, &buffer[..length]) {
            return Ok(reply);
        }
    }
}

async fn over_tcp(server: SocketAddr, packet: &[u8]) -> Result<Vec<u8>> {
    let mut stream = TcpStream::connect(server).await?;
    stream.write_all(&[&u16::try_from(packet.len())?.to_be_bytes(), packet].concat()).await?;
    let mut reply = vec![0; stream.read_u16().await?.into()];
    stream.read_exact(&mut reply).await?;
    Ok(reply)
}

fn reply_to(request: &Message, packet: &[u8]) -> Option<Message> {
    // The ID is checked first because the decoder reserves memory for as many records as a packet states.
    packet.starts_with(&request.metadata.id.to_be_bytes()).then_some(())?;
    let reply = Message::from_vec(packet).ok()?;
    (reply.metadata.message_type == MessageType::Response && reply.queries == request.queries)
        .then_some(reply)
}
