//! Kubernetes Events. One that cannot be recorded is logged, and stops nothing.

use std::time::Duration;

use http::Method;
use jiff::Timestamp;
use opentelemetry::{Context, trace::TraceContextExt};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tailspan_proto::{Kind, ObjectKey};

use crate::{Event, Part, Ref, Writer, writer::request::Reply};

/// The API server allows 1,024 bytes, of which the trace ID takes some.
const MAX_MESSAGE_BYTES: usize = 960;
/// By default the API server drops an Event after this long.
const EVENT_LIFE: Duration = Duration::from_secs(60 * 60);
/// How often a lasting Event is looked for.
pub const NOTICE_CHECK: Duration = Duration::from_secs(15 * 60);

impl Event {
    /// Equal for Events that say the same about the same object.
    pub(crate) fn digest(&self) -> String {
        hex::encode(&Sha256::digest(format!("{}/{}/{}", self.about.uid, self.reason, self.message))[..4])
    }
}

impl Writer {
    /// Records something that has just happened.
    pub async fn record(&self, event: &Event) {
        send(self, event, &location(event, &format!("{}{}", event.digest(), event.about.version))).await;
    }
}

/// Sees to it that the Event is there until the next check, and returns whether it is.
///
/// We may create Events but not renew them. So an ageing one gets a second, which outlasts it.
pub async fn keep_recorded(writer: &Writer, event: &Event) -> bool {
    let first = location(event, &event.digest());
    let Ok(Reply::Object(held)) = writer.request(Method::GET, &first, Part::Main, Value::Null).await else {
        return send(writer, event, &first).await;
    };
    let created = held.metadata.creation_timestamp.map(|time| time.0).unwrap_or_default();
    outlasts_next_check(created, Timestamp::now())
        || send(writer, event, &location(event, &format!("{}-again", event.digest()))).await
}

fn outlasts_next_check(created: Timestamp, now: Timestamp) -> bool {
    // One more interval is the margin for clocks and retries.
    now.duration_since(created).unsigned_abs() + NOTICE_CHECK * 2 < EVENT_LIFE
}

fn location(event: &Event, suffix: &str) -> Ref {
    let about = &event.about.key;
    // Events about cluster-scoped objects go where kubectl looks for them.
    let namespace = if about.namespace.is_empty() { "default" } else { &about.namespace };
    let stem = about.name[..about.name.floor_char_boundary(180)].trim_end_matches(['.', '-']);
    // All Events are one resource, whichever kind of the stream they feed.
    Ref {
        is_child: true,
        ..Ref::unseen(ObjectKey::new(Kind::PodRefusal, namespace, &format!("{stem}.{suffix}")))
    }
}

/// Returns whether the Event is there now.
async fn send(writer: &Writer, event: &Event, target: &Ref) -> bool {
    let Event { about, warning, reason, message, .. } = event;
    let message = &message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)];
    let trace_id = Context::current().span().span_context().trace_id();
    let now = format!("{:.0}", Timestamp::now());
    let body = json!({
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": { "name": target.key.name },
        "involvedObject": {
            "apiVersion": about.resource().api_version(),
            "kind": about.resource().kind(),
            "namespace": about.key.namespace,
            "name": about.key.name,
            "uid": about.uid,
        },
        "type": if *warning { "Warning" } else { "Normal" },
        "reason": reason,
        "message": format!("{message} (trace {trace_id})"),
        "source": { "component": writer.connection.service },
        "reportingComponent": writer.connection.service,
        "reportingInstance": tailspan_telemetry::instance(),
        "count": 1,
        "firstTimestamp": now,
        "lastTimestamp": now,
    });
    let outcome = writer.request(Method::POST, target, Part::Main, body).await;
    match &outcome {
        Ok(Reply::Object(_)) => tracing::info!(%about, reason, note = message, "recorded an Event"),
        // It is there already, or its namespace is gone.
        Ok(Reply::Conflict | Reply::Missing) => {}
        Err(error) => tracing::warn!(%about, reason, note = message, %error, "cannot record an Event"),
    }
    outcome.is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lasting_event_is_never_missing() {
        let minute = |n: u64| Timestamp::UNIX_EPOCH + Duration::from_secs(60 * n);
        for first_check in 0..15 {
            let (mut first, mut second) = (Some(minute(0)), None);
            for n in first_check..600 {
                let now = minute(n);
                for slot in [&mut first, &mut second] {
                    slot.take_if(|created| *created + EVENT_LIFE <= now);
                }
                assert!(first.or(second).is_some(), "at minute {n}");
                match first {
                    _ if (n - first_check) * 60 % NOTICE_CHECK.as_secs() != 0 => {}
                    None => first = Some(now),
                    Some(created) if outlasts_next_check(created, now) => {}
                    Some(_) => second = second.or(Some(now)),
                }
            }
        }
    }
}
