//! The caller's end of one test connection.

use std::io::ErrorKind;
use std::net::SocketAddrV4;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UdpSocket};
use tokio::time::timeout;

use crate::answer::{AFTER_THE_END, WHO};
use crate::tunnel::read_line;

const DEADLINE: Duration = Duration::from_secs(10);
/// Long enough for a lost SYN to be sent again.
const KNOCK_DEADLINE: Duration = Duration::from_secs(4);

#[derive(Clone, clap::Args)]
pub struct Target {
    address: String,
    /// An HTTP proxy to go through, as host:port, or a SOCKS5 one, as socks5://host:port
    #[arg(long)]
    via: Option<String>,
}

impl Target {
    pub async fn ask(&self) -> Result<String> {
        Ok(self.request(WHO).await?.0)
    }

    /// The answer, and the connection.
    pub async fn request(&self, request: &str) -> Result<(String, TcpStream)> {
        let exchange = async {
            let mut stream = self.send(request).await?;
            Ok((read_line(&mut stream).await?, stream))
        };
        timeout(DEADLINE, exchange).await.context("no answer")?
    }

    pub async fn ask_by_datagram(&self) -> Result<String> {
        let (socket, mut answer) = (UdpSocket::bind("0.0.0.0:0").await?, Vec::with_capacity(1024));
        socket.send_to(WHO.as_bytes(), &self.address).await?;
        timeout(DEADLINE, socket.recv_buf(&mut answer)).await.context("no answer")??;
        Ok(String::from_utf8(answer)?)
    }

    /// All that arrives after this side has stopped sending.
    pub async fn half_close(&self) -> Result<String> {
        let exchange = async {
            let (mut stream, mut answer) = (self.send(AFTER_THE_END).await?, String::new());
            stream.shutdown().await?;
            stream.read_to_string(&mut answer).await?;
            Ok(answer)
        };
        timeout(DEADLINE, exchange).await.context("no end")?
    }

    /// Whether the port takes a connection, whatever it speaks. Other failures, such as a bad name, are errors.
    pub async fn knock(&self) -> Result<bool> {
        ensure!(self.via.is_none(), "a proxy does not say why it failed");
        let address = tokio::net::lookup_host(&self.address).await?.next().context("no address")?;
        match timeout(KNOCK_DEADLINE, TcpStream::connect(address)).await {
            Ok(Ok(_)) => Ok(true),
            Ok(Err(error)) if error.kind() != ErrorKind::ConnectionRefused => Err(error.into()),
            Ok(Err(_)) | Err(_) => Ok(false),
        }
    }

    async fn send(&self, request: &str) -> Result<TcpStream> {
        let mut stream = match &self.via {
            None => TcpStream::connect(&self.address).await?,
            Some(proxy) => match proxy.strip_prefix("socks5://") {
                Some(proxy) => through_socks(proxy, &self.address).await?,
                None => through_http(proxy, &self.address).await?,
            },
        };
        stream.write_all(format!("{request}\n").as_bytes()).await?;
        Ok(stream)
    }
}

async fn through_http(proxy: &str, address: &str) -> Result<TcpStream> {
    let mut stream = TcpStream::connect(proxy).await?;
    stream.write_all(format!("CONNECT {address} HTTP/1.1\r\nHost: {address}\r\n\r\n").as_bytes()).await?;
    let status = read_line(&mut stream).await?;
    ensure!(status.contains(" 200 "), "the proxy said {status}");
    while !read_line(&mut stream).await?.is_empty() {}
    Ok(stream)
}

/// RFC 1928, without authentication. A name is left for the proxy to resolve.
async fn through_socks(proxy: &str, address: &str) -> Result<TcpStream> {
    let (host, port) = address.rsplit_once(':').context("no port")?;
    let destination = match address.parse::<SocketAddrV4>() {
        Ok(address) => [&[1], &address.ip().octets()[..]].concat(),
        Err(_) => [&[3, host.len().try_into()?], host.as_bytes()].concat(),
    };
    let mut stream = TcpStream::connect(proxy).await?;
    stream.write_all(&[5, 1, 0]).await?;
    ensure!(stream.read_u16().await? == 0x0500, "the proxy wants a login");
    stream.write_all(&[&[5, 1, 0], &destination[..], &port.parse::<u16>()?.to_be_bytes()].concat()).await?;
    let [_, status, _, family] = stream.read_u32().await?.to_be_bytes();
    ensure!(status == 0, "the proxy said {status}");
    let length = match family {
        1 => 4,
        4 => 16,
        _ => stream.read_u8().await?.into(),
    };
    stream.read_exact(&mut vec![0; length + size_of::<u16>()]).await?;
    Ok(stream)
}
