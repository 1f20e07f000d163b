//! `tailspan migrate` with the real Helm. A small chart stands in for the Tailscale operator's: it has the same
//! names, and nothing runs in its Pod.

mod kinds;

use std::fs;

use anyhow::ensure;
use serde_json::{Value, json};
use tailspan_sandbox::{Json, Result, Sandbox, eventually, program, repository};

const OPERATOR: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: FULL_NAME, namespace: tailscale}
spec:
  replicas: 1
  selector: {matchLabels: {app: FULL_NAME}}
  template:
    metadata: {labels: {app: FULL_NAME}}
    spec:
      serviceAccountName: default
      containers:
        - name: operator
          image: example.com/operator:v1.96.5
          env:
            - {name: PROXY_IMAGE, value: 'example.com/proxy:1.90'}
            - {name: APISERVER_PROXY, value: 'true'}
            - {name: OPERATOR_HOSTNAME, value: prod}
            - {name: OPERATOR_SECRET, value: FULL_NAME}
      volumes: [{name: oauth, secret: {secretName: FULL_NAME-oauth}}]
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: kube-apiserver-auth-proxy, namespace: tailscale}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: tailscale-auth-proxy}
rules: [{apiGroups: [''], resources: [users, groups], verbs: [impersonate]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: tailscale-auth-proxy}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tailscale-auth-proxy}
subjects: [{kind: ServiceAccount, name: default, namespace: tailscale}]
---
apiVersion: v1
kind: Secret
metadata: {name: FULL_NAME-oauth, namespace: tailscale}
stringData: {client_id: id, client_secret: hunter2}
---
{apiVersion: v1, kind: Secret, metadata: {name: lab, namespace: tailscale}, stringData: {client_id: id, audience: lab}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: proxies, namespace: tailscale}, imagePullSecrets: [{name: pull}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: proxies, namespace: tailscale}
rules: [{apiGroups: [''], resources: [secrets], verbs: ['*']}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: proxies, namespace: tailscale}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: proxies}
subjects: [{kind: ServiceAccount, name: proxies, namespace: tailscale}]
---
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: tailscale}, spec: {controller: tailscale.com/ts-ingress}}
";
const PROXY: &str = "
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: ts-web
  namespace: tailscale
  labels:
    tailscale.com/managed: 'true'
    tailscale.com/parent-resource-type: svc
    tailscale.com/parent-resource-ns: shop
    tailscale.com/parent-resource: web
spec:
  replicas: 0
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      serviceAccountName: proxies
      containers:
        - name: tailscale
          image: example.com/proxy:1.90
          env: [{name: TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR, value: /etc/tsconfig}]
";
const KINDS: [(&str, &str); 6] = [
    ("Connector", "connectors"),
    ("DNSConfig", "dnsconfigs"),
    ("ProxyClass", "proxyclasses"),
    ("ProxyGroup", "proxygroups"),
    ("Recorder", "recorders"),
    ("Tailnet", "tailnets"),
];
/// What neither side's uninstall may take with it. FULL_NAME is that of the operator.
const IN_USE: [(&str, &str); 13] = [
    ("Connector", "router"),
    ("Recorder", "audit"),
    ("Tailnet", "lab"),
    ("Secret", "lab"),
    ("CustomResourceDefinition", "proxygroups.tailscale.com"),
    ("IngressClass", "tailscale"),
    ("Secret", "FULL_NAME-oauth"),
    ("ServiceAccount", "proxies"),
    ("Role", "proxies"),
    ("RoleBinding", "proxies"),
    ("ServiceAccount", "kube-apiserver-auth-proxy"),
    ("ClusterRole", "tailscale-auth-proxy"),
    ("ClusterRoleBinding", "tailscale-auth-proxy"),
];

/// Runs a command line that must end with `status`, and gives all that it printed.
pub async fn tailspan(sandbox: &Sandbox, line: &str, status: i32) -> Result<String> {
    run(sandbox, &sandbox.binary("tailspan"), line, status).await
}

