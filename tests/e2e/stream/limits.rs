//! No subscriber can cost the watcher, or the other subscribers, more than its share.

use std::time::Duration;

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use tailspan_proto::watcher_service_client::WatcherServiceClient;
use tailspan_proto::{Kind, SubscribeRequest};
use tailspan_sandbox::{NAMESPACE, Sandbox, Service, Subscriber, eventually};
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tonic::Code;
use tonic::transport::Endpoint;

use super::support::{authorities, connect_securely, has_record, secure_watcher, set_record, token};

const RECORDS: &[Kind] = &[Kind::DnsRecords];

#[tokio::test]
async fn a_stalled_subscriber_among_fifty_delays_no_other_and_is_owed_only_the_latest() -> Result<()> {
    const CHANGES: usize = 100;
    let sandbox = Sandbox::builder().services(&[Service::Watcher]).start().await?;
    let watcher = sandbox.replica(Service::Watcher)?;
    // A small window, so that what it does not read stays with the watcher.
    let narrow =
        Endpoint::from_shared(watcher.grpc_url())?.initial_stream_window_size(65_535).connect().await?;
    let mut stalled = Subscriber::over(&narrow, RECORDS, None).await?;
    let subscribe = async |_| anyhow::Ok(Subscriber::over(&watcher.channel().await?, RECORDS, None).await?);
    let mut others = try_join_all((0..49).map(subscribe)).await?;

    for change in 1..=CHANGES {
        let name = format!("{change}.example");
        set_record(&sandbox, &name, 30_000).await?;
        try_join_all(others.iter_mut().map(|other| other.until(has_record(&name)))).await?;
    }
    let owed = stalled.until(has_record(&format!("{CHANGES}.example"))).await?.len();
    assert!(owed < CHANGES / 4, "the watcher kept {owed} values, more than the connection's buffers hold");
    sandbox.finish().await
}

#[tokio::test]
async fn a_request_past_a_limit_is_refused_and_a_freed_place_is_reused() -> Result<()> {
    let sandbox = Sandbox::builder().services(&[Service::Watcher]).start().await?;
    let watcher = sandbox.replica(Service::Watcher)?;
    let channel = watcher.channel().await?;
    let refusal =
        async |kinds| Subscriber::over(&channel, kinds, None).await.err().map(|status| status.code());

    assert_eq!(refusal(&[]).await, Some(Code::InvalidArgument));
    let oversized = SubscribeRequest {
        kinds: vec![Kind::DnsRecords.into()],
        subscriber: "x".repeat(5000),
        ..Default::default()
    };
    let outcome = WatcherServiceClient::new(channel.clone()).subscribe(oversized).await;
    assert_eq!(outcome.unwrap_err().code(), Code::OutOfRange);

    let mut subscribers = try_join_all((0..100).map(|_| Subscriber::over(&channel, RECORDS, None))).await?;
    assert_eq!(refusal(RECORDS).await, Some(Code::ResourceExhausted));
    assert_eq!(watcher.metric("tailspan_watcher_subscribers", &[]).await?, 100.0);
    subscribers.pop();
    eventually("the place to be free", async || {
        ensure!(refusal(RECORDS).await.is_none(), "refused");
        Ok(())
    })
    .await?;
    sandbox.finish().await
}

/// A connection that sends nothing, for each that a listener lets be idle and for a few more.
async fn silent_crowd(address: &str) -> Result<Vec<TcpStream>> {
    let mut crowd = Vec::new();
    for _ in 0..260 {
        crowd.push(TcpStream::connect(address).await?);
    }
    Ok(crowd)
}

async fn closed_within(seconds: u64, connection: &mut TcpStream) -> bool {
    timeout(Duration::from_secs(seconds), connection.read_to_end(&mut Vec::new())).await.is_ok()
}

#[tokio::test]
async fn silent_connections_are_capped_and_closed_and_keep_no_subscriber_out() -> Result<()> {
    let sandbox = Sandbox::builder().services(&[Service::Watcher]).start().await?;
    let (plain, secure) = (sandbox.replica(Service::Watcher)?, secure_watcher(&sandbox)?.start().await?);
    let (authorities, token) =
        (authorities(&sandbox).await?, token(&sandbox, NAMESPACE, "nameserver").await?);

    let mut crowd = silent_crowd(&secure.grpc_address()).await?;
    let over_tls =
        Subscriber::over(&connect_securely(&secure, &authorities).await?, RECORDS, Some(&token)).await?;
    assert!(closed_within(3, &mut crowd[0]).await, "the oldest did not make room");
    crowd = silent_crowd(&plain.admin_address()).await?;
    assert!(closed_within(3, &mut crowd[0]).await, "the oldest did not make room at the admin port");
    assert_eq!(plain.admin("/readyz").await?.0, 200);

    let in_the_clear = Subscriber::over(&plain.channel().await?, RECORDS, None).await?;
    crowd = silent_crowd(&plain.grpc_address()).await?;
    assert!(closed_within(30, &mut crowd[259]).await, "an idle connection has no deadline");
    set_record(&sandbox, "db.example", 1).await?;
    for mut subscriber in [over_tls, in_the_clear] {
        subscriber.until(has_record("db.example")).await?;
    }
    sandbox.finish().await
}
