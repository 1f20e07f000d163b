//! What the API server answers to one watch's requests.
//!
//! `kube`'s watcher yields nothing when a quiet watch is accepted, and its errors lack the response's headers.

use std::time::Duration;

use http::header::RETRY_AFTER;
use kube::Client;
use kube::client::Body;
use tokio::sync::watch;

const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Answer {
    Watching,
    RetryAfter(Duration),
    Other,
}

impl Answer {
    pub(super) fn retry_after(self) -> Duration {
        if let Self::RetryAfter(delay) = self { delay } else { Duration::ZERO }
    }

    fn of(response: &http::Response<Body>, is_watch: bool) -> Self {
        let seconds = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        match seconds {
            _ if is_watch && response.status().is_success() => Self::Watching,
            Some(seconds) => Self::RetryAfter(Duration::from_secs(seconds).min(LONGEST_RETRY_AFTER)),
            None => Self::Other,
        }
    }
}

/// A client that sends through `client`, and the latest answer that it got.
pub(super) fn observe(client: Client) -> (Client, watch::Receiver<Answer>) {
    let (sender, answers) = watch::channel(Answer::Other);
    let namespace = client.default_namespace().to_owned();
    let service = tower::service_fn(move |request: http::Request<Body>| {
        let (client, sender) = (client.clone(), sender.clone());
        let is_watch =
            request.uri().query().is_some_and(|query| query.split('&').any(|it| it == "watch=true"));
        async move {
            let response = client.send(request).await;
            sender.send_replace(response.as_ref().map_or(Answer::Other, |it| Answer::of(it, is_watch)));
            response
        }
    });
    (Client::new(service, namespace), answers)
}
