//! Each account gets its own kinds, and nobody else gets anything.

use anyhow::{Context, Result};
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ECDSA_P384_SHA384_FIXED_SIGNING, EcdsaKeyPair};
use base64::prelude::*;
use serde_json::Value;
use tailspan_proto::Kind;
use tailspan_sandbox::{NAMESPACE, Sandbox, Service, Subscriber, egress, eventually};
use tonic::Code;

use super::support::{authorities, connect_securely, has_record, secure_watcher, set_record, token};

const RECORDS: &[Kind] = &[Kind::DnsRecords];

#[tokio::test]
async fn all_four_services_work_over_tls_with_their_own_tokens() -> Result<()> {
    let sandbox = Sandbox::builder().services(&[]).start().await?;
    let watcher = secure_watcher(&sandbox)?.start().await?;
    let ca_file = sandbox.write_file("ca.crt", authorities(&sandbox).await?)?;
    let mut tokens = Vec::new();
    for service in Service::CONSUMERS {
        let token_file = sandbox.path(&format!("{}.token", service.binary()));
        let replica = (sandbox.add(service)?.without_env("TAILSPAN_INSECURE"))
            .env("TAILSPAN_WATCHER", format!("https://{}", watcher.grpc_address()))
            .env("TAILSPAN_WATCHER_CA_FILE", ca_file.display())
            .env("TAILSPAN_WATCHER_TOKEN_FILE", token_file.display())
            .env("RUST_LOG", "debug")
            .spawn()?;
        replica.wait_log("(TAILSPAN_WATCHER_TOKEN_FILE)").await?;
        let token = token(&sandbox, NAMESPACE, service.binary()).await?;
        std::fs::write(token_file, format!("{token}\r\n"))?;
        tokens.push(token);
    }
    sandbox.wait_ready().await?;

    sandbox.tailnet.add_peer("db", &["100.64.0.9"])?;
    sandbox.kube.apply_json(&egress::group("out", 1)).await?;
    sandbox.egress_service("shop/db", "out", "100.64.0.9", &[5432]).await?;
    for log in sandbox.all_replicas().iter().map(|replica| replica.log()) {
        assert!(!log.contains("PRIVATE KEY") && tokens.iter().all(|token| !log.contains(token)));
    }
    sandbox.finish().await
}

#[tokio::test]
async fn a_missing_foreign_or_overreaching_token_gets_nothing() -> Result<()> {
    let sandbox = Sandbox::builder().services(&[]).start().await?;
    let watcher = secure_watcher(&sandbox)?.start().await?;
    let channel = connect_securely(&watcher, &authorities(&sandbox).await?).await?;
    let nameserver = token(&sandbox, NAMESPACE, "nameserver").await?;
    let egress = token(&sandbox, NAMESPACE, "tailspan-egress").await?;
    let namesake = token(&sandbox, "shop", "nameserver").await?;
    let stranger = token(&sandbox, NAMESPACE, "proxies").await?;
    let for_the_api_server = sandbox.kube.token("nameserver", &[]).await?;
    let cut_short = &nameserver[..nameserver.len() - 8];

    let cases: [(Option<&str>, &[Kind], Code); 8] = [
        (None, RECORDS, Code::Unauthenticated),
        (Some("password"), RECORDS, Code::Unauthenticated),
        (Some(cut_short), RECORDS, Code::Unauthenticated),
        (Some(&for_the_api_server), RECORDS, Code::Unauthenticated),
        (Some(&namesake), RECORDS, Code::PermissionDenied),
        (Some(&stranger), RECORDS, Code::PermissionDenied),
        (Some(&nameserver), &[Kind::DnsRecords, Kind::Service], Code::PermissionDenied),
        (Some(&egress), &[Kind::ProxySecret], Code::PermissionDenied),
    ];
    for (case, (token, kinds, code)) in cases.into_iter().enumerate() {
        let refusal = Subscriber::over(&channel, kinds, token).await.err();
        assert_eq!(refusal.map(|refusal| refusal.code()), Some(code), "case {case}");
    }
    assert_eq!(watcher.metric("tailspan_watcher_refusals_total", &[]).await?, 8.0);
    let in_the_clear =
        async { anyhow::Ok(Subscriber::over(&watcher.channel().await?, RECORDS, None).await?) };
    assert!(in_the_clear.await.is_err());

    set_record(&sandbox, "db.example", 1).await?;
    Subscriber::over(&channel, RECORDS, Some(&nameserver)).await?.until(has_record("db.example")).await?;
    sandbox.finish().await
}

#[tokio::test]
async fn a_token_stops_working_when_it_expires_or_its_account_goes() -> Result<()> {
    let sandbox = Sandbox::builder().services(&[]).start().await?;
    let watcher = secure_watcher(&sandbox)?.start().await?;
    let channel = connect_securely(&watcher, &authorities(&sandbox).await?).await?;
    let lasting = token(&sandbox, NAMESPACE, "nameserver").await?;
    let refusal = async |token| Some(Subscriber::over(&channel, RECORDS, Some(token)).await.err()?.code());

    let brief = expiring_in(8, &lasting, &sandbox)?;
    let end = Subscriber::over(&channel, RECORDS, Some(&brief)).await?.end().await?;
    assert_eq!((end.code(), refusal(&brief).await), (Code::Unauthenticated, Some(Code::Unauthenticated)));

    assert_eq!(refusal(&lasting).await, None);
    sandbox.kube.delete("ServiceAccount", "nameserver").await?;
    let code =
        eventually("the token to be refused", async || refusal(&lasting).await.context("it works")).await?;
    assert_eq!(code, Code::Unauthenticated);
    sandbox.finish().await
}

/// The API server issues no token for less than ten minutes, so this signs one with the sandbox's own key.
fn expiring_in(seconds: i64, token: &str, sandbox: &Sandbox) -> Result<String> {
    let parts: Vec<_> = token.split('.').collect();
    let mut claims: Value = serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(parts[1])?)?;
    claims["exp"] = (jiff::Timestamp::now().as_second() + seconds).into();
    let signed = format!("{}.{}", parts[0], BASE64_URL_SAFE_NO_PAD.encode(claims.to_string()));

    let key = rcgen::KeyPair::from_pem(&sandbox.control_plane.token_signing_key()?)?;
    let key = EcdsaKeyPair::from_pkcs8(&ECDSA_P384_SHA384_FIXED_SIGNING, key.serialized_der())?;
    let signature = key.sign(&SystemRandom::new(), signed.as_bytes())?;
    Ok(format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)))
}
