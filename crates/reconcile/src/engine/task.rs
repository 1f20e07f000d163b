//! One run of a plan's steps, which has a task of its own.

use std::sync::Arc;
use std::time::Duration;

use opentelemetry::Context;
use opentelemetry::trace::{SpanContext, TraceContextExt};
use tailspan_proto::ObjectKey;
use tailspan_telemetry::trace::Waits;
use tokio::time::Instant;

use crate::writer::api::end_span;
use crate::writer::events;
use crate::writer::execute::Learned;
use crate::{Controller, Failure, Plan, Writer};

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Plan,
    /// Tells the user of a fault. The plan that had it is repeated at `retry_at`.
    Report {
        retry_at: Instant,
        /// What that wait is for.
        delay: &'static str,
    },
}

pub struct Task {
    pub key: ObjectKey,
    pub purpose: Purpose,
    pub started: Instant,
    pub had_steps: bool,
    pub took_slot: bool,
}

pub struct Finished {
    pub task: Task,
    pub result: Result<(), Failure>,
    pub learned: Learned,
    pub span: SpanContext,
    pub waits: Vec<(&'static str, Duration)>,
    /// The digests of ensured Events that could not be recorded.
    pub unrecorded: Vec<String>,
}

impl Task {
    /// Ends the span of the current context, which must be the run's own.
    pub async fn run<C: Controller>(
        self,
        controller: Arc<C>,
        writer: Writer,
        plan: Plan<C::Effect>,
    ) -> Finished {
        let mut unrecorded = Vec::new();
        for event in &plan.ensured_events {
            if !events::ensure(&writer.api, event).await {
                unrecorded.push(events::digest(event));
            }
        }
        let result = writer.execute(plan.steps, |effect| controller.perform(effect, &writer)).await;
        match &result {
            Err(Failure::Fault(fault)) => tracing::warn!(reason = fault.reason, "{}", fault.message),
            Err(failure) => tracing::debug!("{failure}"),
            Ok(()) => {}
        }
        let (context, learned) = (Context::current(), std::mem::take(&mut *writer.learned()));
        end_span(&context, &result);
        let (span, waits) = (context.span().span_context().clone(), context.get().map(Waits::take));
        Finished { task: self, result, learned, span, waits: waits.unwrap_or_default(), unrecorded }
    }
}
