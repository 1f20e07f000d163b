//! Back and forth with a running provisioner, and one object of each kind that needs more than a new owner.

use reqwest::Method;
use tailspan_sandbox::Service;

use super::*;

/// Stopped, as after a migration.
const STOPPED: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: edge, namespace: tailscale}
spec:
  replicas: 0
  selector: {matchLabels: {app: edge}}
  template:
    metadata: {labels: {app: edge}}
    spec:
      containers:
        - name: operator
          image: example.com/operator:v1.102.3
          env:
            - {name: PROXY_IMAGE, value: 'tailscale/tailscale:v1.102.3'}
            - {name: OPERATOR_SECRET, value: edge}
            - {name: APISERVER_PROXY, value: noauth}
";
const GROUP: &str = "
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroup
metadata:
  name: kube-apiserver
  labels: {app.kubernetes.io/part-of: tailspan}
  annotations: {tailspan.io/operator-hostname: tailscale-operator}
spec: {type: kube-apiserver, kubeAPIServer: {mode: noauth}}
";
const OTHERS: &str = "
apiVersion: tailscale.com/v1alpha1
kind: Recorder
metadata: {name: audit}
spec: {enableUI: true, statefulSet: {pod: {serviceAccount: {name: named}}}}
---
{apiVersion: tailscale.com/v1alpha1, kind: PeerRelay, metadata: {name: relay}, spec: {replicas: 2}}
---
{apiVersion: tailscale.com/v1alpha1, kind: ProxyGroupPolicy, metadata: {name: groups, namespace: default}, spec: {egress: [out]}}
";
const RELAY: &str = "peerrelay-relay";
const SECOND_DEVICE: &str = "tailscale-operator-proxy";

async fn serve(sandbox: &Sandbox, inherited: &str) -> Result<()> {
    sandbox.kube.apply(GROUP).await?;
    let group =
        sandbox.kube.wait_condition("ProxyGroup", "kube-apiserver", "ProxyGroupReady", "True").await?;
    assert_eq!(group["status"]["url"], "https://tailscale-operator.sandbox.ts.net");
    assert!(sandbox.tailnet.is_connected(inherited));
    Ok(())
}

async fn assert_given_back(sandbox: &Sandbox, state: &Value) -> Result<()> {
    assert!(sandbox.kube.find("ProxyGroup", "kube-apiserver").await?.is_none());
    for kind in ["Pod", "StatefulSet", "Secret", "ConfigMap"] {
        let left = sandbox.kube.list(kind, "tailscale.com/parent-resource=kube-apiserver").await?;
        assert!(left.is_empty(), "{kind} {} is left", left[0].name());
    }
    assert_eq!(sandbox.kube.get("Secret", "edge").await?["data"], state["data"]);
    assert_eq!(replicas(sandbox, "edge").await?, 1);
    Ok(())
}

async fn other_pods(sandbox: &Sandbox) -> Result<Vec<String>> {
    let mut uids = Vec::new();
    for name in ["audit-0", "peerrelay-relay-0", "peerrelay-relay-1"] {
        uids.push(sandbox.kube.get("Pod", name).await?.uid().to_owned());
    }
    Ok(uids)
}

/// What the relay's StatefulSet would be after the operator's apply for one replica.
async fn scaled_down_by_the_operator(sandbox: &Sandbox) -> Result<Value> {
    let live = sandbox.kube.get("StatefulSet", RELAY).await?;
    let (spec, template) = (&live["spec"], &live["spec"]["template"]);
    let container = json!({"name": "tailscaled", "image": template["spec"]["containers"][0]["image"]});
    let pod = json!({"containers": [container], "volumes": [template["spec"]["volumes"][0]]});
    let template = json!({"metadata": template["metadata"], "spec": pod});
    let spec = json!({"replicas": 1, "selector": spec["selector"], "template": template});
    let applied =
        json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": RELAY}, "spec": spec});
    let path = sandbox.kube.path("StatefulSet", RELAY).await?
        + "?fieldManager=peerrelay-reconciler&force=true&dryRun=All";
    sandbox.kube.send(Method::PATCH, &path, "application/apply-patch+yaml", &applied).await
}

/// Whether the API server admits a Service with these annotations.
async fn admits(sandbox: &Sandbox, annotations: Value) -> bool {
    let service =
        json!({"metadata": {"name": "db", "annotations": annotations}, "spec": {"ports": [{"port": 80}]}});
    sandbox.kube.post("/api/v1/namespaces/default/services?dryRun=All", &service).await.is_ok()
}

