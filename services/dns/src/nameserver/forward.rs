//! Resolves the names that no object asks for, as cluster DNS did before it sent their zone here.
//!
//! An upstream server may send the zone back to us. Our mark on the query ends that at once. Where a server drops
//! the mark, the query that comes back joins the one that is under way, and their failure is remembered for
//! longer than that server keeps trying.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use hickory_server::proto::op::{Message, Query};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use super::upstream::Upstreams;

/// Each question that is under way has a socket.
const MAX_QUESTIONS: usize = 256;
const MAX_WAITING: usize = 2048;
const FAILURE_MEMORY: Duration = Duration::from_secs(5);

/// `None` while the question is under way, and then the reply if there was one.
type Outcome = Option<Option<Arc<Message>>>;

pub struct Forwarder {
    upstreams: Upstreams,
    questions: Mutex<HashMap<Query, watch::Receiver<Outcome>>>,
    waiting: Arc<Semaphore>,
}

pub struct Pending {
    outcome: watch::Receiver<Outcome>,
    _place: OwnedSemaphorePermit,
}

impl Forwarder {
    /// `None` without a server to ask.
    pub fn new(upstreams: Upstreams) -> Option<Arc<Self>> {
        let waiting = Arc::new(Semaphore::new(MAX_WAITING));
        (!upstreams.servers().is_empty())
            .then(|| Arc::new(Self { upstreams, questions: Mutex::default(), waiting }))
    }

    /// `None` if too many are under way.
    pub fn ask(self: &Arc<Self>, query: &Query) -> Option<Pending> {
        let _place = self.waiting.clone().try_acquire_owned().ok()?;
        let mut questions = self.questions();
        if let Some(outcome) = questions.get(query) {
            return Some(Pending { outcome: outcome.clone(), _place });
        }
        if questions.len() >= MAX_QUESTIONS {
            return None;
        }
        let (sender, outcome) = watch::channel(None);
        questions.insert(query.clone(), outcome.clone());
        tokio::spawn(self.clone().resolve(query.clone(), sender));
        Some(Pending { outcome, _place })
    }

    async fn resolve(self: Arc<Self>, query: Query, outcome: watch::Sender<Outcome>) {
        let reply = self.upstreams.ask(&query).await.map(Arc::new);
        if reply.is_none() {
            outcome.send_replace(Some(None));
            tokio::time::sleep(FAILURE_MEMORY).await;
        }
        self.questions().remove(&query);
        outcome.send_replace(Some(reply));
    }

    fn questions(&self) -> MutexGuard<'_, HashMap<Query, watch::Receiver<Outcome>>> {
        self.questions.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Pending {
    pub async fn reply(mut self) -> Option<Arc<Message>> {
        self.outcome.wait_for(Option::is_some).await.ok()?.clone()?
    }
}

#[cfg(test)]
mod tests;
