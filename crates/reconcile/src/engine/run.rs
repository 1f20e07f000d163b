//! Starts a plan's task, and decides from its outcome when the key runs next.

use std::time::Duration;

use opentelemetry::context::FutureExt;
use opentelemetry::trace::SpanContext;
use tailspan_ownership::Shard;
use tailspan_proto::ObjectKey;
use tailspan_telemetry::trace::{BACK_OFF, RATE_LIMIT};
use tokio::time::Instant;
use tracing::Instrument;

use super::cause::Cause;
use super::change::{OpenChange, Phase, QUEUE};
use super::state::Engine;
use super::task::{Finished, Purpose, Task};
use crate::work::UNCAUSED;
use crate::writer::api::Api;
use crate::writer::execute::Learned;
use crate::{Controller, Failure, Fault, Plan, Step, Writer, doubled};

const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
const EVENT_RETRY: Duration = Duration::from_secs(5);
const PARENTS_LOGGED: usize = 5;

impl<C: Controller> Engine<C> {
    pub(super) fn spawn(
        &mut self,
        key: &ObjectKey,
        shard: Shard,
        plan: Plan<C::Effect>,
        purpose: Purpose,
        started: Instant,
    ) {
        let trace_of = |key| {
            let state = self.keys.get(key)?;
            let open = state.change.as_ref().and_then(|change| change.parent());
            state.causes.edit().map_or(open, |edit| edit.span.as_ref()).cloned()
        };
        let served = plan.serves.iter().filter_map(trace_of).collect();
        let (parent, now) = (parents(&plan.serves, self.subject(key)), self.connection.clock.now());
        let state = self.state(key);
        state.running = true;
        let change = state.change.get_or_insert_with(|| Box::new(OpenChange::begin(key, None, None, now)));
        let why = change.origin.as_ref().map_or_else(|| UNCAUSED.to_owned(), ToString::to_string);
        let context = change.start_run(key, served, now);
        let only_writes = plan.writes().next().is_some() && !has_effect(&plan);
        state.uncaused_runs += usize::from(only_writes && state.retries == 0);
        // An effect may wait long for the tailnet, which must not keep other keys from Kubernetes.
        let took_slot = self.free_slots > 0 && !has_effect(&plan);
        self.free_slots -= usize::from(took_slot);

        let task = Task { key: key.clone(), purpose, started, had_steps: !plan.is_quiet(), took_slot };
        let writer = Writer::new(Api { connection: self.connection.clone(), owns: self.owns.clone(), shard });
        let run = task.run(self.planner.controller.clone(), writer, plan);
        self.running
            .spawn(run.instrument(tracing::info_span!("reconcile", %key, parent, why)).with_context(context));
    }

