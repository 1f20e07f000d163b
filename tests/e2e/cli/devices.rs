//! `tailspan devices` beside a dead predecessor, a living one and strangers, and what `explain` says of names.

use std::time::Duration;

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use tailspan_sandbox::{Json, Result, Sandbox, Tailnet, eventually};

use super::{access, apply_example, blames, custom, expose, says};

const AGE: Duration = Duration::from_secs(3600);

/// Waits until the devices are these, each as "name state".
async fn lists(sb: &Sandbox, flags: &str, expected: &[&str]) -> Result<Value> {
    eventually(&format!("the devices to be {expected:?}"), async || {
        let (code, text) = sb.tailspan(format!("devices -o json {flags}").trim_end()).await?;
        ensure!(sb.tailnet.secrets().iter().all(|secret| !text.contains(secret)), "a secret is shown");
        let report: Value = serde_json::from_str(&text).context(text)?;
        let brief = |it: &Value| {
            format!("{} {}", it.str_at("/name").replace(".sandbox.ts.net", ""), it.str_at("/state"))
        };
        let found = Vec::from_iter(report.items_at("/devices").iter().map(brief));
        ensure!(code == Some(0) && found == expected, "{found:?}");
        Ok(report)
    })
    .await
}

#[tokio::test]
async fn devices_are_listed_and_only_orphans_and_kept_ones_are_pruned() -> Result<()> {
    let tailnet = Tailnet::start().await?;
    for (name, tag, is_connected) in [
        ("forgotten", "tag:dead", false),
        ("app", "tag:living", false),
        ("awake", "tag:living", true),
        ("stranger", "tag:k8s", false),
        ("laptop", "tag:people", false),
    ] {
        tailnet.plant_device(name, &[tag], AGE, is_connected);
    }
    let sb = (Sandbox::builder().tailnet(tailnet))
        .env("TAILSPAN_PREDECESSORS", "tag:dead,tag:living")
        .env("TAILSPAN_TAILNET_CHECK_INTERVAL", "1s")
        .env("TAILSPAN_ORPHAN_GRACE", "2s")
        .start()
        .await?;
    let (lab, access) = (sb.add_tailnet("lab").await?, access(&sb));
    lab.plant_device("stranger", &["tag:k8s"], AGE, false);
    apply_example(&sb, "devices/keep-device.yaml").await?;
    apply_example(&sb, "devices/ephemeral.yaml").await?;
    expose(&sb, "app", "hostname", "app").await?;
    custom(&sb, "Connector", "office", json!({"exitNode": true, "hostname": "office", "tailnet": "lab"}))
        .await?;
    says(&sb, "explain service/git -n default", &["lifetime: kept when", "✓ status"]).await?;
    says(&sb, "explain service/preview -n default", &["lifetime: ephemeral, by its annotation"]).await?;
    says(&sb, "explain service/app -n default", &["app is the name of device", "is connected"]).await?;

    sb.kube.delete("Service", "default/git").await?;
    blames(&sb, "service/git -n default", "manifest", "does not exist").await?;
    says(&sb, "explain service/git -n default", &["kept device: git.sandbox.ts.net", "keep-device=false"])
        .await?;
    let own = ["app-1 connected", "git kept", "preview connected", "office.lab.ts.net connected"];
    let others = [
        "app predecessor",
        "awake predecessor",
        "forgotten orphan",
        "stranger unknown",
        "stranger.lab.ts.net unknown",
    ];
    let report = lists(&sb, &access, &[&own[..], &others].concat()).await?;
    let preview = &report["devices"][2];
    assert_eq!((&preview["ephemeral"], preview.str_at("/parent")), (&json!(true), "Service default/preview"));
    assert!(
        preview.str_at("/pod").starts_with("ts-preview-")
            && preview.str_at("/addresses/0").starts_with("100.")
    );
    says(&sb, &format!("devices {access}"), &["connected, ephemeral", "Tailnet lab", "devices.predecessors"])
        .await?;

    // Without the credential's files, only the Tailnet's Secret can be read.
    let unread = ["app-1 unchecked", "git kept", "preview unchecked"];
    assert!(
        lists(&sb, "-n default", &unread).await?.str_at("/tailnets/0/problem").contains("--client-id-file")
    );
    let (code, text) = sb.tailspan("devices --prune --apply").await?;
    assert!(code == Some(1) && text.contains("keeps its orphans"), "{text}");
    let all = format!("devices --prune --include-kept {access}");
    says(&sb, &all, &["forgotten", "git", "add --apply --confirm tailscale"]).await?;
    assert_eq!(sb.tailspan(&format!("{all} --apply")).await?.0, Some(2));
    assert!(sb.tailnet.deleted_devices().is_empty());

    let deleted = || Vec::from_iter(sb.tailnet.deleted_devices().into_iter().map(|it| it.hostname));
    let (code, text) = sb.tailspan(&format!("devices --prune --apply {access}")).await?;
    assert_eq!((code, deleted()), (Some(0), vec!["forgotten".to_owned()]), "{text}");
    assert_eq!(sb.tailspan(&format!("{all} --apply --confirm tailscale")).await?.0, Some(0));
    lists(&sb, &format!("-n default {access}"), &["app-1 connected", "preview connected"]).await?;
    assert_eq!(deleted(), ["forgotten", "git"]);
    assert!(lab.deleted_devices().is_empty());

    // A device that stays connected for a while holds up its removal, and so the next proxy with its name.
    sb.node.set_lingering(preview.str_at("/pod"), true);
    sb.kube.delete("Service", "default/preview").await?;
    lists(&sb, &format!("-n default {access}"), &["app-1 connected", "preview leaving"]).await?;
    expose(&sb, "next", "hostname", "preview").await?;
    blames(&sb, "service/next -n default", "name", preview.str_at("/pod")).await?;
    sb.node.set_lingering(preview.str_at("/pod"), false);
    sb.finish().await
}
