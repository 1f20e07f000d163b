//! A release in a namespace that enforces the restricted Pod Security standard from first to last.

use std::fs;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tailspan_cluster_tests::helm::Helm;
use tailspan_sandbox::kube::parse_manifests;
use tailspan_sandbox::{Json, Mark, NAMESPACE, Sandbox, Service, eventually, repository};

use crate::{held, hooks, render, spawn_services};

const VALUES: &str = "
proxyConfig: {userspace: true}
devices: {installationTag: tag:here}
watchNamespaces: [default]
";
/// It has no annotation of Tailspan's, so it depends on the chart's value.
const PLAIN: &str = "standalone/expose.yaml";
const OUTBOUND: &str = "tailnet";

#[tokio::test]
async fn the_examples_run_there_and_only_its_own_policy_opens_an_outbound_proxy() -> Result<()> {
    let mut builder = Sandbox::builder().without_crds().services(&[]);
    let chart = render(VALUES).await?;
    for name in ["TAILSPAN_PROXY_USERSPACE", "TAILSPAN_INSTALLATION_TAG"] {
        builder = builder.service_env(Service::Provisioner, name, chart.env("provisioner")[name]);
    }
    // The first proxy waits for a verdict on the installation's tag.
    let sandbox = builder.env("TAILSPAN_TAILNET_CHECK_INTERVAL", "1s").start().await?;
    let (kube, helm) = (&sandbox.kube, Helm::new(NAMESPACE, &sandbox.kubeconfig()));
    sandbox.tailnet.allow_tag("tag:here");
    let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
    kube.patch("Namespace", NAMESPACE, json!({"metadata": {"labels": labels}})).await?;

    let notes = hooks::run(&sandbox, helm.run("install", VALUES, &[])).await?;
    assert!(notes.contains("userspace mode") && !notes.contains("enforce="), "{notes}");
    assert!(notes.contains("Every device gets tag:here"), "{notes}");
    spawn_services(&sandbox, "default").await?;
    sandbox.dns_config().await?;
    apply_examples(&sandbox).await?;
    let devices = sandbox.tailnet.devices();
    assert!(devices.iter().all(|device| device.tags.contains(&"tag:here".into())), "{devices:#?}");
    let ephemeral = devices.iter().filter(|device| device.ephemeral).map(|device| device.label());
    assert_eq!(Vec::from_iter(ephemeral), ["preview"]);
    assert_eq!(policies_that_open(&sandbox, OUTBOUND).await?, [format!("{OUTBOUND}-outbound")]);

    let more = ["--reuse-values", "--set=provisioner.canary.enabled=true,apiServerProxyConfig.mode=true"];
    let notes = hooks::run(&sandbox, helm.run("upgrade", "{}", &more)).await?;
    assert!(notes.contains("enforce=baseline"), "{notes}");
    eventually("each Deployment to have a Pod", async || {
        let (deployments, pods) = (kube.list("Deployment", "").await?, kube.list("Pod", "").await?);
        ensure!(deployments.len() == 6, "there are {}", deployments.len());
        for deployment in &deployments {
            let is_its = |pod: &Value| {
                pod.name().starts_with(&format!("{}-{}-", deployment.name(), pod.label("pod-template-hash")))
            };
            ensure!(pods.iter().any(is_its), "{} has the status {}", deployment.name(), deployment["status"]);
        }
        Ok(())
    })
    .await?;
    let denied = sandbox.audit.requests(Mark::START, |it| it.service().is_some() && it.code == 403)?;
    assert!(denied.is_empty() && sandbox.node.crashes().is_empty(), "{denied:#?}");

    hooks::run(&sandbox, helm.uninstall()).await?;
    assert_eq!(held(&sandbox).await?, [""; 0]);
    // The proxies run on, so the policy must too.
    assert_eq!(policies_that_open(&sandbox, OUTBOUND).await?, [format!("{OUTBOUND}-outbound")]);
    sandbox.finish().await
}

/// Applies the parents in the examples, and waits until each is ready.
async fn apply_examples(sandbox: &Sandbox) -> Result<()> {
    let examples = repository().join("deploy/examples");
    let mut text = fs::read_to_string(examples.join(PLAIN))?;
    for file in fs::read_dir(examples.join("userspace"))?.chain(fs::read_dir(examples.join("devices"))?) {
        text += &format!("---\n{}", fs::read_to_string(file?.path())?);
    }
    let mut parents = Vec::new();
    for object in parse_manifests(&text)?.iter().filter(|object| object["kind"] != "Job") {
        parents.push(sandbox.kube.apply_json(object).await?);
    }
    for parent in &parents {
        let kind = parent.str_at("/kind");
        let ready = format!("{}Ready", kind.replace("Service", "TailscaleProxy"));
        sandbox.kube.wait_condition(kind, &parent.id(), &ready, "True").await?;
    }
    Ok(())
}

/// Of the cluster's NetworkPolicies and the manual's for a default-deny namespace, those that let someone connect
/// to port 1080 of a group's Pods.
async fn policies_that_open(sandbox: &Sandbox, group: &str) -> Result<Vec<String>> {
    let mut policies = sandbox.kube.list("NetworkPolicy", "").await?;
    let page = fs::read_to_string(repository().join("docs/platforms.md"))?;
    for block in page.split("```").filter(|it| it.contains("kind: NetworkPolicy")) {
        policies.extend(parse_manifests(block.trim_start_matches("yaml"))?);
    }
    let opens = |rule: &Value| {
        rule["ports"].is_null() || rule.items_at("/ports").iter().any(|port| port["port"] == 1080)
    };
    let mut names = Vec::new();
    for policy in policies.iter().filter(|it| it["metadata"]["namespace"] == NAMESPACE) {
        let pods = sandbox.kube.list("Pod", &selector(&policy["spec"]["podSelector"])).await?;
        if policy.items_at("/spec/ingress").iter().any(opens)
            && pods.iter().any(|pod| pod.label("tailscale.com/parent-resource") == group)
        {
            names.push(policy.name().to_owned());
        }
    }
    Ok(names)
}

fn selector(selector: &Value) -> String {
    let labels = selector["matchLabels"].as_object().into_iter().flatten();
    let absent = selector.items_at("/matchExpressions").iter().map(|it| {
        assert_eq!(it["operator"], "DoesNotExist");
        format!("!{}", it.str_at("/key"))
    });
    Vec::from_iter(labels.map(|(key, value)| format!("{key}={}", value.str_at(""))).chain(absent)).join(",")
}
