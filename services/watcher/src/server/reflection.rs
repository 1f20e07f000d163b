//! gRPC reflection. Its tables are built at the first call, which most watchers never get.

use std::convert::Infallible;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll};

use futures::future::{Either, Ready, ok};
use http::{Request, Response};
use tonic::Status;
use tonic::body::Body;
use tonic::server::NamedService;
use tonic_reflection::server::{Builder, Error};
use tower::util::Oneshot;
use tower::{Service, ServiceExt};

pub(super) fn builder() -> Builder<'static> {
    Builder::configure()
        .register_encoded_file_descriptor_set(tailspan_proto::DESCRIPTORS)
        .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
}

#[derive(Clone)]
pub(super) struct OnDemand<S>(Arc<LazyLock<Result<S, Error>>>);

impl<S> OnDemand<S> {
    pub(super) fn new(build: fn() -> Result<S, Error>) -> Self {
        Self(Arc::new(LazyLock::new(build)))
    }
}

impl<S: NamedService> NamedService for OnDemand<S> {
    const NAME: &'static str = S::NAME;
}

impl<S> Service<Request<Body>> for OnDemand<S>
where
    S: Service<Request<Body>, Response = Response<Body>, Error = Infallible> + Clone,
{
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = Either<Oneshot<S, Request<Body>>, Ready<Result<Response<Body>, Infallible>>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        match &**self.0 {
            Ok(service) => Either::Left(service.clone().oneshot(request)),
            Err(error) => Either::Right(ok(Status::internal(error.to_string()).into_http())),
        }
    }
}
