//! Listen addresses as operators write them.

use std::io;

use tokio::net::TcpListener;

/// Binds `host:port`, or every address of the host for `:port`, so that one setting serves IPv4 and IPv6
/// clusters alike.
pub async fn listen(address: &str) -> io::Result<TcpListener> {
    let Some(port) = address.strip_prefix(':') else {
        return TcpListener::bind(address).await;
    };
    match TcpListener::bind(format!("[::]:{port}")).await {
        // The host has no IPv6.
        Err(error) if error.kind() != io::ErrorKind::AddrInUse => {
            TcpListener::bind(format!("0.0.0.0:{port}")).await
        }
        bound => bound,
    }
}
