//! Outside Pods, a watcher and its subscribers tell each other where their reports are. That is how the
//! `tailspan` command finds the processes that have neither a Pod nor a Lease.

use tailspan_proto::SubscribeRequest;
use tailspan_proto::encoded_server::WatcherService;
use tailspan_telemetry::Reports;
use tonic::{Request, Response, Status};

pub struct Introducing<S> {
    pub service: S,
    pub reports: Reports,
}

#[tonic::async_trait]
impl<S: WatcherService> WatcherService for Introducing<S> {
    type SubscribeStream = S::SubscribeStream;

    async fn subscribe(
        &self,
        request: Request<SubscribeRequest>,
    ) -> Result<Response<Self::SubscribeStream>, Status> {
        let theirs = request.metadata().clone();
        let mut response = self.service.subscribe(request).await?;
        self.reports.note_peer(&theirs);
        self.reports.introduce(response.metadata_mut());
        Ok(response)
    }
}
