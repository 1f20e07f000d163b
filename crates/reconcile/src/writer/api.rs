//! The one place from which requests go to Kubernetes: each has a deadline, a span and a count.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use http::header::CONTENT_TYPE;
use http::{Method, Uri};
use kube::core::{ApiResource, DynamicObject, Status};
use kube::{Client, Resource as _};
use opentelemetry::trace::{self as otel, SpanBuilder, SpanKind, TraceContextExt};
use opentelemetry::{Context, KeyValue};
use serde_json::{Value, json};
use tailspan_normalize::WithoutManagedFields;
use tailspan_ownership::Shard;
use tailspan_proto::Kind;
use tailspan_resources::names;
use tailspan_telemetry::{VERSION, trace};
use tokio::sync::Semaphore;

use crate::clock::WallClock;
use crate::metrics::LoopMetrics;
use crate::{Failure, Fault, Part, Ref, Resource, Step};

const DEADLINE: Duration = Duration::from_secs(15);

/// Whether this replica may write for a shard at this instant.
pub type Owns = Arc<dyn Fn(&Shard) -> bool + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Track {
    Stable,
    Canary,
    Shadow,
}

impl Track {
    pub fn name(self) -> &'static str {
        match self {
            Self::Stable => "stable",
            Self::Canary => "canary",
            Self::Shadow => "shadow",
        }
    }
}

/// What all runs share.
pub struct Connection {
    pub client: Client,
    pub server: Uri,
    pub service: &'static str,
    pub track: Track,
    pub namespace: String,
    /// The kinds in the view.
    pub kinds: &'static [Kind],
    pub requests: Semaphore,
    pub metrics: LoopMetrics,
    pub strict_fields: bool,
    pub clock: WallClock,
    /// In a simulation, gets each write and Event that the API server has accepted.
    pub journal: Option<mpsc::Sender<Step<()>>>,
}

/// Kubernetes, for one run. It refuses to write once the run's shard has passed to another replica.
pub struct Api {
    pub connection: Arc<Connection>,
    pub owns: Owns,
    pub shard: Shard,
}

/// A reply that depends on the state of the object, as opposed to a failure.
pub enum Reply {
    Object(Box<DynamicObject>),
    Missing,
    Conflict,
}

impl Api {
    pub fn check_ownership(&self) -> Result<(), Failure> {
        if (self.owns)(&self.shard) { Ok(()) } else { Err(Failure::Disowned) }
    }

    pub async fn get(&self, target: &Ref) -> Result<Option<DynamicObject>, Failure> {
        let reply = self.request(Method::GET, target, Part::Main, Value::Null).await?;
        Ok(if let Reply::Object(object) = reply { Some(*object) } else { None })
    }

    /// A version that the cluster does not serve looks like a missing object, so the next is tried.
    pub async fn request(
        &self,
        method: Method,
        target: &Ref,
        part: Part,
        mut body: Value,
    ) -> Result<Reply, Failure> {
        let mut versions = Vec::from_iter(target.resource().apis()).into_iter().peekable();
        while let Some(version) = versions.next() {
            let body = if versions.peek().is_some() { body.clone() } else { body.take() };
            match self.request_at(&version, method.clone(), target, part, body).await? {
                Reply::Missing => {}
                reply => return Ok(reply),
            }
        }
        Ok(Reply::Missing)
    }

