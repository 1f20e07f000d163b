//! Kubernetes Events. One that cannot be recorded is logged, and stops nothing.

use http::Method;
use jiff::Timestamp;
use opentelemetry::{Context, trace::TraceContextExt};
use serde_json::{Value, json};
use tailspan_proto::{Kind, ObjectKey};

use crate::{Event, Part, Ref, Writer, naming::short_hash, request::Reply};

/// The API server allows 1,024 bytes, of which the trace ID takes some.
const MAX_MESSAGE_BYTES: usize = 960;

impl Event {
    /// Equal for Events that say the same about the same object.
    pub(crate) fn digest(&self) -> String {
        short_hash(&format!("{}/{}/{}", self.about.uid, self.reason, self.message))
    }
}

pub async fn record(writer: &Writer, event: &Event) {
    send(writer, event, &location(event, &format!("{}{}", event.digest(), event.about.version))).await;
}

/// Records the Event unless it is there already, from before a restart or from another replica.
pub async fn record_once(writer: &Writer, event: &Event) {
    let target = location(event, &event.digest());
    if !matches!(writer.request(Method::GET, &target, Part::Main, Value::Null).await, Ok(Reply::Object(_))) {
        send(writer, event, &target).await;
    }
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

async fn send(writer: &Writer, event: &Event, target: &Ref) {
    let Event { about, warning, reason, message } = event;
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
        "message": format!("{} (trace {trace_id})", &message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)]),
        "source": { "component": writer.connection.service },
        "reportingComponent": writer.connection.service,
        "reportingInstance": tailspan_telemetry::instance(),
        "count": 1,
        "firstTimestamp": now,
        "lastTimestamp": now,
    });
    match writer.request(Method::POST, target, Part::Main, body).await {
        Ok(_) => tracing::info!(%about, reason, note = message, "recorded an Event"),
        Err(error) => tracing::warn!(%about, reason, note = message, %error, "cannot record an Event"),
    }
}