    pub fn finish(&mut self, Finished { task, result, learned, span, waits, unrecorded }: Finished) {
        let key = &task.key;
        let is_blameless =
            matches!(&result, Err(Failure::Fault(it)) if self.planner.controller.is_blameless(it));
        self.connection.metrics.count_reconcile(key.kind, &result, is_blameless, task.started.elapsed());
        self.free_slots += usize::from(task.took_slot);
        let read: Vec<ObjectKey> = learned.read.iter().map(|observation| observation.key.clone()).collect();
        let found_news = learned.found_news;
        let progressed = self.learn(key, learned, span);

        let (now, wall_clock) = (Instant::now(), self.connection.clock.now());
        let is_batch = self.planner.controller.is_batch(key);
        let state = self.state(key);
        (state.running, state.last_run) = (false, Some(now));
        state.event_checks.extend(unrecorded.into_iter().map(|digest| (digest, now + EVENT_RETRY)));
        if is_batch {
            state.pace.rest_after_steps(task.started, now);
        }
        let woken = std::mem::take(&mut state.woken_while_running);
        let delay = match (task.purpose, &result) {
            (Purpose::Report { delay, .. }, _) => delay,
            (_, Err(Failure::Fault(fault))) => delay_after(fault),
            (_, Err(Failure::Stale)) => BACK_OFF,
            (_, Ok(()) | Err(Failure::Disowned)) => {
                if progressed || woken || !task.had_steps {
                    QUEUE
                } else {
                    BACK_OFF
                }
            }
        };
        if let Some(change) = &mut state.change {
            let has_failed = matches!(result, Err(Failure::Fault(_))) && !is_blameless;
            change.errors += u32::from(task.purpose == Purpose::Plan && has_failed);
            change.end_run(key, &waits, Phase::Delayed(delay), wall_clock);
        }
        let retry_at = now + doubled(FIRST_RETRY, LONGEST_RETRY, state.retries);
        let next_run = match (task.purpose, result) {
            (Purpose::Report { retry_at, .. }, _) => retry_at,
            (_, Err(Failure::Disowned)) => now,
            (_, Ok(())) if progressed || woken || !task.had_steps => {
                (state.retries, state.fault) = (0, None);
                now
            }
            (_, Err(Failure::Fault(fault))) => {
                state.retries += 1;
                state.fault = (!is_blameless).then(|| fault.message.clone());
                let retry_at = retry_at.max(now + fault.retry_after.unwrap_or_default());
                if self.start_report(key, &fault, retry_at, woken) {
                    return;
                }
                retry_at
            }
            (_, result) => {
                state.catching_up = result.is_err().then_some((read, now));
                // Steps that change nothing, as when a webhook undoes them, must not spin.
                state.retries += 1;
                if found_news && result.is_err() && state.retries < 4 { now } else { retry_at }
            }
        };
        if woken || next_run <= now {
            self.wake(key);
        } else {
            self.queue.set_alarm(key, next_run);
        }
    }

    /// Puts a run's replies into the view. Returns whether that changed the view's meaning.
    fn learn(&mut self, key: &ObjectKey, learned: Learned, span: SpanContext) -> bool {
        let (mut progressed, now) = (false, self.connection.clock.now());
        learned.written.iter().for_each(|written| self.state(key).causes.forget_echo(written));
        let reads = learned.read.into_iter().map(|observation| (observation, None));
        for (observation, span) in reads.chain(learned.written.into_iter().map(|o| (o, Some(span.clone())))) {
            if let Some(delta) = self.mirror.observe(observation) {
                progressed = true;
                let written = |span: SpanContext| {
                    let span = Some(span).filter(SpanContext::is_valid);
                    Cause { is_edit: false, ..Cause::of(&delta, span, now) }
                };
                self.spread(&delta, || span.map(written), Some(key));
            }
        }
        progressed
    }

    /// Returns whether the controller had anything to tell the user.
    fn start_report(&mut self, key: &ObjectKey, fault: &Fault, retry_at: Instant, woken: bool) -> bool {
        let mut plan = self.planner.report(key, self.mirror.view(), fault);
        self.select_needs(key);
        if !plan.readiness.is_empty() {
            self.set_readiness(key, &mut plan);
        }
        if plan.is_quiet() && plan.ensured_events.is_empty() {
            return false;
        }
        let shard = self.planner.shard(key, self.mirror.view());
        self.spawn(key, shard, plan, Purpose::Report { retry_at, delay: delay_after(fault) }, Instant::now());
        self.state(key).woken_while_running = woken;
        true
    }
}

fn has_effect<E>(plan: &Plan<E>) -> bool {
    plan.steps.iter().any(|step| matches!(step, Step::Effect(_)))
}

fn delay_after(fault: &Fault) -> &'static str {
    let is_throttled = ["Throttled", "RateLimited"].iter().any(|reason| fault.reason.ends_with(reason));
    if is_throttled { RATE_LIMIT } else { BACK_OFF }
}

/// For the log: the objects that a batch writes for, or else the key's own.
fn parents(served: &[ObjectKey], subject: ObjectKey) -> String {
    let named = served.iter().take(PARENTS_LOGGED).map(ToString::to_string);
    let rest = (served.len() > PARENTS_LOGGED).then(|| format!("and {} more", served.len() - PARENTS_LOGGED));
    if served.is_empty() { subject.to_string() } else { Vec::from_iter(named.chain(rest)).join(", ") }
}
