//! The UDP and TCP sockets.
//!
//! hickory's own server starts a task for every packet and connection, without limit. Here a flood waits in
//! the kernel's socket buffer, and connections are capped.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UdpSocket};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::answer::Transport;

/// Far more than a query needs: a name has at most 255 bytes.
const MAX_QUERY: usize = 4096;
const MAX_CONNECTIONS: usize = 256;
/// For one whole exchange, so a client that trickles bytes or never reads gains nothing.
const IDLE: Duration = Duration::from_secs(10);
const MAX_UDP_WORKERS: usize = 4;

/// Turns a query into its reply, if it deserves one.
pub trait Respond: Send + Sync + 'static {
    fn respond(&self, packet: &[u8], transport: Transport) -> Option<Response>;
}

pub enum Response {
    Now(Vec<u8>),
    /// The responder limits how many of these there are.
    Later(Pin<Box<dyn Future<Output = Option<Vec<u8>>> + Send>>),
}

pub struct Sockets {
    udp: Arc<UdpSocket>,
    tcp: TcpListener,
}

impl Sockets {
    pub async fn bind(address: &str) -> io::Result<Self> {
        let tcp = tailspan_telemetry::listen(address).await?;
        let udp = Arc::new(UdpSocket::bind(tcp.local_addr()?).await?);
        Ok(Self { udp, tcp })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.tcp.local_addr()
    }

    /// Answers until the returned tasks are dropped.
    pub fn serve(self, responder: Arc<impl Respond>) -> JoinSet<()> {
        let mut tasks = JoinSet::new();
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        for _ in 0..cores.min(MAX_UDP_WORKERS) {
            tasks.spawn(serve_udp(self.udp.clone(), responder.clone()));
        }
        tasks.spawn(serve_tcp(self.tcp, responder));
        tasks
    }
}

async fn serve_udp(socket: Arc<UdpSocket>, responder: Arc<impl Respond>) {
    let mut buffer = vec![0; MAX_QUERY];
    loop {
        let Ok((length, client)) = socket.recv_from(&mut buffer).await else { continue };
        match responder.respond(&buffer[..length], Transport::Udp) {
            Some(Response::Now(reply)) => send(&socket, &reply, client).await,
            Some(Response::Later(reply)) => {
                let socket = socket.clone();
                tokio::spawn(async move {
                    if let Some(reply) = reply.await {
                        send(&socket, &reply, client).await;
                    }
                });
            }
            None => {}
        }
    }
}

async fn send(socket: &UdpSocket, reply: &[u8], client: SocketAddr) {
    if let Err(error) = socket.send_to(reply, client).await {
        tracing::debug!(%client, %error, "could not reply");
    }
}

/// At the cap the oldest connection makes room, so idle clients cannot lock others out.
async fn serve_tcp(listener: TcpListener, responder: Arc<impl Respond>) {
    let mut connections: VecDeque<AbortOnDropHandle<()>> = VecDeque::new();
    loop {
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            Err(error) => {
                tracing::warn!(%error, "could not accept a connection");
                connections.pop_front();
                sleep(Duration::from_millis(50)).await;
                continue;
            }
        };
        connections.retain(|connection| !connection.is_finished());
        if connections.len() >= MAX_CONNECTIONS {
            connections.pop_front();
        }
        connections.push_back(AbortOnDropHandle::new(tokio::spawn(converse(stream, responder.clone()))));
    }
}

async fn converse(mut stream: TcpStream, responder: Arc<impl Respond>) {
    if stream.set_nodelay(true).is_ok() {
        while let Ok(Ok(())) = timeout(IDLE, exchange(&mut stream, &*responder)).await {}
    }
}

async fn exchange(stream: &mut TcpStream, responder: &impl Respond) -> io::Result<()> {
    let length = usize::from(stream.read_u16().await?);
    if length > MAX_QUERY {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut packet = vec![0; length];
    stream.read_exact(&mut packet).await?;
    let reply = match responder.respond(&packet, Transport::Tcp).ok_or(io::ErrorKind::InvalidData)? {
        Response::Now(reply) => reply,
        Response::Later(reply) => reply.await.ok_or(io::ErrorKind::InvalidData)?,
    };
    let length = u16::try_from(reply.len()).map_err(io::Error::other)?;
    stream.write_all(&[&length.to_be_bytes(), reply.as_slice()].concat()).await
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Echo;

    impl Respond for Echo {
        fn respond(&self, packet: &[u8], _: Transport) -> Option<Response> {
            Some(Response::Now(packet.to_vec()))
        }
    }

    async fn start() -> (SocketAddr, JoinSet<()>) {
        let sockets = Sockets::bind("127.0.0.1:0").await.unwrap();
        (sockets.address().unwrap(), sockets.serve(Arc::new(Echo)))
    }

    async fn echo(stream: &mut TcpStream) -> io::Result<()> {
        stream.write_all(&[0, 1, 7]).await?;
        stream.read_exact(&mut [0; 3]).await.map(drop)
    }

    #[tokio::test]
    async fn the_oldest_connection_makes_room_for_a_new_one() {
        let (address, _tasks) = start().await;
        let mut clients = Vec::new();
        for _ in 0..=MAX_CONNECTIONS {
            let mut client = TcpStream::connect(address).await.unwrap();
            echo(&mut client).await.unwrap();
            clients.push(client);
        }
        assert!(echo(&mut clients[0]).await.is_err());
        echo(&mut clients[MAX_CONNECTIONS]).await.unwrap();
    }

    #[tokio::test(start_paused = true)]
    async fn a_client_that_stalls_or_announces_too_much_is_dropped() {
        let (address, _tasks) = start().await;
        for opening in [&[][..], &[0, 9, 1], &[255, 255]] {
            let mut client = TcpStream::connect(address).await.unwrap();
            client.write_all(opening).await.unwrap();
            assert_eq!(client.read(&mut [0]).await.unwrap(), 0);
        }
    }
}
