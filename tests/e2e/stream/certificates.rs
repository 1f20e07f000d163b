//! The watcher's certificate, self-issued or supplied, changes without a restart.

use anyhow::{Result, ensure};
use tailspan_proto::Kind;
use tailspan_sandbox::{Mark, NAMESPACE, Sandbox, Service, Subscriber, eventually};

use super::support::{authorities, connect_securely, has_record, secure_watcher, set_record, token};

const EXPIRY: &str = "tailspan_watcher_certificate_expiry_timestamp_seconds";

#[tokio::test]
async fn watchers_that_start_together_share_one_authority_and_keep_it() -> Result<()> {
    let sandbox = Sandbox::builder().services(&[]).start().await?;
    let watchers = [secure_watcher(&sandbox)?.spawn()?, secure_watcher(&sandbox)?.spawn()?];
    sandbox.wait_ready().await?;
    let (bundle, mark) = (authorities(&sandbox).await?, sandbox.audit.mark()?);
    assert!(!bundle.contains("PRIVATE") && bundle.matches("BEGIN CERTIFICATE").count() == 1);

    watchers[0].restart().await?;
    for watcher in &watchers {
        connect_securely(watcher, &bundle).await?;
    }
    assert!(sandbox.audit.writes(mark)?.is_empty());
    sandbox.finish().await
}

#[tokio::test]
async fn a_self_issued_certificate_is_renewed_under_an_open_stream() -> Result<()> {
    let sandbox = Sandbox::builder().services(&[]).start().await?;
    let token = token(&sandbox, NAMESPACE, "nameserver").await?;
    let watcher = secure_watcher(&sandbox)?.env("TAILSPAN_TLS_LIFETIME", "20s").start().await?;
    let (first_bundle, first_expiry) = (authorities(&sandbox).await?, watcher.metric(EXPIRY, &[]).await?);
    let channel = connect_securely(&watcher, &first_bundle).await?;
    let mut subscriber = Subscriber::over(&channel, &[Kind::DnsRecords], Some(&token)).await?;

    eventually("a successor to sign", async || {
        ensure!(watcher.metric(EXPIRY, &[]).await? > first_expiry, "not yet");
        Ok(())
    })
    .await?;
    connect_securely(&watcher, &authorities(&sandbox).await?).await?;
    assert!(connect_securely(&watcher, &first_bundle).await.is_err());
    set_record(&sandbox, "db.example", 1).await?;
    subscriber.until(has_record("db.example")).await?;
    sandbox.finish().await
}

#[tokio::test]
async fn supplied_files_may_come_late_and_a_mismatched_pair_is_not_taken_up() -> Result<()> {
    let sandbox = Sandbox::builder().services(&[]).start().await?;
    let [first, second] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
    let watcher = secure_watcher(&sandbox)?
        .env("TAILSPAN_TLS_CERT_FILE", sandbox.path("tls.crt").display())
        .env("TAILSPAN_TLS_KEY_FILE", sandbox.path("tls.key").display())
        .spawn()?;
    watcher.wait_log("(TAILSPAN_TLS_CERT_FILE)").await?;
    assert!(!watcher.is_ready().await);

    sandbox.write_file("tls.key", first.signing_key.serialize_pem())?;
    sandbox.write_file("tls.crt", format!("\u{feff}{}", first.cert.pem().replace('\n', "\r\n")))?;
    watcher.wait_ready().await?;
    sandbox.write_file("tls.crt", second.cert.pem())?;
    watcher.wait_log("the key does not suit the certificate").await?;
    connect_securely(&watcher, &first.cert.pem()).await?;

    sandbox.write_file("tls.key", second.signing_key.serialize_pem())?;
    eventually("the second certificate", async || connect_securely(&watcher, &second.cert.pem()).await)
        .await?;
    assert!(sandbox.audit.writes(Mark::START)?.is_empty());
    sandbox.finish().await
}

#[tokio::test]
async fn plain_grpc_off_loopback_ends_either_side_with_one_line() -> Result<()> {
    let sandbox = Sandbox::builder().services(&[]).start().await?;
    let watcher = sandbox.add(Service::Watcher)?.env("TAILSPAN_GRPC_ADDR", ":0");
    let egress = sandbox.add(Service::Egress)?.env("TAILSPAN_WATCHER", "http://watcher.invalid:7443");
    for replica in [watcher, egress] {
        assert_eq!(replica.spawn()?.wait_exit().await?.code(), Some(1));
        let errors: Vec<_> =
            replica.log_records().into_iter().filter(|line| line["level"] == "ERROR").collect();
        assert!(errors.len() == 1 && errors[0].to_string().contains("loopback only"), "{errors:?}");
    }
    sandbox.finish().await
}
