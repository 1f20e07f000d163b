//! Traces, shadows and canaries, for each of these kinds.

use std::collections::BTreeSet;

use tailspan_sandbox::{Span, Trace, tailnets};

use super::*;

/// One of each kind, named `name`. The Tailnet's credentials are applied at once.
async fn objects(sandbox: &Sandbox, name: &str) -> Result<[Value; 4]> {
    let tailnet = sandbox.connect_tailnet(name, Tailnet::start().await?);
    sandbox.kube.apply_json(&tailnets::credentials(name, &tailnet)).await?;
    Ok([
        tailnets::resource(name, &tailnet),
        custom("Recorder", name, json!({"enableUI": true, "tailnet": name})),
        custom("PeerRelay", name, json!({"hostnamePrefix": "relay", "tailnet": name})),
        custom("ProxyGroupPolicy", &format!("{name}/{name}"), json!({"ingress": ["in"]})),
    ])
}

async fn create(sandbox: &Sandbox, objects: &[Value]) -> Result<()> {
    for object in objects {
        sandbox.kube.apply_json(object).await?;
        wait_ready(sandbox, object.str_at("/kind"), &object.id()).await?;
    }
    Ok(())
}

/// Waits until the creation is a whole trace with a span for each of `steps`, and no reconcile is in another.
async fn assert_one_trace(sandbox: &Sandbox, object: &Value, steps: &[&str]) -> Result<()> {
    let kind = object.str_at("/kind");
    let is = |span: &Span, name: &str| {
        span.name == name && span.attributes.get("tailspan.object.name").is_some_and(|it| it == object.name())
    };
    eventually(&format!("one whole trace of the {kind}"), async || {
        let mut traces = sandbox.traces.all();
        traces.retain(|trace| trace.spans.iter().any(|span| is(span, &format!("reconcile {kind}"))));
        traces.retain(|trace| !repeats_a_refresh(trace));
        let drawn = Vec::from_iter(traces.iter().map(ToString::to_string)).join("\n");
        let [trace] = &traces[..] else { anyhow::bail!("there are {}:\n{drawn}", traces.len()) };
        ensure!(
            trace.root().is_some_and(|root| is(root, &format!("{kind} added"))),
            "the root differs:\n{drawn}"
        );
        ensure!(trace.orphans().is_empty(), "a parent is missing:\n{drawn}");
        for step in steps {
            ensure!(trace.spans.iter().any(|span| span.name.contains(step)), "no {step} in:\n{drawn}");
        }
        Ok(())
    })
    .await
}

/// For any kind, a timer repeats the refresh of a Pod's files after the change has ended.
fn repeats_a_refresh(trace: &Trace) -> bool {
    let is_part = |span: &Span| {
        ["reconcile ", "wait for the queue", "PATCH /api/v1/namespaces/{namespace}/pods/"]
            .iter()
            .any(|start| span.name.starts_with(start))
    };
    trace.spans.iter().all(is_part)
}

/// The keys that a replica has written for, by its log.
fn worked_on(replica: &Replica) -> BTreeSet<String> {
    let writes = replica.log_records().into_iter().filter(|line| line["level"] == "INFO");
    writes.filter_map(|line| Some(line["key"].as_str()?.to_owned())).collect()
}

#[tokio::test]
async fn each_kind_has_one_trace_for_a_change_agrees_with_a_shadow_and_follows_the_canary_label() -> Result<()>
{
    let sandbox = start(builder()).await?;
    let plain = objects(&sandbox, "plain").await?;
    create(&sandbox, &plain).await?;
    sandbox.audit.settle_with_node(QUIET).await?;
    let steps: [&[&str]; 4] = [
        &["/tailnets/{name}/status"],
        &["/keys", "/statefulsets", "/recorders/{name}/status"],
        &["/keys", "/statefulsets", "/services", "/peerrelays/{name}/status"],
        &["/validatingadmissionpolicybindings", "/proxygrouppolicies/{name}/status"],
    ];
    for (object, steps) in plain.iter().zip(steps) {
        assert_one_trace(&sandbox, object, steps).await?;
    }

    let shadow = add(&sandbox, Service::Provisioner).await?.env("TAILSPAN_SHADOW", true).start().await?;
    create(&sandbox, &objects(&sandbox, "watched").await?).await?;
    sandbox.audit.settle_with_node(QUIET).await?;
    eventually("the shadow's verdict to be good", async || {
        let (status, found) = sandbox.tailspan_json(&["canary", "provisioner", "--track", "shadow"]).await?;
        ensure!(status == 0 && found["compared"]["creations"].as_u64() > Some(0), "{found:#}");
        Ok(())
    })
    .await?;
    assert_eq!(shadow.metric("tailspan_shadow_differences_total", &[]).await?, 0.0, "{}", shadow.log());
    shadow.stop().await?;

    let stable = sandbox.replica(Service::Provisioner)?;
    let canary = add(&sandbox, Service::Provisioner).await?.env("TAILSPAN_TRACK", "canary");
    canary.env("TAILSPAN_CANARY_PERCENT", 0).start().await?;
    eventually("the two to see each other", async || {
        for replica in [&stable, &canary] {
            ensure!(replica.metric("tailspan_replicas", &[]).await? == 2.0, "one is alone");
        }
        Ok(())
    })
    .await?;
    let mut pinned = objects(&sandbox, "pinned").await?;
    pinned.iter_mut().for_each(|it| it["metadata"]["labels"] = json!({"tailspan.io/track": "canary"}));
    create(&sandbox, &pinned).await?;
    let (ours, theirs) = (worked_on(&canary), worked_on(&stable));
    for object in &pinned {
        assert!(ours.contains(&format!("{} {}", object.str_at("/kind"), object.id())), "{ours:?}");
    }
    assert!(ours.iter().all(|key| key.contains("pinned")), "{ours:?}");
    assert!(!theirs.iter().any(|key| key.contains("pinned")), "{theirs:?}");
    finish(sandbox).await
}
