//! Bounds the connections on which nothing useful happens, so that silent peers cannot use a server up.
//!
//! A connection is idle unless the server [keeps it busy](Handle::keep_busy). What the peer sends does not
//! count, as a ping costs it nothing. A full server makes room rather than refusing, so a real client gets in.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, sleep};
use tokio_util::sync::{CancellationToken, DropGuard, WaitForCancellationFutureOwned};

/// Idle connections to one listener.
pub const MOST_IDLE: usize = 256;
/// Accepting fails when we are out of file descriptors, and would fail again at once.
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(100);

struct Entry {
    peer: IpAddr,
    busy: usize,
    idle_since: Instant,
    /// Removing the entry closes the connection.
    _open: DropGuard,
}

#[derive(Default)]
struct Table {
    entries: HashMap<u64, Entry>,
    last_id: u64,
}

impl Table {
    fn add(&mut self, peer: IpAddr, open: DropGuard) -> u64 {
        while let Some(id) = self.victim() {
            self.entries.remove(&id);
        }
        self.last_id += 1;
        self.entries.insert(self.last_id, Entry { peer, busy: 0, idle_since: Instant::now(), _open: open });
        self.last_id
    }

    /// If there is no room: the longest idle connection of the peer that has the most, so a flood evicts itself.
    fn victim(&self) -> Option<u64> {
        let idle = || self.entries.iter().filter(|(_, entry)| entry.busy == 0);
        if idle().count() < MOST_IDLE {
            return None;
        }
        let mut counts = HashMap::<IpAddr, usize>::new();
        idle().for_each(|(_, entry)| *counts.entry(entry.peer).or_default() += 1);
        let worst =
            idle().max_by_key(|(id, entry)| (counts.get(&entry.peer), Reverse((entry.idle_since, **id))));
        worst.map(|(id, _)| *id)
    }

    fn close_overdue(&mut self, deadline: Duration) {
        self.entries.retain(|_, entry| entry.busy > 0 || entry.idle_since.elapsed() < deadline);
    }
}

fn lock(table: &Mutex<Table>) -> MutexGuard<'_, Table> {
    table.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Listener {
    socket: TcpListener,
    table: Arc<Mutex<Table>>,
}

impl Listener {
    /// A connection is closed when it has been idle for `deadline`, or up to a tenth longer.
    pub fn new(socket: TcpListener, deadline: Duration) -> Self {
        let table = Arc::default();
        tokio::spawn(enforce(Arc::downgrade(&table), deadline));
        Self { socket, table }
    }

    pub async fn next(&mut self) -> (Connection, SocketAddr) {
        let (stream, peer) = loop {
            match self.socket.accept().await {
                Ok(accepted) => break accepted,
                Err(_) => sleep(PAUSE_AFTER_FAILED_ACCEPT).await,
            }
        };
        // A failure costs only latency.
        let _ = stream.set_nodelay(true);
        let closed = CancellationToken::new();
        let id = lock(&self.table).add(peer.ip(), closed.clone().drop_guard());
        let handle = Handle { peer: peer.ip(), table: self.table.clone(), id };
        (Connection { stream, handle, closed: Box::pin(closed.cancelled_owned()) }, peer)
    }
}

async fn enforce(table: Weak<Mutex<Table>>, deadline: Duration) {
    while let Some(table) = table.upgrade() {
        lock(&table).close_overdue(deadline);
        sleep(deadline / 10).await;
    }
}

impl axum::serve::Listener for Listener {
    type Io = Connection;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Connection, SocketAddr) {
        self.next().await
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }
}

/// Names a connection to the handlers of its requests.
#[derive(Clone)]
pub struct Handle {
    pub peer: IpAddr,
    table: Arc<Mutex<Table>>,
    id: u64,
}

/// While it lives, the connection has no deadline and is not evicted.
pub struct Busy(Handle);

impl Handle {
    pub fn keep_busy(&self) -> Busy {
        lock(&self.table).entries.entry(self.id).and_modify(|entry| entry.busy += 1);
        Busy(self.clone())
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        lock(&self.0.table).entries.entry(self.0.id).and_modify(|entry| {
            entry.busy -= 1;
            entry.idle_since = Instant::now();
        });
    }
}

impl axum::extract::connect_info::Connected<axum::serve::IncomingStream<'_, Listener>> for Handle {
    fn connect_info(stream: axum::serve::IncomingStream<'_, Listener>) -> Self {
        stream.io().handle.clone()
    }
}

/// A TCP stream whose reads and writes fail once the listener has given it up.
pub struct Connection {
    stream: TcpStream,
    handle: Handle,
    closed: Pin<Box<WaitForCancellationFutureOwned>>,
}

impl Connection {
    fn poll_open(&mut self, context: &mut Context<'_>) -> io::Result<Pin<&mut TcpStream>> {
        match self.closed.as_mut().poll(context) {
            Poll::Ready(()) => Err(io::Error::new(io::ErrorKind::TimedOut, "the connection was idle")),
            Poll::Pending => Ok(Pin::new(&mut self.stream)),
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        lock(&self.handle.table).entries.remove(&self.handle.id);
    }
}

impl tonic::transport::server::Connected for Connection {
    type ConnectInfo = Handle;

    fn connect_info(&self) -> Handle {
        self.handle.clone()
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.get_mut().poll_open(context)?.poll_read(context, buffer)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.get_mut().poll_open(context)?.poll_write(context, bytes)
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.get_mut().poll_open(context)?.poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.get_mut().stream).poll_flush(context)
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.get_mut().stream).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn open(table: &mut Table, host: u8) -> CancellationToken {
        let closed = CancellationToken::new();
        table.add([127, 0, 0, host].into(), closed.clone().drop_guard());
        closed
    }

    #[test]
    fn a_crowd_from_one_address_evicts_only_its_own_oldest() {
        let mut table = Table::default();
        let other = open(&mut table, 1);
        let crowd: Vec<_> = (0..2 * MOST_IDLE).map(|_| open(&mut table, 2)).collect();
        assert!(!other.is_cancelled());
        assert_eq!(crowd.iter().position(|closed| !closed.is_cancelled()), Some(MOST_IDLE + 1));
        assert_eq!(table.entries.len(), MOST_IDLE);
    }
}
