//! Outside Pods, a watcher and its subscribers tell each other where their reports are. That is how the
//! `tailspan` command finds the processes that have neither a Pod nor a Lease.

use tailspan_proto::encoded_server::WatcherService;
use tailspan_proto::{SelectRequest, SubscribeRequest};
use tailspan_telemetry::Reports;
use tonic::metadata::MetadataMap;
use tonic::{Request, Response, Status, Streaming};

pub struct Introducing<S> {
    pub service: S,
    pub reports: Reports,
}

impl<S> Introducing<S> {
    fn introduce<T>(&self, theirs: &MetadataMap, mut response: Response<T>) -> Response<T> {
        self.reports.note_peer(theirs);
        self.reports.introduce(response.metadata_mut());
        response
    }
}

#[tonic::async_trait]
impl<S: WatcherService> WatcherService for Introducing<S> {
    type SubscribeStream = S::SubscribeStream;
    type SelectStream = S::SelectStream;

    async fn subscribe(
        &self,
        request: Request<SubscribeRequest>,
    ) -> Result<Response<Self::SubscribeStream>, Status> {
        let theirs = request.metadata().clone();
        Ok(self.introduce(&theirs, self.service.subscribe(request).await?))
    }

    async fn select(
        &self,
        request: Request<Streaming<SelectRequest>>,
    ) -> Result<Response<Self::SelectStream>, Status> {
        let theirs = request.metadata().clone();
        Ok(self.introduce(&theirs, self.service.select(request).await?))
    }
}