/// The operator replaces ours with one that fails on an object without annotations.
async fn write_the_operators_policy(sandbox: &Sandbox) -> Result<()> {
    let expression = "object.metadata.annotations[?'tailscale.com/proxy-group'].orValue('out') == 'out'";
    let spec = json!({"matchConditions": null, "validations": [{"expression": expression}]});
    let patch = json!({"metadata": {"annotations": null}, "spec": spec});
    sandbox.kube.patch("ValidatingAdmissionPolicy", "ts-egress-default", patch).await?;
    eventually("the operator's policy to deny", async || {
        ensure!(!admits(sandbox, Value::Null).await);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn the_operator_gets_back_its_device_and_every_kind_with_or_without_a_provisioner() -> Result<()> {
    let builder = Sandbox::builder().services(&[Service::Watcher, Service::Provisioner]);
    let sandbox =
        builder.env("TAILSPAN_FORWARDER_IMAGE", "forwarder").env("OPERATOR_SECRET", "edge").start().await?;
    let (kube, tailnet, provisioner) =
        (&sandbox.kube, &sandbox.tailnet, sandbox.replica(Service::Provisioner)?);
    tailnet.allow_every_tag();
    let inherited = sandbox.seed_operator("edge", "tailscale-operator").await?;
    let state = kube.get("Secret", "edge").await?;
    kube.apply(&format!("{STOPPED}---{OTHERS}")).await?;
    sandbox.add_tailnet("lab").await?;
    serve(&sandbox, &inherited.id).await?;
    for (kind, id) in [("Recorder", "audit"), ("PeerRelay", "relay"), ("ProxyGroupPolicy", "default/groups")]
    {
        kube.wait_condition(kind, id, &format!("{kind}Ready"), "True").await?;
    }
    let pods = other_pods(&sandbox).await?;

    // Here the provisioner is a process, which the command cannot scale down.
    let stop_when_done = async {
        kube.wait_gone("ProxyGroup", "kube-apiserver").await?;
        provisioner.stop().await
    };
    let (told, _) = tokio::try_join!(migrate(&sandbox, "--back --apply", 0), stop_when_done)?;
    assert!(
        told.contains("peerrelay-relay was made or last changed") && !told.contains("audit will"),
        "{told}"
    );
    assert_given_back(&sandbox, &state).await?;
    assert!(matches!(&tailnet.deleted_devices()[..], [it] if it.hostname == SECOND_DEVICE));
    let recorder = kube.get("Recorder", "audit").await?;
    for (kind, name) in [
        ("Secret", "audit-0"),
        ("Secret", "audit-auth-0"),
        ("ServiceAccount", "named"),
        ("StatefulSet", "audit"),
    ] {
        let metadata = kube.get(kind, name).await?["metadata"].take();
        let owner = &metadata["ownerReferences"][0];
        assert!(owner["uid"] == recorder.uid() && owner["blockOwnerDeletion"] == true, "{metadata}");
        assert!(!metadata["labels"].to_string().contains("tailscale.com/"), "{metadata}");
    }
    assert!(kube.list("ConfigMap", "tailscale.com/managed").await?.is_empty());
    assert!(kube.get("ProxyGroupPolicy", "default/groups").await?.items_at("/status/conditions").is_empty());
    assert_eq!(scaled_down_by_the_operator(&sandbox).await?.items_at("/spec/template/spec/volumes").len(), 1);

    write_the_operators_policy(&sandbox).await?;
    assert!(migrate(&sandbox, "--apply", 0).await?.contains("keeps its device"));
    eventually("the mended policy", async || {
        ensure!(admits(&sandbox, Value::Null).await);
        Ok(())
    })
    .await?;
    assert!(!admits(&sandbox, json!({"tailscale.com/proxy-group": "other"})).await);
    provisioner.start().await?;
    serve(&sandbox, &inherited.id).await?;
    kube.wait_for("Secret", "audit-0", |it| it["metadata"]["ownerReferences"].is_null()).await?;

    provisioner.stop().await?;
    let told = migrate(&sandbox, "--back --apply", 0).await?;
    assert!(told.contains(&format!("the device {SECOND_DEVICE}.sandbox.ts.net stays")), "{told}");
    assert_given_back(&sandbox, &state).await?;
    assert!(migrate(&sandbox, "--back --apply", 0).await?.contains("nothing to change"));
    assert_eq!((other_pods(&sandbox).await?, tailnet.deleted_devices().len()), (pods, 1));
    sandbox.finish().await
}
