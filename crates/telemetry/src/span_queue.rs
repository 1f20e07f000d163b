//! Spans that wait for export, and the thread that sends them in batches.
//!
//! The SDK's batch processor takes the memory for a full queue when it starts, which for ours is 11 MiB.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, Once, PoisonError, mpsc};
use std::time::Duration;
use std::{io, thread};

use opentelemetry::Context;
use opentelemetry_sdk::error::{OTelSdkError, OTelSdkResult};
use opentelemetry_sdk::trace::{SpanData, SpanExporter};
use prometheus_client::metrics::counter::Counter;

use crate::environment::variable;

/// Holds the spans of a few thousand objects applied at once; the standard's default would drop most of them.
const QUEUE_SIZE: usize = 32_768;
const BATCH_SIZE: usize = 512;
const DELAY_MILLISECONDS: usize = 1000;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    queue: usize,
    batch: usize,
    /// How long a batch that is not full may wait.
    delay: Duration,
}

impl Limits {
    pub(crate) fn from_environment() -> Self {
        let number = |value: Option<String>, default: usize| {
            value.and_then(|it| it.parse().ok()).unwrap_or(default).max(1)
        };
        let queue = number(variable("OTEL_BSP_MAX_QUEUE_SIZE"), QUEUE_SIZE);
        let batch = number(variable("OTEL_BSP_MAX_EXPORT_BATCH_SIZE"), BATCH_SIZE).min(queue);
        let delay =
            Duration::from_millis(number(variable("OTEL_BSP_SCHEDULE_DELAY"), DELAY_MILLISECONDS) as u64);
        Self { queue, batch, delay }
    }
}

#[derive(Debug, Default)]
struct Waiting {
    /// All but the last are full.
    batches: VecDeque<Vec<SpanData>>,
    spans: usize,
    /// Each is told when nothing is left to send.
    flushes: Vec<mpsc::Sender<()>>,
}

#[derive(Debug)]
pub(crate) struct Queue {
    limits: Limits,
    waiting: Mutex<Waiting>,
    wake: Condvar,
    lost: Counter,
    warning: Once,
}

impl Queue {
    /// The thread runs for the rest of the process's life.
    pub(crate) fn start(
        exporter: impl SpanExporter + 'static,
        limits: Limits,
        lost: Counter,
    ) -> io::Result<Arc<Self>> {
        let (waiting, wake, warning) = (Mutex::default(), Condvar::new(), Once::new());
        let queue = Arc::new(Self { limits, waiting, wake, lost, warning });
        let shared = queue.clone();
        thread::Builder::new().name("trace-export".to_owned()).spawn(move || {
            let _no_spans_about_spans = Context::enter_telemetry_suppressed_scope();
            loop {
                // The exporter reports its own failures.
                let _ = futures::executor::block_on(exporter.export(shared.next_batch()));
            }
        })?;
        Ok(queue)
    }

    fn lock(&self) -> MutexGuard<'_, Waiting> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Never waits for the collector.
    pub(crate) fn push(&self, span: SpanData) {
        let mut waiting = self.lock();
        if waiting.spans >= self.limits.queue {
            drop(waiting);
            self.lost.inc();
            return self.warning.call_once(|| {
                tracing::warn!("spans are dropped, as the collector is slow; see OTEL_BSP_MAX_QUEUE_SIZE");
            });
        }
        match waiting.batches.back_mut().filter(|last| last.len() < self.limits.batch) {
            Some(last) => last.push(span),
            None => waiting.batches.push_back(vec![span]),
        }
        waiting.spans += 1;
        if waiting.spans == self.limits.batch {
            self.wake.notify_one();
        }
    }

    pub(crate) fn flush(&self, timeout: Duration) -> OTelSdkResult {
        let (sender, flushed) = mpsc::channel();
        self.lock().flushes.push(sender);
        self.wake.notify_one();
        flushed.recv_timeout(timeout).map_err(|_| OTelSdkError::Timeout(timeout))
    }

    fn next_batch(&self) -> Vec<SpanData> {
        loop {
            let can_wait = |it: &mut Waiting| it.spans < self.limits.batch && it.flushes.is_empty();
            let woken = self.wake.wait_timeout_while(self.lock(), self.limits.delay, can_wait);
            let (mut waiting, _) = woken.unwrap_or_else(PoisonError::into_inner);
            if let Some(batch) = waiting.batches.pop_front() {
                waiting.spans -= batch.len();
                return batch;
            }
            for flush in waiting.flushes.drain(..) {
                // It may have stopped waiting.
                let _ = flush.send(());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use opentelemetry::trace::{Span as _, Tracer, TracerProvider};
    use opentelemetry_sdk::trace::SdkTracerProvider;

    use super::*;
    use crate::recent_spans::{Keeping, RecentSpans};

    const NEVER: Duration = Duration::from_secs(3600);
    const PATIENCE: Duration = Duration::from_secs(60);

    /// Shows the names in each batch, and answers once `stall` is free.
    #[derive(Debug)]
    struct Collector {
        batches: mpsc::Sender<String>,
        stall: Arc<Mutex<()>>,
    }

    impl SpanExporter for Collector {
        async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
            self.batches.send(batch.iter().map(|span| &*span.name).collect()).unwrap();
            drop(self.stall.lock());
            Ok(())
        }
    }

    /// The function ends a span for each letter.
    fn start(delay: Duration, stall: Arc<Mutex<()>>) -> (Arc<Queue>, impl Fn(&str), mpsc::Receiver<String>) {
        let (batches, received) = mpsc::channel();
        let limits = Limits { queue: 5, batch: 2, delay };
        let queue = Queue::start(Collector { batches, stall }, limits, Counter::default()).unwrap();
        let keeping = Keeping { recent: RecentSpans::default(), export: Some(queue.clone()) };
        let tracer = SdkTracerProvider::builder().with_span_processor(keeping).build().tracer("test");
        let end = move |names: &str| names.chars().for_each(|name| tracer.start(name.to_string()).end());
        (queue, end, received)
    }

    #[test]
    fn a_stalled_collector_loses_only_what_overflows_and_a_flush_sends_the_rest() {
        let stall = Arc::new(Mutex::new(()));
        let (queue, end, received) = start(NEVER, stall.clone());
        let stalled = stall.lock().unwrap();
        end("ab");
        assert_eq!(received.recv_timeout(PATIENCE).unwrap(), "ab");

        end("cdefghi");
        assert_eq!(queue.lost.get(), 2);
        assert!(queue.flush(Duration::ZERO).is_err());
        drop(stalled);
        queue.flush(PATIENCE).unwrap();
        assert_eq!(Vec::from_iter(received.try_iter()), ["cd", "ef", "g"]);
    }

    #[test]
    fn a_batch_that_is_not_full_leaves_after_the_delay() {
        let (_, end, received) = start(Duration::from_millis(1), Arc::default());
        end("a");
        assert_eq!(received.recv_timeout(PATIENCE).unwrap(), "a");
    }
}
