//! Kubernetes Events. One that cannot be recorded is logged, and stops nothing.

use std::time::Duration;

use http::Method;
use jiff::Timestamp;
use opentelemetry::Context;
use opentelemetry::trace::TraceContextExt;
use serde_json::json;
use sha2::{Digest, Sha256};
use tailspan_proto::{Kind, ObjectKey};

use super::api::{Api, Reply};
use crate::plan::step::{Event, Part, Ref, Step};

/// The API server allows 1,024 bytes, of which the trace ID takes some.
const MAX_MESSAGE_BYTES: usize = 960;
/// By default the API server drops an Event after this long.
pub const EVENT_LIFE: Duration = Duration::from_secs(60 * 60);
/// How often an Event that a plan ensures is looked for.
pub const EVENT_CHECK: Duration = Duration::from_secs(15 * 60);

/// Equal for Events that say the same about the same object.
pub fn digest(event: &Event) -> String {
    hex::encode(&Sha256::digest(format!("{}/{}/{}", event.about.uid, event.reason, event.message))[..4])
}

/// Records something that has just happened.
pub async fn record(api: &Api, event: &Event) {
    create(api, event, &location(event, &event.about.version)).await;
}

/// Sees to it that the Event exists until the next check, and returns whether it does.
///
/// We may create Events but not renew them. So an ageing one gets a second, which outlasts it.
pub async fn ensure(api: &Api, event: &Event) -> bool {
    let first = location(event, "");
    let Ok(Some(live)) = api.get(&first).await else { return create(api, event, &first).await };
    let created = live.metadata.creation_timestamp.map(|time| time.0).unwrap_or_default();
    outlasts_next_check(created, api.connection.clock.now())
        || create(api, event, &location(event, "-again")).await
}

fn outlasts_next_check(created: Timestamp, now: Timestamp) -> bool {
    // One more interval is the margin for clocks and retries.
    now.duration_since(created).unsigned_abs() + EVENT_CHECK * 2 < EVENT_LIFE
}

fn location(event: &Event, suffix: &str) -> Ref {
    let about = &event.about.key;
    // Events about cluster-scoped objects go where kubectl looks for them.
    let namespace = if about.namespace.is_empty() { "default" } else { &about.namespace };
    let stem = about.name[..about.name.floor_char_boundary(180)].trim_end_matches(['.', '-']);
    // All Events are one resource, whichever kind of the stream they feed.
    let key = ObjectKey::new(Kind::PodRefusal, namespace, &format!("{stem}.{}{suffix}", digest(event)));
    Ref { is_child: true, ..Ref::unseen(key) }
}

/// Returns whether the Event needs no further attempt.
async fn create(api: &Api, event: &Event, target: &Ref) -> bool {
    let Event { about, warning, reason, message, .. } = event;
    let message = &message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)];
    let trace_id = Context::current().span().span_context().trace_id();
    let now = format!("{:.0}", api.connection.clock.now());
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
        "source": { "component": api.connection.service },
        "reportingComponent": api.connection.service,
        "reportingInstance": tailspan_telemetry::instance(),
        "count": 1,
        "firstTimestamp": now,
        "lastTimestamp": now,
    });
    let outcome = api.request(Method::POST, target, Part::Main, body).await;
    match &outcome {
        Ok(Reply::Object(_)) => {
            tracing::info!(%about, reason, note = message, "recorded an Event");
            api.connection.journal.iter().for_each(|journal| _ = journal.send(Step::Event(event.clone())));
        }
        // The Event exists already, or its namespace is gone.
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
                    _ if (n - first_check) * 60 % EVENT_CHECK.as_secs() != 0 => {}
                    None => first = Some(now),
                    Some(created) if outlasts_next_check(created, now) => {}
                    Some(_) => second = second.or(Some(now)),
                }
            }
        }
    }
}