async fn run(sandbox: &Sandbox, program: &std::path::Path, line: &str, status: i32) -> Result<String> {
    let output = sandbox.run(program, &line.split(' ').collect::<Vec<_>>()).await?;
    let text = String::from_utf8([output.stdout, output.stderr].concat())?;
    ensure!(output.status.code() == Some(status), "`{line}` ended with {}:\n{text}", output.status);
    Ok(text)
}

async fn helm(sandbox: &Sandbox, line: &str) -> Result<String> {
    run(sandbox, &program("helm")?, &format!("-n tailscale {line}"), 0).await
}

async fn migrate(sandbox: &Sandbox, flags: &str, status: i32) -> Result<String> {
    let line = format!("migrate --values-file {} {flags}", sandbox.path("pinned.yaml").display());
    tailspan(sandbox, line.trim(), status).await
}

fn crd((kind, plural): (&str, &str)) -> String {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let spec = json!({
        "group": "tailscale.com",
        "scope": "Cluster",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": "v1alpha1", "served": true, "storage": true, "schema": schema}],
    });
    let metadata = json!({"name": format!("{plural}.tailscale.com")});
    let crd = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": metadata, "spec": spec});
    format!("---\n{}", serde_saphyr::to_string(&crd).unwrap())
}

fn custom(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "tailscale.com/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// `install` is a Helm command line, in which CHART stands for the chart. Without one, kubectl installs it.
async fn with_operator(name: &str, install: Option<&str>) -> Result<Sandbox> {
    let sandbox = Sandbox::builder().without_crds().services(&[]).start().await?;
    fs::create_dir_all(sandbox.path("old/templates"))?;
    sandbox.write_file("old/Chart.yaml", "{apiVersion: v2, name: old, version: 1.0.0}")?;
    let manifest = sandbox.write_file(
        "old/templates/all.yaml",
        OPERATOR.replace("FULL_NAME", name) + &KINDS.map(crd).concat(),
    )?;
    match install {
        Some(line) => helm(&sandbox, &line.replace("CHART", &sandbox.path("old").to_string_lossy())).await?,
        None => run(&sandbox, &program("kubectl")?, &format!("apply -f {}", manifest.display()), 0).await?,
    };
    for (_, plural) in KINDS {
        let name = format!("{plural}.tailscale.com");
        sandbox
            .kube
            .wait_for("CustomResourceDefinition", &name, |it| it.condition("Established")["status"] == "True")
            .await?;
    }
    for (kind, name, spec) in [
        ("Connector", "router", json!({"exitNode": true})),
        ("Recorder", "audit", json!({"enableUI": true, "newer": true})),
        ("Tailnet", "lab", json!({"loginUrl": "http://127.0.0.1:1", "credentials": {"secretName": "lab"}})),
    ] {
        sandbox.kube.apply_json(&custom(kind, name, spec)).await?;
    }
    sandbox.kube.wait_for("Deployment", name, |it| it["status"]["availableReplicas"] == 1).await?;
    Ok(sandbox)
}

async fn install_tailspan(sandbox: &Sandbox) -> Result<String> {
    let (chart, values) = (repository().join("deploy/chart"), sandbox.path("pinned.yaml"));
    let (chart, values) = (chart.display(), values.display());
    helm(
        sandbox,
        &format!("upgrade --install tailspan {chart} -f {values} --set images.registry=registry.example"),
    )
    .await
}

async fn in_use(sandbox: &Sandbox, operator: &str, pointer: &str) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for (kind, name) in IN_USE {
        let object = sandbox.kube.get(kind, &name.replace("FULL_NAME", operator)).await?;
        ensure!(!object.is_terminating(), "{kind} {name} is being deleted");
        found.push(object.str_at(pointer).to_owned());
    }
    Ok(found)
}

