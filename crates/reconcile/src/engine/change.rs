//! One change to a key, from its cause until the key is done. Each moment of it is a run or a wait, and each of
//! those gets a span in the trace of the cause.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use opentelemetry::trace::{Link, Span, SpanBuilder, SpanContext, TraceContextExt};
use opentelemetry::{Context, KeyValue};
use tailspan_proto::ObjectKey;
use tailspan_telemetry::trace::{self, SHORTEST_WAIT, WATCHER, Waits};

use super::cause::{Cause, MAX_LINKS};
use crate::work::{ChangeRecord, Outcome, Wait};

pub const STREAM: &str = "the stream";
pub const QUEUE: &str = "the queue";
const OWNER: &str = "an owner";
const FORMER_OWNER: &str = "the former owner";
const REQUESTS: &str = "requests";

/// What a change is doing.
#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Running,
    /// Waits for something that is this replica's to hasten.
    Delayed(&'static str),
    /// Waits for the watcher or for another replica.
    Unowned(&'static str),
    /// Waits for what its plan has named.
    Waiting(&'static str),
}

impl Phase {
    fn name(self) -> &'static str {
        match self {
            Self::Running => REQUESTS,
            Self::Delayed(what) | Self::Unowned(what) | Self::Waiting(what) => what,
        }
    }
}

/// How a key came to be this replica's.
#[derive(Clone, Copy)]
pub struct TakeOver {
    /// Until when it had another owner, if that is known.
    pub owned_until: Option<Timestamp>,
}

pub struct OpenChange {
    pub origin: Option<Arc<Cause>>,
    parent: Option<SpanContext>,
    pub began: Timestamp,
    phase: Phase,
    since: Timestamp,
    spent: Vec<(Phase, Duration)>,
    /// The changes that have woken the key since its last span.
    links: Vec<SpanContext>,
    pub has_run: bool,
    pub errors: u32,
}

impl OpenChange {
    /// Accounts for the time until the key was `due` on this replica.
    pub fn begin(
        key: &ObjectKey,
        origin: Option<Arc<Cause>>,
        take_over: Option<TakeOver>,
        due: Timestamp,
    ) -> Self {
        let began = origin.as_ref().map_or(due, |cause| cause.made.min(due));
        let parent = origin.as_ref().and_then(|cause| cause.span.clone());
        let (spent, links) = Default::default();
        let phase = Phase::Unowned(WATCHER);
        let mut change =
            Self { origin, parent, began, phase, since: began, spent, links, has_run: false, errors: 0 };
        let (observed, arrived) = change.origin.as_ref().map_or((due, due), |it| (it.observed, it.arrived));
        let steps = match take_over {
            Some(TakeOver { owned_until }) => [
                (Phase::Unowned(FORMER_OWNER), observed),
                (Phase::Unowned(OWNER), owned_until.unwrap_or(observed)),
                (Phase::Delayed(QUEUE), due),
            ],
            None => [
                (Phase::Delayed(STREAM), observed),
                (Phase::Delayed(QUEUE), arrived),
                (Phase::Delayed(QUEUE), due),
            ],
        };
        steps.into_iter().for_each(|(phase, at)| change.enter(key, phase, at.min(due)));
        change
    }

    pub fn parent(&self) -> Option<&SpanContext> {
        self.parent.as_ref()
    }

    /// Accounts for the time from what woke the key until its plan. A short delay stays part of the wait before it.
    pub fn resume(&mut self, key: &ObjectKey, news: &[Arc<Cause>], due: Timestamp, now: Timestamp) {
        let spans = news.iter().filter_map(|cause| cause.span.as_ref());
        let others = spans.filter(|span| Some(*span) != self.parent.as_ref());
        self.links.extend(others.take(MAX_LINKS - self.links.len()).cloned());
        let is_long = |from, to| elapsed(from, to) >= SHORTEST_WAIT * 10;
        if let Some(late) = news.first().filter(|cause| is_long(cause.observed, cause.arrived))
            && self.is_waiting()
        {
            self.enter(key, Phase::Delayed(STREAM), late.observed.min(now));
        }
        if is_long(due, now) {
            self.enter(key, Phase::Delayed(QUEUE), due);
        }
    }

    /// Ends the present phase at `at`, and gives it a span if it was a wait.
    pub fn enter(&mut self, key: &ObjectKey, phase: Phase, at: Timestamp) {
        if phase == self.phase {
            return;
        }
        let (ended, start, end) = (std::mem::replace(&mut self.phase, phase), self.since, at.max(self.since));
        self.since = end;
        self.add(ended, elapsed(start, end));
        match ended {
            // Runs have spans of their own, and so has the watcher's delay.
            _ if self.parent.is_none() => {}
            Phase::Running | Phase::Unowned(WATCHER) => {}
            Phase::Waiting(what) => {
                let builder = self.span(format!("wait for {what}"), key, Vec::new()).with_start_time(start);
                builder
                    .start_with_context(&*trace::tracer(), &under(self.parent.clone()))
                    .end_with_timestamp(end.into());
            }
            Phase::Delayed(_) | Phase::Unowned(_) if elapsed(start, end) < SHORTEST_WAIT => {}
            Phase::Delayed(what) | Phase::Unowned(what) => {
                trace::record_wait(&under(self.parent.clone()), what, start.into(), end.into());
            }
        }
    }

    fn add(&mut self, phase: Phase, length: Duration) {
        match self.spent.iter_mut().find(|(known, _)| *known == phase) {
            Some((_, total)) => *total += length,
            None => self.spent.extend((!length.is_zero()).then_some((phase, length))),
        }
    }

    /// Starts the span of a run. A batch descends from the first trace that it `serves`.
    pub fn start_run(&mut self, key: &ObjectKey, mut serves: Vec<SpanContext>, now: Timestamp) -> Context {
        self.enter(key, Phase::Running, now);
        self.has_run = true;
        let parent = (!serves.is_empty()).then(|| serves.remove(0)).or(self.parent.clone());
        serves.extend(std::mem::take(&mut self.links));
        serves.retain(|span| Some(span) != parent.as_ref());
        let builder = self.span(format!("reconcile {}", key.kind.name()), key, serves);
        let span = builder.start_with_context(&*trace::tracer(), &under(parent));
        // Work that no change caused, as after an upgrade, is the root of a trace of its own.
        if self.parent.is_none() {
            self.parent = Some(span.span_context().clone()).filter(SpanContext::is_valid);
        }
        Context::new().with_value(Waits::default()).with_span(span)
    }

    /// `waits` are those inside the run, such as for the tailnet's rate limit.
    pub fn end_run(
        &mut self,
        key: &ObjectKey,
        waits: &[(&'static str, Duration)],
        next: Phase,
        now: Timestamp,
    ) {
        for (what, length) in waits {
            self.add(Phase::Delayed(what), *length);
            self.since = self.since.checked_add(*length).unwrap_or(now).min(now);
        }
        self.enter(key, next, now);
    }

    /// Gives the last wait its span.
    pub fn end(&mut self, key: &ObjectKey, now: Timestamp) {
        self.enter(key, Phase::Running, now);
    }

    pub fn is_waiting(&self) -> bool {
        matches!(self.phase, Phase::Waiting(_))
    }

    /// Whether the key had anything to do for it, or waited for an edit's result.
    pub fn needed_work(&self) -> bool {
        let mut phases = self.spent.iter().map(|(phase, _)| *phase).chain([self.phase]);
        let has_waited = phases.any(|phase| matches!(phase, Phase::Waiting(_)));
        self.has_run || (has_waited && self.origin.as_ref().is_some_and(|cause| cause.is_edit))
    }

    pub fn record(&self, object: &ObjectKey, outcome: Outcome, now: Timestamp) -> ChangeRecord {
        let spent = || self.spent.iter().copied().chain([(self.phase, elapsed(self.since, now))]);
        let total = |is_wanted: &dyn Fn(Phase) -> bool| -> Duration {
            spent().filter(|(phase, _)| is_wanted(*phase)).map(|(_, length)| length).sum()
        };
        let longest = spent().map(|(phase, _)| (total(&|it| it == phase), phase.name())).max();
        ChangeRecord {
            object: object.to_string(),
            cause: self.origin.as_ref().map(ToString::to_string),
            time: self.began,
            seconds: elapsed(self.began, now).as_secs_f64(),
            work_seconds: total(&|phase| matches!(phase, Phase::Running | Phase::Delayed(_))).as_secs_f64(),
            request_seconds: total(&|phase| phase == Phase::Running).as_secs_f64(),
            longest_wait: longest
                .map(|(length, what)| Wait { what: what.to_owned(), seconds: length.as_secs_f64() }),
            outcome,
            errors: self.errors,
            trace_id: self.parent.as_ref().map(|span| span.trace_id().to_string()),
        }
    }

    fn span(&mut self, name: String, key: &ObjectKey, mut links: Vec<SpanContext>) -> SpanBuilder {
        links.extend(std::mem::take(&mut self.links));
        SpanBuilder::from_name(name)
            .with_attributes([
                KeyValue::new("tailspan.object.kind", key.kind.name()),
                KeyValue::new("k8s.namespace.name", key.namespace.clone()),
                KeyValue::new("tailspan.object.name", key.name.clone()),
            ])
            .with_links(links.into_iter().take(MAX_LINKS).map(Link::with_context).collect())
    }
}

/// Zero if `to` is in fact earlier, as by another host's clock.
pub fn elapsed(from: Timestamp, to: Timestamp) -> Duration {
    to.duration_since(from).try_into().unwrap_or_default()
}

fn under(parent: Option<SpanContext>) -> Context {
    parent.map_or_else(Context::new, |parent| Context::new().with_remote_span_context(parent))
}
