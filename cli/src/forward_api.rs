//! `tailspan forward-api`: joins tailscaled to k8s-proxy, in the Pod that stands in for the Tailscale operator's device.
//!
//! k8s-proxy demands a PROXY header, which tailscaled sends only where it does not set `X-Forwarded-For`. Ours names
//! no peer, so k8s-proxy goes by that other header, which tailscaled has overwritten.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use tailspan_formats::api_server::{FORWARDER_PORT, PRIVATE_LOOPBACK, PROXY_PORT};
use tokio::io::{AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::signal::unix::{SignalKind, signal};

/// With any other source port, k8s-proxy would wait for a connection from there to show up.
const HEADER: &[u8] = b"PROXY TCP4 127.0.0.1 127.0.0.1 0 80\r\n";
/// After a failure to accept, as for want of file descriptors.
const PAUSE: Duration = Duration::from_millis(100);

pub async fn run() -> Result<()> {
    let address = SocketAddr::from((PRIVATE_LOOPBACK, FORWARDER_PORT));
    let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    // The first process of a container ignores any signal that it does not handle.
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        () = serve(listener, (PRIVATE_LOOPBACK, PROXY_PORT).into()) => {}
        _ = terminate.recv() => {}
    }
    Ok(())
}

async fn serve(listener: TcpListener, proxy: SocketAddr) {
    loop {
        match listener.accept().await {
            // A connection that fails is closed, and tailscaled tells its client.
            Ok((client, _)) => drop(tokio::spawn(forward(client, proxy))),
            Err(_) => tokio::time::sleep(PAUSE).await,
        }
    }
}

async fn forward(mut client: TcpStream, proxy: SocketAddr) -> io::Result<()> {
    let mut server = TcpStream::connect(proxy).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    server.write_all(HEADER).await?;
    copy_bidirectional(&mut client, &mut server).await.map(drop)
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt;

    use super::*;

    #[tokio::test]
    async fn our_header_comes_before_one_that_a_client_sends() {
        let bind = async || TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (front, back) = (bind().await, bind().await);
        let mut client = TcpStream::connect(front.local_addr().unwrap()).await.unwrap();
        tokio::spawn(serve(front, back.local_addr().unwrap()));
        let forged = b"PROXY TCP4 100.64.0.1 127.0.0.1 1 80\r\n";
        client.write_all(forged).await.unwrap();
        client.shutdown().await.unwrap();

        let (mut server, mut received) = (back.accept().await.unwrap().0, Vec::new());
        server.read_to_end(&mut received).await.unwrap();
        assert_eq!(received, [HEADER, forged].concat());
        server.write_all(b"answer").await.unwrap();
        drop(server);
        let mut answer = String::new();
        client.read_to_string(&mut answer).await.unwrap();
        assert_eq!(answer, "answer");
    }
}