async fn assert_stands_in(sandbox: &Sandbox) -> Result<()> {
    let group = sandbox.kube.get("ProxyGroup", "kube-apiserver").await?;
    assert_eq!(group["metadata"]["annotations"]["tailspan.io/operator-hostname"], "prod");
    assert_eq!(group["spec"]["kubeAPIServer"]["mode"], "auth");
    Ok(())
}

async fn replicas(sandbox: &Sandbox, deployment: &str) -> Result<Value> {
    Ok(sandbox.kube.get("Deployment", deployment).await?["spec"]["replicas"].take())
}

/// Waits until the API server's answers, for a proxy's state and for the credential, are as expected.
async fn proxies_may_update(sandbox: &Sandbox, expected: [bool; 2]) -> Result<()> {
    eventually("the rights of the account proxies", async || {
        for (secret, is_expected) in ["ts-web-0", "edge-oauth"].into_iter().zip(expected) {
            let about =
                json!({"namespace": "tailscale", "verb": "update", "resource": "secrets", "name": secret});
            let spec =
                json!({"user": "system:serviceaccount:tailscale:proxies", "resourceAttributes": about});
            let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
            let review = sandbox.kube.post(path, &json!({"spec": spec})).await?;
            ensure!(review["status"]["allowed"] == is_expected, "{review}");
        }
        Ok(())
    })
    .await
}

#[tokio::test]
async fn nothing_changes_in_a_dry_run_a_refusal_or_over_the_users_own_file() -> Result<()> {
    let sandbox = with_operator("operator", Some("install old CHART")).await?;
    let before = in_use(&sandbox, "operator", "/metadata/resourceVersion").await?;
    let listed = migrate(&sandbox, "", 0).await?;
    assert!(
        IN_USE[3..]
            .iter()
            .all(|(kind, name)| listed.contains(kind)
                && listed.contains(&name.replace("FULL_NAME", "operator"))),
        "{listed}"
    );
    assert!(
        listed.contains("dry run") && !listed.contains("hunter2") && !sandbox.path("pinned.yaml").exists()
    );
    for told in [
        "https://prod.",
        "It is down from",
        "Recorder audit sets spec.newer",
        "of Tailnet lab must also trust",
    ] {
        assert!(listed.contains(told), "{listed}");
    }
    assert!(migrate(&sandbox, "--apply -n default", 1).await?.contains("Pass -n tailscale"));

    let own = sandbox.write_file("pinned.yaml", "mine: true")?;
    assert!(migrate(&sandbox, "--apply", 2).await?.contains("holds something else"));
    assert_eq!(fs::read_to_string(own)?, "mine: true");

    sandbox.kube.apply(&PROXY.replace("TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR", "OLDER")).await?;
    let refused: Value = serde_json::from_str(&migrate(&sandbox, "--apply -o json", 1).await?)?;
    assert!(
        refused.str_at("/refusals/0").starts_with("StatefulSet tailscale/ts-web is from before"),
        "{refused}"
    );
    assert_eq!(in_use(&sandbox, "operator", "/metadata/resourceVersion").await?, before);
    assert_eq!(replicas(&sandbox, "operator").await?, 1);
    sandbox.finish().await
}

