//! State and tasks that the sandbox's servers share with a test.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

/// A value behind a lock that outlasts a panic, so that a failed test can still be cleaned up.
#[derive(Default)]
pub(crate) struct Shared<T>(Arc<Mutex<T>>);

impl<T> Shared<T> {
    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// A background task that ends on drop.
pub(crate) struct Task(JoinHandle<()>);

impl Task {
    pub(crate) fn spawn<F: Future + Send + 'static>(work: F) -> Self {
        Self(tokio::spawn(async move {
            work.await;
        }))
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Serves `router` on a free loopback port, and gives its URL.
pub(crate) async fn serve(router: axum::Router) -> Result<(String, Task)> {
    use axum::serve::ListenerExt;
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    Ok((url, Task::spawn(axum::serve(listener, router).into_future())))
}

pub(crate) fn random_hex() -> String {
    hex::encode(rand::random::<[u8; 16]>())
}
