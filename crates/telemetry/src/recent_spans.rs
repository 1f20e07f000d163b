//! The latest spans of this process, kept in a fixed amount of memory so that `tailspan trace` needs no backend.

use std::collections::{HashSet, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use opentelemetry::trace::Status;
use opentelemetry::{Context, SpanId, TraceId};
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{Span, SpanData, SpanProcessor};

use crate::span_queue::Queue;
use crate::tree;

/// With 80 bytes each, they take 640 KiB.
const MOST_SPANS: usize = 8192;
/// Names come from fixed phrases and routes, so there are far fewer.
const MOST_NAMES: usize = 1024;
const FLUSH_DEADLINE: Duration = Duration::from_secs(5);

/// Attributes and links are left to a backend.
#[derive(Debug)]
struct Kept {
    trace: [u8; 16],
    id: SpanId,
    parent: SpanId,
    name: Arc<str>,
    start: u64,
    end: u64,
    has_failed: bool,
}

#[derive(Debug, Default)]
struct Ring {
    spans: VecDeque<Kept>,
    names: HashSet<Arc<str>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct RecentSpans(Arc<Mutex<Ring>>);

impl RecentSpans {
    fn lock(&self) -> MutexGuard<'_, Ring> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn keep(&self, span: &SpanData) {
        let Ring { spans, names } = &mut *self.lock();
        let name = names.get(&*span.name).cloned().unwrap_or_else(|| {
            let name = Arc::<str>::from(&*span.name);
            names.extend((names.len() < MOST_NAMES).then(|| name.clone()));
            name
        });
        if spans.len() == MOST_SPANS {
            spans.pop_front();
        }
        spans.push_back(Kept {
            trace: span.span_context.trace_id().to_bytes(),
            id: span.span_context.span_id(),
            parent: span.parent_span_id,
            name,
            start: nanoseconds(span.start_time),
            end: nanoseconds(span.end_time),
            has_failed: matches!(span.status, Status::Error { .. }),
        });
    }

    pub(crate) fn of_trace(&self, trace: TraceId, service: &str) -> Vec<tree::Span> {
        let shown = |span: &Kept| tree::Span {
            id: span.id.to_string(),
            parent_id: if span.parent == SpanId::INVALID { String::new() } else { span.parent.to_string() },
            service: service.to_owned(),
            name: span.name.to_string(),
            start: span.start,
            end: span.end,
            failed: span.has_failed,
        };
        self.lock().spans.iter().filter(|span| span.trace == trace.to_bytes()).map(shown).collect()
    }
}

fn nanoseconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |it| it.as_nanos().try_into().unwrap_or(u64::MAX))
}

/// Keeps each span and passes it on. With two processors, the SDK would copy every span.
#[derive(Debug)]
pub(crate) struct Keeping {
    pub(crate) recent: RecentSpans,
    pub(crate) export: Option<Arc<Queue>>,
}

impl SpanProcessor for Keeping {
    fn on_start(&self, _: &mut Span, _: &Context) {}

    fn on_end(&self, span: SpanData) {
        self.recent.keep(&span);
        if let Some(export) = &self.export {
            export.push(span);
        }
    }

    fn force_flush(&self) -> OTelSdkResult {
        self.export.as_ref().map_or(Ok(()), |export| export.flush(FLUSH_DEADLINE))
    }

    fn shutdown_with_timeout(&self, timeout: Duration) -> OTelSdkResult {
        self.export.as_ref().map_or(Ok(()), |export| export.flush(timeout))
    }
}

#[cfg(test)]
mod tests {
    use opentelemetry::trace::{Span as _, Tracer, TracerProvider};
    use opentelemetry_sdk::trace::SdkTracerProvider;

    use super::*;

    #[test]
    fn the_oldest_spans_make_room_and_memory_stays_bounded() {
        let recent = RecentSpans::default();
        let keeping = Keeping { recent: recent.clone(), export: None };
        let provider = SdkTracerProvider::builder().with_span_processor(keeping).build();
        let tracer = provider.tracer("test");
        let trace = |number| tracer.start(format!("span {number}")).span_context().trace_id();
        let traces: Vec<_> = (0..=MOST_SPANS).map(trace).collect();

        assert!(recent.of_trace(traces[0], "egress").is_empty());
        assert_eq!(recent.of_trace(traces[MOST_SPANS], "egress")[0].name, format!("span {MOST_SPANS}"));
        let ring = recent.lock();
        assert_eq!((ring.spans.capacity(), ring.names.len()), (MOST_SPANS, MOST_NAMES));
        assert!(size_of::<Kept>() <= 80);
    }
}
