//! A TCP relay between one consumer and whichever watcher it is made to follow.

use std::sync::Arc;

use anyhow::Result;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::Replica;
use crate::shared::Task;

#[derive(Clone)]
struct Route {
    watcher: String,
    generation: u64,
    held: bool,
    amendments_held: bool,
}

#[derive(Clone)]
pub struct Relay {
    url: String,
    route: watch::Sender<Route>,
    _server: Arc<Task>,
}

impl Relay {
    pub async fn start(watcher: &Replica) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        let (route, routes) = watch::channel(Route {
            watcher: watcher.grpc_address(),
            generation: 0,
            held: false,
            amendments_held: false,
        });
        let server = Task::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((consumer, _)) = listener.accept().await {
                connections.spawn(connect(consumer, routes.clone()));
                while connections.try_join_next().is_some() {}
            }
        });
        Ok(Self { url, route, _server: Arc::new(server) })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Breaks the stream. The next one comes from `watcher`.
    pub fn switch_to(&self, watcher: &Replica) {
        self.route.send_modify(|route| {
            route.watcher = watcher.grpc_address();
            route.generation += 1;
        });
    }

    /// While held, the connection stays open and the consumer hears nothing.
    pub fn set_held(&self, held: bool) {
        self.route.send_modify(|route| route.held = held);
    }

    /// While held, the consumer hears of changes and the watcher hears nothing, so the selection stays as it is.
    pub fn set_amendments_held(&self, held: bool) {
        self.route.send_modify(|route| route.amendments_held = held);
    }

    pub(super) fn heal(&self) {
        self.set_held(false);
        self.set_amendments_held(false);
    }
}

async fn connect(mut consumer: TcpStream, mut routes: watch::Receiver<Route>) -> Result<()> {
    let route = routes.borrow().clone();
    let mut watcher = TcpStream::connect(&route.watcher).await?;
    consumer.set_nodelay(true)?;
    watcher.set_nodelay(true)?;
    let ((from_consumer, to_consumer), (from_watcher, to_watcher)) = (consumer.split(), watcher.split());
    tokio::select! {
        _ = copy_unless_held(from_consumer, to_watcher, routes.clone(), |route| route.amendments_held) => {}
        _ = copy_unless_held(from_watcher, to_consumer, routes.clone(), |route| route.held) => {}
        _ = routes.wait_for(|now| now.generation != route.generation) => {}
    }
    Ok(())
}

async fn copy_unless_held(
    mut from: ReadHalf<'_>,
    mut to: WriteHalf<'_>,
    mut routes: watch::Receiver<Route>,
    is_held: fn(&Route) -> bool,
) -> Result<()> {
    let mut buffer = Vec::with_capacity(64 * 1024);
    while from.read_buf(&mut buffer).await? > 0 {
        routes.wait_for(|route| !is_held(route)).await?;
        to.write_all(&buffer).await?;
        buffer.clear();
    }
    Ok(())
}