    async fn request_at(
        &self,
        version: &ApiResource,
        method: Method,
        target: &Ref,
        part: Part,
        mut body: Value,
    ) -> Result<Reply, Failure> {
        let Connection { client, server, requests, metrics, strict_fields, track, .. } = &*self.connection;
        let _permit = trace::wait_for("a free connection", requests.acquire()).await;
        if method != Method::GET {
            self.check_ownership()?;
        }
        let route = Route::new(version, &method, target, part);
        let context = Context::current_with_span(route.span(&method, server).start(&*trace::tracer()));
        let content_type = match part {
            _ if method != Method::PATCH => "application/json",
            Part::PodStatus => "application/strategic-merge-patch+json",
            Part::Main | Part::Status => "application/merge-patch+json",
        };
        let sends_object = [Method::POST, Method::PATCH].contains(&method);
        let query = if *strict_fields && sends_object { "?fieldValidation=Strict" } else { "" };
        let mut request = http::Request::builder()
            .method(&method)
            .uri(route.path + query)
            .header(CONTENT_TYPE, content_type);
        if target.is_child && method == Method::POST && target.resource() != Resource::Event {
            let annotations = json!({ names::MADE_BY: format!("{}/{VERSION}", track.name()) });
            json_patch::merge(&mut body, &json!({ "metadata": { "annotations": annotations } }));
        }
        if let Some(traceparent) = trace::traceparent(&context) {
            if target.is_child && part == Part::Main && sends_object {
                let annotations = json!({ names::TRACEPARENT: traceparent });
                json_patch::merge(&mut body, &json!({ "metadata": { "annotations": annotations } }));
            }
            request = request.header("traceparent", traceparent);
        }
        let bytes = if body.is_null() { Vec::new() } else { serde_json::to_vec(&body).unwrap_or_default() };
        let request = request.body(bytes);
        let sent = async { client.request(request.map_err(kube::Error::HttpError)?).await };
        let answer = tokio::time::timeout(DEADLINE, sent).await;

        let failed = |why: &dyn std::fmt::Display| format!("cannot {} {target}: {why}", verb(&method));
        let (code, result) = match answer {
            Ok(Ok(WithoutManagedFields(object))) => {
                (if method == Method::POST { 201 } else { 200 }, Ok(Reply::Object(Box::new(object))))
            }
            Ok(Err(kube::Error::Api(status))) => (status.code, classify(&status, failed(&status.message))),
            Ok(Err(error)) => (0, Err(Failure::transient("Unreachable", failed(&error)))),
            Err(_) => {
                (0, Err(Failure::transient("Timeout", failed(&format!("no answer within {DEADLINE:?}")))))
            }
        };
        if code != 0 {
            context.span().set_attribute(KeyValue::new("http.response.status_code", i64::from(code)));
        }
        end_span(&context, &result);
        let outcome = match result {
            Ok(Reply::Object(_)) => "ok",
            Ok(Reply::Missing) => "missing",
            Ok(Reply::Conflict) => "conflict",
            Err(_) => "error",
        };
        metrics.count_request(verb(&method), target.resource(), outcome);
        result
    }
}

fn verb(method: &Method) -> &'static str {
    match *method {
        Method::POST => "create",
        Method::PATCH => "patch",
        Method::DELETE => "delete",
        _ => "get",
    }
}

fn classify(status: &Status, message: String) -> Result<Reply, Failure> {
    let (reason, rejected) = match status.code {
        404 => return Ok(Reply::Missing),
        409 => return Ok(Reply::Conflict),
        403 => ("Forbidden", true),
        400 | 413 | 422 => ("Invalid", true),
        401 => ("Unauthorized", false),
        429 => ("Throttled", false),
        _ => ("ServerError", false),
    };
    let retry_after =
        status.details.as_ref().map(|details| Duration::from_secs(details.retry_after_seconds.into()));
    Err(Failure::Fault(Fault { reason, message, rejected, retry_after }))
}

pub fn end_span<T>(context: &Context, result: &Result<T, Failure>) {
    let span = context.span();
    if let Err(Failure::Fault(fault)) = result {
        span.set_attribute(KeyValue::new("error.type", fault.reason));
        span.set_status(otel::Status::error(fault.message.clone()));
    }
    span.end();
}

struct Route {
    path: String,
    /// The path without namespace and name, which keeps span names few.
    template: String,
}

impl Route {
    fn new(version: &ApiResource, method: &Method, target: &Ref, part: Part) -> Self {
        let collection = DynamicObject::url_path(version, None);
        let (api, plural) = collection.rsplit_once('/').unwrap_or_default();
        let path = |namespace: &str, name: &str| {
            let scope = if target.key.namespace.is_empty() {
                String::new()
            } else {
                format!("/namespaces/{namespace}")
            };
            match part {
                _ if method == Method::POST => format!("{api}{scope}/{plural}"),
                Part::Main => format!("{api}{scope}/{plural}/{name}"),
                Part::Status | Part::PodStatus => format!("{api}{scope}/{plural}/{name}/status"),
            }
        };
        Self { path: path(&target.key.namespace, &target.key.name), template: path("{namespace}", "{name}") }
    }

    fn span(&self, method: &Method, server: &Uri) -> SpanBuilder {
        let host = server.host().unwrap_or_default();
        let port = server.port_u16().unwrap_or(443);
        let scheme = server.scheme_str().unwrap_or("https");
        SpanBuilder::from_name(format!("{method} {}", self.template))
            .with_kind(SpanKind::Client)
            .with_attributes([
                KeyValue::new("http.request.method", method.to_string()),
                KeyValue::new("server.address", host.to_owned()),
                KeyValue::new("server.port", i64::from(port)),
                KeyValue::new("url.full", format!("{scheme}://{host}:{port}{}", self.path)),
                KeyValue::new("url.template", self.template.clone()),
            ])
    }
}
