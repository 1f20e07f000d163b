//! Finds out whether this replica's tailnet credential works, by requests that change nothing.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tailspan_reconcile::{Fitness, doubled};
use tailspan_tailnet::{Error, ErrorKind, Scope, Tailnet};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// A credential that fails sooner after a check has passed goes on with its back-off, so that a fault which only
/// real calls find does not move a canary's share to and fro every second.
const PROVEN: Duration = Duration::from_secs(300);

pub struct Credential {
    tailnet: Tailnet,
    /// Whether it is checked now and then while it works. Stable has the periodic check of the tailnet for that.
    is_rechecked: bool,
    state: Mutex<State>,
    refused: Notify,
}

struct State {
    fitness: Fitness,
    /// Services are among them once a call has needed them, as many clusters do without.
    scopes: BTreeSet<Scope>,
}

impl Credential {
    pub fn new(tailnet: Tailnet, is_rechecked: bool) -> Self {
        let fitness = Fitness::Unknown("the tailnet credentials have not been tried yet".to_owned());
        let state = Mutex::new(State { fitness, scopes: [Scope::AuthKeys, Scope::Devices].into() });
        Self { tailnet, is_rechecked, state, refused: Notify::new() }
    }

    pub fn fitness(&self) -> Fitness {
        self.state().fitness.clone()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes note of a call that failed with this reason.
    pub fn call_failed(&self, reason: &str, message: &str) {
        if ErrorKind::blames_the_credentials(reason) {
            self.state().fitness = Fitness::Unfit(message.to_owned());
            self.refused.notify_waiters();
        }
    }

    pub fn require(&self, scope: Scope) {
        self.state().scopes.insert(scope);
    }

    /// Never ends. It calls `changed` when the credential's files have changed.
    pub async fn watch(&self, changed: impl Fn()) {
        loop {
            tokio::select! {
                biased;
                () = self.tailnet.credentials_changed() => changed(),
                () = self.keep_checking() => {}
            }
        }
    }

    async fn keep_checking(&self) {
        let (mut failures, mut failed_at) = (0, Instant::now());
        loop {
            let scopes = Vec::from_iter(self.state().scopes.iter().copied());
            let outcome = self.tailnet.check_scopes(&scopes).await;
            let refused = self.refused.notified();
            let has_failed = match (self.conclude(outcome), self.is_rechecked) {
                (false, _) => true,
                (true, true) => timeout(LONGEST_PAUSE, refused).await.is_ok(),
                (true, false) => {
                    refused.await;
                    true
                }
            };
            if has_failed {
                failures = if failed_at.elapsed() < PROVEN { failures } else { 0 };
                sleep(doubled(FIRST_PAUSE, LONGEST_PAUSE, failures)).await;
                (failures, failed_at) = (failures.saturating_add(1), Instant::now());
            }
            // A token shows the credential as it was when the token was issued.
            self.tailnet.forget_token().await;
        }
    }

    /// Returns whether the replica is fit. A check that got no answer leaves a verdict as it is.
    fn conclude(&self, outcome: Result<(), Error>) -> bool {
        let mut state = self.state();
        match outcome {
            Ok(()) => state.fitness = Fitness::Fit,
            Err(error) if ErrorKind::blames_the_credentials(error.reason()) => {
                state.fitness = Fitness::Unfit(error.to_string())
            }
            Err(error) if matches!(state.fitness, Fitness::Unknown(_)) => {
                state.fitness = Fitness::Unknown(error.to_string())
            }
            Err(_) => {}
        }
        state.fitness == Fitness::Fit
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_refused_call_makes_it_unfit_for_longer_each_time_and_an_outage_does_not() {
        let tailnet = Tailnet::in_memory(Arc::new(|_, _| (200, serde_json::Value::Null)));
        let credential = Arc::new(Credential::new(tailnet, true));
        let watched = credential.clone();
        tokio::spawn(async move { watched.watch(|| ()).await });
        let moment = Duration::from_millis(10);
        sleep(moment).await;
        credential.call_failed(ErrorKind::Outage.reason(), "down");
        for seconds in [1, 2, 4] {
            assert_eq!(credential.fitness(), Fitness::Fit);
            credential.call_failed(ErrorKind::MissingScope.reason(), "no scope");
            sleep(Duration::from_secs(seconds) - moment).await;
            assert_eq!(credential.fitness(), Fitness::Unfit("no scope".to_owned()));
            sleep(moment * 2).await;
        }
    }
}
