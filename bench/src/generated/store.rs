//! Objects in memory behind just enough of the Kubernetes API: no validation and no delay.

use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::ops::Bound;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, Query, State};
use axum::http::{Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use serde_json::{Value, json};
use tailspan_sandbox::Json;

/// An object as JSON text.
pub type Text = Arc<str>;

pub struct Event {
    pub text: Text,
    pub is_deletion: bool,
}

#[derive(Clone, Default)]
pub struct Store(Arc<Mutex<Objects>>);

#[derive(Default)]
struct Objects {
    version: u32,
    writes: usize,
    by_plural: HashMap<String, Collection>,
}

#[derive(Default)]
struct Collection {
    /// By `namespace/name`, with their versions.
    items: BTreeMap<String, (u32, Text)>,
    watches: Vec<(Filter, UnboundedSender<Event>)>,
}

impl Collection {
    fn announce(&mut self, id: &str, text: &Text, is_deletion: bool) {
        self.watches.retain(|(filter, watch)| {
            !filter.passes(id, text)
                || watch.unbounded_send(Event { text: text.clone(), is_deletion }).is_ok()
        });
    }
}

#[derive(Default)]
struct Filter {
    /// Of `namespace/name`.
    prefix: String,
    /// One label, as it stands in the text.
    label: String,
}

impl Filter {
    fn passes(&self, id: &str, text: &str) -> bool {
        id.starts_with(&self.prefix) && text.contains(&self.label)
    }
}

impl Store {
    fn lock(&self) -> MutexGuard<'_, Objects> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn len(&self) -> usize {
        self.lock().by_plural.values().map(|collection| collection.items.len()).sum()
    }

    /// The `namespace/name` of each object in a collection.
    pub fn ids(&self, plural: &str) -> Vec<String> {
        self.lock().by_plural.get(plural).iter().flat_map(|it| it.items.keys().cloned()).collect()
    }

    /// How many writes the services have sent, Leases and Events aside.
    pub fn writes(&self) -> usize {
        self.lock().writes
    }

    /// Creates an object or replaces it.
    pub fn put(&self, plural: &str, object: Value) {
        self.lock().put(plural, object);
    }

    /// Lays `patch` over the object `namespace/name`.
    pub fn patch(&self, plural: &str, id: &str, patch: Value) -> Result<(), StatusCode> {
        self.lock().write(plural, id, patch, false).map(drop)
    }

    /// Every later value in a collection.
    pub fn watch(&self, plural: &str) -> UnboundedReceiver<Event> {
        self.lock().watch(plural, Filter::default(), u32::MAX)
    }

    pub fn router(&self) -> axum::Router {
        axum::Router::new().fallback(answer).layer(DefaultBodyLimit::disable()).with_state(self.clone())
    }
}

impl Objects {
    fn put(&mut self, plural: &str, mut object: Value) -> Text {
        self.version += 1;
        let id = format!("{}/{}", object.str_at("/metadata/namespace"), object.name());
        object["metadata"]["resourceVersion"] = json!(self.version.to_string());
        object["metadata"]["uid"] = json!(format!("{plural}/{id}"));
        if object["spec"]["type"] == "ClusterIP" && object["spec"]["clusterIP"].is_null() {
            object["spec"]["clusterIP"] = json!(Ipv4Addr::from_bits(10 << 24 | self.version));
        }
        let (text, collection) =
            (Text::from(object.to_string()), self.by_plural.entry(plural.into()).or_default());
        collection.announce(&id, &text, false);
        collection.items.insert(id, (self.version, text.clone()));
        text
    }

    fn watch(&mut self, plural: &str, filter: Filter, since: u32) -> UnboundedReceiver<Event> {
        let ((sender, receiver), collection) =
            (unbounded(), self.by_plural.entry(plural.into()).or_default());
        for (id, (version, text)) in &collection.items {
            if *version > since && filter.passes(id, text) {
                drop(sender.unbounded_send(Event { text: text.clone(), is_deletion: false }));
            }
        }
        collection.watches.push((filter, sender));
        receiver
    }