#[tokio::test]
async fn either_release_can_be_uninstalled_and_installed_without_losing_anything() -> Result<()> {
    // Renamed, and as Helm 3 installs it.
    let sandbox = with_operator("edge", Some("install old CHART --server-side=false")).await?;
    let before = in_use(&sandbox, "edge", "/metadata/uid").await?;
    sandbox.kube.apply(PROXY).await?;
    migrate(&sandbox, "--apply", 0).await?;
    proxies_may_update(&sandbox, [true, false]).await?;
    assert!(sandbox.kube.list("Pod", "app=edge").await?.is_empty());
    assert!(migrate(&sandbox, "--apply", 0).await?.contains("nothing to change"));
    install_tailspan(&sandbox).await?;
    let provisioner = sandbox.kube.get("Deployment", "tailspan-provisioner").await?;
    for carried in [r#""example.com/proxy:1.90""#, r#""secretName":"edge-oauth""#, r#""value":"edge""#] {
        assert!(provisioner.to_string().contains(carried), "{provisioner}");
    }
    assert_stands_in(&sandbox).await?;
    assert_eq!(
        sandbox.kube.get("ServiceAccount", "proxies").await?["imagePullSecrets"],
        json!([{"name": "pull"}])
    );
    assert_eq!(sandbox.kube.get("Recorder", "audit").await?["spec"]["newer"], true);

    proxies_may_update(&sandbox, [true, false]).await?;

    let uninstalled = helm(&sandbox, "uninstall old").await?;
    // Helm 4 also spares what another release owns. Helm 3 has only the policy to go by.
    assert!(
        uninstalled.contains("resource policy") && uninstalled.contains("[Secret] edge-oauth"),
        "{uninstalled}"
    );
    assert!(sandbox.kube.find("Deployment", "edge").await?.is_none());
    assert_eq!(in_use(&sandbox, "edge", "/metadata/uid").await?, before);

    migrate(&sandbox, "--back --upstream-release again --apply", 0).await?;
    assert!(sandbox.kube.find("Role", "ts-web").await?.is_none());
    proxies_may_update(&sandbox, [true, true]).await?;
    assert_eq!(sandbox.kube.get("StatefulSet", "ts-web").await?["metadata"]["generation"], 1);
    helm(&sandbox, "uninstall tailspan --no-hooks").await?;
    assert!(sandbox.kube.find("ProxyGroup", "kube-apiserver").await?.is_none());
    helm(&sandbox, &format!("install again {}", sandbox.path("old").display())).await?;
    assert_eq!(in_use(&sandbox, "edge", "/metadata/uid").await?, before);
    sandbox.finish().await
}

#[tokio::test]
async fn a_plain_manifest_is_taken_over_resumed_given_back_taken_again_and_removed() -> Result<()> {
    let sandbox = with_operator("operator", None).await?;
    let before = in_use(&sandbox, "operator", "/metadata/uid").await?;
    let pod = sandbox.kube.list("Pod", "app=operator").await?.remove(0);
    sandbox.node.set_lingering(pod.name(), true);
    let cut_short = migrate(&sandbox, "--apply --timeout 1s", 2).await?;
    assert!(cut_short.contains(&format!("waiting for Pod {}", pod.id())), "{cut_short}");
    sandbox.node.set_lingering(pod.name(), false);
    assert!(!migrate(&sandbox, "--apply", 0).await?.contains("Hand over"));
    install_tailspan(&sandbox).await?;

    migrate(&sandbox, "--back --apply", 0).await?;
    assert_eq!([replicas(&sandbox, "operator").await?, replicas(&sandbox, "tailspan-dns").await?], [1, 0]);
    let manifest = sandbox.path("old/templates/all.yaml");
    run(&sandbox, &program("kubectl")?, &format!("apply -f {}", manifest.display()), 0).await?;

    migrate(&sandbox, "--apply", 0).await?;
    install_tailspan(&sandbox).await?;
    assert_stands_in(&sandbox).await?;
    assert_eq!([replicas(&sandbox, "operator").await?, replicas(&sandbox, "tailspan-dns").await?], [0, 1]);
    assert_eq!(in_use(&sandbox, "operator", "/metadata/uid").await?, before);

    // No service really runs here, so only an empty cluster can be cleared.
    let clear = "uninstall --everything --apply --confirm tailscale";
    assert!(tailspan(&sandbox, clear, 1).await?.contains("tailspan-provisioner is not running"));
    for (kind, name) in IN_USE[..3].iter().chain(&[("ProxyGroup", "kube-apiserver")]) {
        sandbox.kube.delete(kind, name).await?;
    }
    tailspan(&sandbox, clear, 0).await?;
    sandbox.kube.wait_gone("CustomResourceDefinition", "proxygroups.tailscale.com").await?;
    helm(&sandbox, "uninstall tailspan --no-hooks").await?;
    sandbox.finish().await
}
