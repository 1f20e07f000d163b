//! Takes a consumer's selection to each watcher that it connects to.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use tailspan_proto::{Kind, SelectRequest, SubscribeRequest};

use crate::selection::Amendment;
use crate::selector::Selector;

/// At eight bytes each, they stay below the watcher's 4 KiB.
const SELECTORS_PER_REQUEST: usize = 500;

/// Clones share one selection.
#[derive(Clone)]
pub struct Amendments {
    selective: &'static [Kind],
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// What all amendments so far come to.
    selected: HashSet<Selector>,
    number: u64,
    session: Option<UnboundedSender<SelectRequest>>,
}

impl Amendments {
    /// Send the first amendment before subscribing, as the snapshot ends with its acknowledgement.
    pub fn new(selective: &'static [Kind]) -> Self {
        Self { selective, state: Arc::default() }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn send(&self, amendment: &Amendment) {
        let mut state = self.lock();
        state.number = amendment.number;
        state.selected.extend(&amendment.added);
        amendment.removed.iter().for_each(|selector| _ = state.selected.remove(selector));
        state.forward(requests(amendment));
    }

    /// The requests of a new session, and the number of the amendment that has the whole selection.
    pub(super) fn open(&self, subscription: SubscribeRequest) -> (UnboundedReceiver<SelectRequest>, u64) {
        let (mut state, (sender, receiver)) = (self.lock(), unbounded());
        state.session = Some(sender);
        let selective_kinds = self.selective.iter().map(|kind| (*kind).into()).collect();
        let first = SelectRequest { subscription: Some(subscription), selective_kinds, ..Default::default() };
        let added = state.selected.iter().copied().collect();
        let whole = Amendment { number: state.number, added, removed: Vec::new() };
        state.forward([first].into_iter().chain(requests(&whole)));
        (receiver, state.number)
    }

    /// Nothing reads a session's requests once it has ended, or has fallen back to `Subscribe`.
    pub(super) fn close(&self) {
        self.lock().session = None;
    }
}

impl State {
    fn forward(&self, requests: impl IntoIterator<Item = SelectRequest>) {
        let Some(session) = &self.session else { return };
        // If the session has broken, the next one starts with the whole selection.
        requests.into_iter().for_each(|request| _ = session.unbounded_send(request));
    }
}

fn requests(Amendment { number, added, removed }: &Amendment) -> Vec<SelectRequest> {
    let digests = |part: &[Selector]| part.iter().map(|selector| selector.0).collect();
    let additions = (added.chunks(SELECTORS_PER_REQUEST))
        .map(|part| SelectRequest { added: digests(part), ..Default::default() });
    let removals = (removed.chunks(SELECTORS_PER_REQUEST))
        .map(|part| SelectRequest { removed: digests(part), ..Default::default() });
    let mut requests = Vec::from_iter(additions.chain(removals));
    let last = SelectRequest { amendment: *number, ..requests.pop().unwrap_or_default() };
    requests.push(last);
    requests
}

#[cfg(test)]
mod tests {
    use futures::StreamExt;
    use prost::Message;

    use super::*;

    #[tokio::test]
    async fn a_new_session_gets_the_whole_selection_in_small_requests() {
        let amendments = Amendments::new(&[Kind::Backend]);
        amendments.send(&Amendment { number: 1, added: (0..2000).map(Selector).collect(), removed: vec![] });
        amendments.send(&Amendment { number: u64::MAX, added: vec![], removed: vec![Selector(7)] });
        let (requests, number) = amendments.open(SubscribeRequest::default());
        amendments.close();

        let requests: Vec<_> = requests.collect().await;
        assert!(requests.iter().all(|request| request.encoded_len() <= 4096));
        assert_eq!(Vec::from_iter(requests.iter().map(|it| it.amendment)), [0, 0, 0, 0, number]);
        let added: HashSet<u64> = requests.into_iter().flat_map(|request| request.added).collect();
        assert_eq!(added, (0..2000).filter(|digest| *digest != 7).collect());
    }
}
