//! Carries a plan out in a task of its own, and decides when its key runs next.

use std::time::{Duration, Instant};

use opentelemetry::{
    context::FutureExt,
    trace::{SpanContext, TraceContextExt},
};
use tailspan_proto::ObjectKey;
use tracing::Instrument;

use super::Engine;
use crate::{
    Controller, Failure, Fault, Plan, Shard, Step, Writer, engine::shadow, plan::backoff::doubled,
    writer::Learned, writer::events, writer::request::end_span,
};

const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
const NOTICE_RETRY: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Plan,
    Report { retry_at: Instant },
    Shadow,
}

pub struct Finished {
    key: ObjectKey,
    purpose: Purpose,
    result: Result<(), Failure>,
    learned: Learned,
    span: SpanContext,
    started: Instant,
    had_steps: bool,
    took_slot: bool,
    /// The digests of notices that could not be recorded.
    unrecorded: Vec<String>,
}

impl<C: Controller> Engine<C> {
    pub(super) fn spawn(
        &mut self,
        key: &ObjectKey,
        shard: Shard,
        plan: Plan<C::Effect>,
        purpose: Purpose,
        started: Instant,
    ) {
        let served =
            plan.serves.iter().filter_map(|key| self.keys.get(key)?.chain.parent().cloned()).collect();
        let state = self.state(key);
        state.running = true;
        let context = state.chain.start_run(key, plan.waiting.as_deref(), served);
        // An effect may wait long for the tailnet, which must not keep other keys from Kubernetes.
        let took_slot = self.free_slots > 0 && !plan.steps.iter().any(|step| matches!(step, Step::Effect(_)));
        self.free_slots -= usize::from(took_slot);

        let (key, controller) = (key.clone(), self.planner.controller.clone());
        let writer = Writer::new(self.connection.clone(), self.ownership.clone(), shard);
        let (log_span, run_context) = (tracing::info_span!("reconcile", %key), context.clone());
        let run = async move {
            let had_steps = !plan.is_quiet();
            let mut unrecorded = Vec::new();
            for notice in &plan.ensured_events {
                if !events::keep_recorded(&writer, notice).await {
                    unrecorded.push(notice.digest());
                }
            }
            let result = match purpose {
                Purpose::Shadow => shadow::report(&writer, plan.steps).await,
                Purpose::Plan | Purpose::Report { .. } => writer.execute(&*controller, plan.steps).await,
            };
            match &result {
                Err(Failure::Fault(fault)) => tracing::warn!(reason = fault.reason, "{}", fault.message),
                Err(failure) => tracing::debug!("{failure}"),
                Ok(()) => {}
            }
            end_span(&context, &result);
            let (learned, span) =
                (std::mem::take(&mut *writer.learned()), context.span().span_context().clone());
            Finished { key, purpose, result, learned, span, started, had_steps, took_slot, unrecorded }
        };
        self.running.spawn(run.instrument(log_span).with_context(run_context));
    }

    pub fn finish(&mut self, finished: Finished) {
        let Finished { key, purpose, result, learned, span, started, had_steps, took_slot, unrecorded } =
            finished;
        let metrics = &self.connection.metrics;
        metrics.count_reconcile(key.kind, &result);
        metrics
            .reconcile_seconds
            .get_or_create(&[("kind", key.kind.name())])
            .observe(started.elapsed().as_secs_f64());
        self.free_slots += usize::from(took_slot);
        let read: Vec<ObjectKey> = learned.read.iter().map(|observation| observation.key.clone()).collect();
        let found_news = learned.found_news;
        let progressed = self.learn(&key, learned, span);

        let now = Instant::now();
        let is_batch = self.planner.controller.is_batch(&key);
        let state = self.state(&key);
        state.running = false;
        state.notices.extend(unrecorded.into_iter().map(|digest| (digest, now + NOTICE_RETRY)));
        if is_batch {
            state.pace.rest_after_steps(started, now);
        }
        let woken = std::mem::take(&mut state.woken_while_running);
        let retry_at = now + doubled(FIRST_RETRY, LONGEST_RETRY, state.retries);
        let next_run = match (purpose, result) {
            (Purpose::Report { retry_at }, _) => retry_at,
            (Purpose::Shadow, _) | (_, Err(Failure::Disowned)) => now,
            (_, Ok(())) if progressed || woken || !had_steps => {
                state.retries = 0;
                now
            }
            (_, Err(Failure::Fault(fault))) => {
                state.retries += 1;
                let retry_at = retry_at.max(now + fault.retry_after.unwrap_or_default());
                if self.start_report(&key, &fault, retry_at, woken) {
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
            self.wake(&key);
        } else {
            self.queue.set_alarm(&key, next_run);
        }
    }

    /// Puts replies into the view. Returns whether that changed its meaning.
    fn learn(&mut self, key: &ObjectKey, learned: Learned, span: SpanContext) -> bool {
        let now = Instant::now();
        let mut progressed = false;
        learned.written.iter().for_each(|written| self.state(key).chain.forget_echo(written));
        let reads = learned.read.into_iter().map(|observation| (observation, None));
        for (observation, span) in reads.chain(learned.written.into_iter().map(|o| (o, Some(span.clone())))) {
            if let Some(delta) = self.mirror.observe(observation, now) {
                progressed = true;
                self.spread(&delta, span, Some(key));
            }
        }
        progressed
    }

    fn start_report(&mut self, key: &ObjectKey, fault: &Fault, retry_at: Instant, woken: bool) -> bool {
        let mut plan = self.planner.report(key, self.mirror.view(), fault);
        if !plan.readiness.is_empty() {
            self.set_standing(key, std::mem::take(&mut plan.readiness));
        }
        if plan.is_quiet() && plan.ensured_events.is_empty() {
            return false;
        }
        let shard = self.planner.shard(key, self.mirror.view());
        self.spawn(key, shard, plan, Purpose::Report { retry_at }, Instant::now());
        self.state(key).woken_while_running = woken;
        true
    }
}
