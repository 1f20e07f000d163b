//! An OTLP receiver, for gRPC and for HTTP with protobuf.

mod span;
mod tree;

use std::collections::BTreeMap;

use anyhow::Result;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::routing::post;
use opentelemetry_proto::tonic::collector::trace::v1::trace_service_server::{
    TraceService, TraceServiceServer,
};
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTraceServiceRequest, ExportTraceServiceResponse,
};
use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::trace::v1 as otlp;
use prost::Message;
use tokio::net::TcpListener;
use tokio_stream::wrappers::TcpListenerStream;

pub use self::span::{Attributes, Span};
pub use self::tree::Trace;
use crate::shared::{Shared, Task, serve};

pub struct Traces {
    grpc_url: String,
    http_url: String,
    receiver: Receiver,
    _servers: [Task; 2],
}

impl Traces {
    pub async fn start() -> Result<Self> {
        let receiver = Receiver::default();
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let grpc_url = format!("http://{}", listener.local_addr()?);
        let grpc = tonic::transport::Server::builder()
            .serve_with_incoming(TraceServiceServer::new(receiver.clone()), TcpListenerStream::new(listener));
        let router = axum::Router::new().route("/v1/traces", post(export_over_http));
        let (http_url, http) =
            serve(router.layer(DefaultBodyLimit::disable()).with_state(receiver.clone())).await?;
        Ok(Self { grpc_url, http_url, receiver, _servers: [Task::spawn(grpc), http] })
    }

    pub fn grpc_url(&self) -> &str {
        &self.grpc_url
    }

    /// The base URL, without `/v1/traces`.
    pub fn http_url(&self) -> &str {
        &self.http_url
    }

    /// Every span received so far.
    pub fn spans(&self) -> Vec<Span> {
        self.receiver.0.lock().clone()
    }

    /// The same, and forgets them.
    pub(crate) fn take_spans(&self) -> Vec<Span> {
        std::mem::take(&mut self.receiver.0.lock())
    }

    pub fn trace(&self, trace_id: &str) -> Trace {
        Trace::new(self.receiver.0.lock().iter().filter(|span| span.trace_id == trace_id).cloned().collect())
    }

    /// Every trace, oldest first.
    pub fn all(&self) -> Vec<Trace> {
        let mut by_id = BTreeMap::<_, Vec<_>>::new();
        for span in self.spans() {
            by_id.entry(span.trace_id.clone()).or_default().push(span);
        }
        let mut traces: Vec<_> = by_id.into_values().map(Trace::new).collect();
        traces.sort_by_key(Trace::start);
        traces
    }
}

#[derive(Clone, Default)]
struct Receiver(Shared<Vec<Span>>);

impl Receiver {
    fn store(&self, request: ExportTraceServiceRequest) {
        for batch in request.resource_spans {
            let resource = attributes(batch.resource.unwrap_or_default().attributes);
            let spans = batch.scope_spans.into_iter().flat_map(|scope| scope.spans);
            self.0.lock().extend(spans.map(|span| to_span(span, &resource)));
        }
    }
}

#[tonic::async_trait]
impl TraceService for Receiver {
    async fn export(
        &self,
        request: tonic::Request<ExportTraceServiceRequest>,
    ) -> Result<tonic::Response<ExportTraceServiceResponse>, tonic::Status> {
        self.store(request.into_inner());
        Ok(tonic::Response::new(ExportTraceServiceResponse::default()))
    }
}

async fn export_over_http(State(receiver): State<Receiver>, body: Bytes) -> Result<(), StatusCode> {
    receiver.store(ExportTraceServiceRequest::decode(body).map_err(|_| StatusCode::BAD_REQUEST)?);
    Ok(())
}

fn to_span(span: otlp::Span, resource: &Attributes) -> Span {
    let failed = span.status.filter(|status| status.code() == otlp::status::StatusCode::Error);
    Span {
        trace_id: hex::encode(span.trace_id),
        id: hex::encode(span.span_id),
        parent_id: hex::encode(span.parent_span_id),
        name: span.name,
        service: resource.get("service.name").cloned().unwrap_or_default(),
        start: span.start_time_unix_nano,
        end: span.end_time_unix_nano,
        attributes: attributes(span.attributes),
        resource: resource.clone(),
        links: span
            .links
            .iter()
            .map(|link| (hex::encode(&link.trace_id), hex::encode(&link.span_id)))
            .collect(),
        events: span.events.into_iter().map(|event| (event.name, attributes(event.attributes))).collect(),
        error: failed.map(|status| status.message),
    }
}

fn attributes(pairs: Vec<KeyValue>) -> Attributes {
    let text = |value| match value {
        Value::StringValue(text) => text,
        Value::BoolValue(value) => value.to_string(),
        Value::IntValue(value) => value.to_string(),
        Value::DoubleValue(value) => value.to_string(),
        other => format!("{other:?}"),
    };
    pairs.into_iter().filter_map(|pair| Some((pair.key, text(pair.value?.value?)))).collect()
}
