//! `kubectl scale` and the real autoscaler, on parents whose manifests have no `replicas`.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use anyhow::ensure;
use serde_json::{Value, json};
use tailspan_sandbox::kube::parse_manifests;
use tailspan_sandbox::{Json, NAMESPACE, Process, Result, Sandbox, eventually, program, repository};

const CONNECTOR: &str = "
apiVersion: tailscale.com/v1alpha1
kind: Connector
metadata: {name: elastic, annotations: {tailspan.io/autoscale: 'true'}}
spec: {exitNode: true, hostnamePrefix: exit}
";
/// The group in the example has it too, so a selector must tell the two kinds apart.
const NAME: &str = "elastic";

#[tokio::test]
async fn kubectl_and_an_autoscaler_resize_a_group_and_a_connector_and_replace_no_pod() -> Result<()> {
    let sandbox = Sandbox::start().await?;
    let example = fs::read_to_string(repository().join("deploy/examples/autoscaling/group.yaml"))?;
    let [group, autoscaler] = &parse_manifests(&example)?[..] else { panic!() };
    let _controller = start_autoscaling(&sandbox)?;
    let connector = serde_saphyr::from_str(CONNECTOR)?;
    tokio::try_join!(resize(&sandbox, group, 2, autoscaler), resize(&sandbox, &connector, 1, autoscaler))?;
    // The autoscaler adds the Pods 3 and 4 before Tailspan knows of them, so they may start before their config exists.
    for exit in sandbox.node.crashes() {
        let is_the_autoscalers = exit.pod.ends_with("-3") || exit.pod.ends_with("-4");
        assert!(is_the_autoscalers && exit.reason.starts_with("no usable file"), "{exit:?}");
    }
    // Each went from five replicas to two, and lost no other device on the way.
    eventually("the spare devices to go", async || {
        let counts = (sandbox.tailnet.devices().len(), sandbox.tailnet.deleted_devices().len());
        ensure!(counts == (4, 6), "{counts:?}");
        Ok(())
    })
    .await?;
    sandbox.finish().await
}

/// The sandbox's controller manager leaves this controller out. It needs no metrics to keep to its bounds.
fn start_autoscaling(sandbox: &Sandbox) -> Result<Process> {
    let mut command = Command::new(program("kube-controller-manager")?);
    command
        .env_clear()
        .arg(format!("--kubeconfig={}", sandbox.kubeconfig().display()))
        .args(["--secure-port=0", "--leader-elect=false", "--horizontal-pod-autoscaler-sync-period=1s"])
        .arg("--controllers=horizontal-pod-autoscaler-controller");
    Process::spawn(&mut command, &sandbox.logs().join("autoscaler.log"))
}

async fn resize(sandbox: &Sandbox, manifest: &Value, default: usize, autoscaler: &Value) -> Result<()> {
    let (kube, kind) = (&sandbox.kube, manifest.str_at("/kind"));
    kube.apply_json(manifest).await?;
    let mut running = wait_size(sandbox, kind, default).await?;
    let mut keeps_its_pods = async |size| {
        let now = wait_size(sandbox, kind, size).await?;
        ensure!(running.iter().zip(&now).all(|(old, new)| old == new), "{running:?} became {now:?}");
        running = now;
        Ok(())
    };
    let scale = async |size: usize| {
        let output =
            sandbox.run(program("kubectl")?, &["scale", kind, NAME, &format!("--replicas={size}")]).await?;
        ensure!(output.status.success(), "{output:?}");
        Ok(())
    };

    scale(3).await?;
    keeps_its_pods(3).await?;

    let mut autoscaler = autoscaler.clone();
    let id = kind.to_lowercase();
    autoscaler["metadata"]["name"] = json!(id);
    autoscaler["spec"]["scaleTargetRef"]["name"] = json!(stateful_set(sandbox, kind).await?.name());
    for (min, max, size) in [(5, 6, 5), (2, 4, 4)] {
        (autoscaler["spec"]["minReplicas"], autoscaler["spec"]["maxReplicas"]) = (json!(min), json!(max));
        kube.apply_json(&autoscaler).await?;
        keeps_its_pods(size).await?;
        // As a sync by Argo CD or Flux would.
        assert_eq!(kube.apply_json(manifest).await?["spec"]["replicas"], size);
    }

    // Within the autoscaler's bounds, the parent still decides.
    scale(2).await?;
    keeps_its_pods(2).await
}

async fn stateful_set(sandbox: &Sandbox, kind: &str) -> Result<Value> {
    let selector = format!("tailscale.com/parent-resource-type={}", kind.to_lowercase());
    let mut sets = sandbox.kube.list("StatefulSet", &selector).await?;
    ensure!(sets.len() == 1, "there are {} StatefulSets", sets.len());
    Ok(sets.remove(0))
}

/// Waits until the parent is ready at this size, and gives its Pods' UIDs by their names.
async fn wait_size(sandbox: &Sandbox, kind: &str, size: usize) -> Result<BTreeMap<String, String>> {
    let kube = &sandbox.kube;
    eventually(&format!("the {kind} to have {size} replicas"), async || {
        let (parent, set) = (kube.get(kind, NAME).await?, stateful_set(sandbox, kind).await?);
        let (ready, status) = (parent.condition(&format!("{kind}Ready")), &parent["status"]);
        let is_current = ready["observedGeneration"] == parent["metadata"]["generation"];
        ensure!(
            is_current && ready["status"] == "True" && status.items_at("/devices").len() == size,
            "{status}"
        );
        ensure!(set.annotation("tailspan.io/replicas") == size.to_string(), "{}", set["metadata"]);
        // Until the StatefulSet has caught up, a rollout could still be ahead.
        let rollout = &set["status"];
        ensure!(rollout["observedGeneration"] == set["metadata"]["generation"], "{rollout}");
        ensure!(rollout["updatedReplicas"] == size && rollout["readyReplicas"] == size, "{rollout}");

        let scale = kube.get(kind, &format!("{NAMESPACE}/{NAME}/scale")).await?;
        ensure!(scale["spec"]["replicas"] == size && scale["status"]["replicas"] == size, "{scale}");
        let selected = kube.list("Pod", scale.str_at("/status/selector")).await?;
        let pods =
            BTreeMap::from_iter(selected.iter().map(|pod| (pod.name().to_owned(), pod.uid().to_owned())));
        let names = (0..size).map(|ordinal| format!("{}-{ordinal}", set.name()));
        ensure!(pods.keys().cloned().eq(names), "the selector matches {pods:?}");
        Ok(pods)
    })
    .await
}
