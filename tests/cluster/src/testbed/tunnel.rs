//! Carries TCP between stand-in devices.

use std::net::{IpAddr, SocketAddr};

use anyhow::{Context, Result, ensure};
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream, ToSocketAddrs};

use crate::control::{Device, Login};

const TUNNEL_PORT: u16 = 41641;

/// The way to the control server, and through it to other devices.
#[derive(Clone)]
pub struct Tailnet {
    url: String,
    http: reqwest::Client,
}

impl Tailnet {
    pub fn new(url: &str) -> Self {
        Self { url: url.to_owned(), http: reqwest::Client::new() }
    }

    pub async fn log_in(&self, login: &Login) -> Result<Device> {
        Ok(self
            .http
            .post(format!("{}/login", self.url))
            .json(login)
            .send()
            .await?
            .error_for_status()?
            .json()
            .await?)
    }

    /// Keeps the device connected, and returns only if the control server goes.
    pub async fn stay(self, id: String) -> Result<()> {
        Ok(self.http.get(format!("{}/stay/{id}", self.url)).send().await.map(drop)?)
    }

    /// The device with this name or address, or with a route to it.
    pub async fn find(&self, host: &str) -> Result<Device> {
        Ok(self
            .http
            .get(format!("{}/find/{host}", self.url))
            .send()
            .await?
            .error_for_status()?
            .json()
            .await?)
    }

    pub async fn forward(self, mut client: TcpStream, host: String, port: u16) -> Result<()> {
        let device = self.find(&host).await?;
        let destination = SocketAddr::new(host.parse().unwrap_or(device.address), port);
        let mut tunnel = TcpStream::connect((device.endpoint, TUNNEL_PORT)).await?;
        tunnel.write_all(format!("{destination}\n").as_bytes()).await?;
        Ok(copy_bidirectional(&mut client, &mut tunnel).await.map(drop)?)
    }

    /// Serves one `CONNECT` request.
    pub async fn proxy(self, mut client: TcpStream) -> Result<()> {
        let request = read_line(&mut client).await?;
        let (host, port) =
            request.split(' ').nth(1).and_then(|to| to.rsplit_once(':')).context("no target")?;
        while !read_line(&mut client).await?.is_empty() {}
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        self.forward(client, host.to_owned(), port.parse()?).await
    }
}

/// Delivers what other devices send: to `backend` if it is for this device's own address, else by a route.
pub async fn receive(own_address: IpAddr, backend: IpAddr) -> Result<()> {
    accept_each(("0.0.0.0", TUNNEL_PORT), move |mut tunnel| async move {
        let mut destination: SocketAddr = read_line(&mut tunnel).await?.parse()?;
        if destination.ip() == own_address {
            destination.set_ip(backend);
        }
        Ok(copy_bidirectional(&mut tunnel, &mut TcpStream::connect(destination).await?).await.map(drop)?)
    })
    .await
}

pub async fn accept_each<F>(address: impl ToSocketAddrs, serve: impl Fn(TcpStream) -> F) -> Result<()>
where
    F: Future<Output = Result<()>> + Send + 'static,
{
    let listener = TcpListener::bind(address).await?;
    loop {
        let serving = serve(listener.accept().await?.0);
        tokio::spawn(async { serving.await.inspect_err(|error| eprintln!("{error:#}")) });
    }
}

/// Unbuffered, so that what follows the line stays in the stream.
pub async fn read_line(stream: &mut TcpStream) -> Result<String> {
    let mut line = Vec::new();
    while line.last() != Some(&b'\n') {
        ensure!(line.len() < 1024, "the line is too long");
        line.push(stream.read_u8().await?);
    }
    Ok(String::from_utf8(line)?.trim_end().to_owned())
}