    fn list(&mut self, plural: &str, filter: &Filter, query: &HashMap<String, String>) -> String {
        let limit = query.get("limit").and_then(|limit| limit.parse().ok()).unwrap_or(usize::MAX);
        let after = query.get("continue").map_or(Bound::Unbounded, Bound::Excluded);
        let items = self
            .by_plural
            .entry(plural.into())
            .or_default()
            .items
            .range::<String, _>((after, Bound::Unbounded));
        let page: Vec<_> = items.filter(|(id, (_, text))| filter.passes(id, text)).take(limit).collect();
        let next = page.last().filter(|_| page.len() == limit).map(|(id, _)| id);
        let metadata = json!({"resourceVersion": self.version.to_string(), "continue": next});
        let items: Vec<&str> = page.iter().map(|(_, (_, text))| &**text).collect();
        format!(r#"{{"apiVersion":"v1","kind":"List","metadata":{metadata},"items":[{}]}}"#, items.join(","))
    }

    /// A write's body is laid over the object, or becomes it.
    fn write(&mut self, plural: &str, id: &str, body: Value, creates: bool) -> Result<Text, StatusCode> {
        let mut object = match self.get(plural, id) {
            Ok(_) if creates => return Err(StatusCode::CONFLICT),
            Err(_) if creates => json!({}),
            held => serde_json::from_str(&held?).unwrap_or_default(),
        };
        let expected = body.str_at("/metadata/resourceVersion");
        if !expected.is_empty() && expected != object.str_at("/metadata/resourceVersion") {
            return Err(StatusCode::CONFLICT);
        }
        json_patch::merge(&mut object, &body);
        object["metadata"]["namespace"] = json!(id.split('/').next());
        Ok(self.put(plural, object))
    }

    /// At once, whatever its finalizers.
    fn delete(&mut self, plural: &str, id: &str) -> Result<Text, StatusCode> {
        let collection = self.by_plural.entry(plural.into()).or_default();
        let (_, text) = collection.items.remove(id).ok_or(StatusCode::NOT_FOUND)?;
        collection.announce(id, &text, true);
        Ok(text)
    }

    fn get(&self, plural: &str, id: &str) -> Result<Text, StatusCode> {
        let held = self.by_plural.get(plural).and_then(|collection| collection.items.get(id));
        held.map(|(_, text)| text.clone()).ok_or(StatusCode::NOT_FOUND)
    }
}

async fn answer(
    store: State<Store>,
    method: Method,
    uri: Uri,
    Query(query): Query<HashMap<String, String>>,
    body: Bytes,
) -> Response {
    let path: Vec<_> =
        uri.path().split('/').skip(if uri.path().starts_with("/apis/") { 4 } else { 3 }).collect();
    let (namespace, plural, name) = match path[..] {
        ["namespaces", namespace, plural, ref rest @ ..] => (Some(namespace), plural, rest.first()),
        [plural, ref rest @ ..] => (None, plural, rest.first()),
        [] => return refusal(StatusCode::NOT_FOUND),
    };
    let id = |name: &str| format!("{}/{name}", namespace.unwrap_or_default());
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    let mut objects = store.lock();
    objects.writes += usize::from(method != Method::GET && !["leases", "events"].contains(&plural));
    let result = match (method, name) {
        (Method::GET, None) => {
            let label =
                query.get("labelSelector").map(|label| format!("\"{}\"", label.replace('=', "\":\"")));
            let filter = Filter {
                prefix: namespace.map(|_| id("")).unwrap_or_default(),
                label: label.unwrap_or_default(),
            };
            let Some(since) = query.get("watch").and(query.get("resourceVersion")) else {
                return objects.list(plural, &filter, &query).into_response();
            };
            let event = |Event { text, is_deletion }: &Event| {
                let kind = if *is_deletion { "DELETED" } else { "MODIFIED" };
                format!("{{\"type\":\"{kind}\",\"object\":{text}}}\n")
            };
            let batches = objects.watch(plural, filter, since.parse().unwrap_or(0)).ready_chunks(64);
            let lines = batches.map(move |batch| Ok::<String, Infallible>(batch.iter().map(event).collect()));
            return Body::from_stream(lines).into_response();
        }
        (Method::GET, Some(name)) => objects.get(plural, &id(name)),
        (Method::POST, None) => objects.write(plural, &id(body.name()), body, true),
        (Method::PATCH, Some(name)) => objects.write(plural, &id(name), body, false),
        (Method::DELETE, Some(name)) => objects.delete(plural, &id(name)),
        _ => Err(StatusCode::METHOD_NOT_ALLOWED),
    };
    result.map_or_else(refusal, |text| text.to_string().into_response())
}

fn refusal(code: StatusCode) -> Response {
    let status = json!({"status": "Failure", "code": code.as_u16(), "message": code.to_string()});
    (code, status.to_string()).into_response()
}
