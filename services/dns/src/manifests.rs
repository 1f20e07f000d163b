//! The objects that run the nameserver.

use serde_json::{Value, json};
use tailspan_children::naming::{child_metadata_json, owned_by_json};
use tailspan_proto::{Deployment, DnsConfig, Kinded, Parent, ParentKind};
use tailspan_reconcile::manifest::{Manifest, same};
use tailspan_resources::{Nameserver, names};

use crate::resolv_conf::{self, ResolvConf};
use crate::zones::Zones;

pub const DEFAULT_IMAGE: &str = concat!("tailspan-dns:", env!("CARGO_PKG_VERSION"));
const PORT: u16 = 1053;
const ADMIN_PORT: u16 = 8080;
/// Long enough for every node to stop sending queries to a Pod that is ending.
const DRAIN_SECONDS: u16 = 5;

/// What our own nameserver is told.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub image: String,
    pub zones: Zones,
    pub watchers: Vec<String>,
    /// How this process resolves the watchers' names.
    pub cluster_dns: ResolvConf,
    /// Also for an image that a DNSConfig names.
    pub pull_secrets: Vec<String>,
}

pub fn metadata(name: &str, config: &DnsConfig, namespace: &str) -> Value {
    let mut metadata =
        child_metadata_json(name, &Parent::new(ParentKind::DnsConfig, "", &config.meta().name));
    metadata["labels"][names::PARENT_NAMESPACE] = json!(namespace);
    metadata["labels"]["app.kubernetes.io/name"] = json!("tailscale");
    metadata["labels"]["app.kubernetes.io/component"] = json!(names::NAMESERVER);
    metadata["ownerReferences"] = owned_by_json("DNSConfig", config.meta());
    metadata
}

/// Tailscale's operator uses the same, and a Deployment's selector cannot change.
pub fn selector() -> Value {
    json!({ "app": names::NAMESERVER })
}

pub fn service(metadata: &Value, cluster_ip: Option<&str>) -> Value {
    let port = |name, protocol| json!({ "name": name, "protocol": protocol, "port": 53, "targetPort": PORT });
    let mut spec = json!({ "selector": selector(), "ports": [port("udp", "UDP"), port("tcp", "TCP")] });
    if let Some(ip) = cluster_ip {
        spec["clusterIP"] = json!(ip);
    }
    json!({ "metadata": metadata, "spec": spec })
}

pub fn deployment(metadata: &Value, spec: &Nameserver, template: Value) -> Value {
    json!({
        "metadata": metadata,
        "spec": {
            "replicas": spec.replicas.unwrap_or(2),
            "revisionHistoryLimit": 5,
            "selector": { "matchLabels": selector() },
            "strategy": { "type": "RollingUpdate", "rollingUpdate": { "maxUnavailable": 0, "maxSurge": 1 } },
            "template": template,
        },
    })
}

/// The image that a DNSConfig asks for in place of ours.
pub fn named_image(spec: &Nameserver) -> Option<String> {
    let image = spec.image.as_ref()?;
    let [repo, tag] =
        [&image.repo, &image.tag].map(|part| part.as_deref().map(str::trim).filter(|p| !p.is_empty()));
    repo.or(tag)?;
    Some(format!("{}:{}", repo.unwrap_or("tailscale/k8s-nameserver"), tag.unwrap_or("stable")))
}

pub fn template(spec: &Nameserver, settings: &Settings, live: Option<&Deployment>) -> Value {
    let cannot_pull = !settings.pull_secrets.is_empty() && live.is_some_and(|live| live.ready_replicas == 0);
    let live = live.map(|live| live.body()["spec"]["template"].take()).unwrap_or_default();
    let named = named_image(spec);
    let mut template = plain_template(spec, named.as_deref().unwrap_or(&settings.image));
    // Such as the one by which `kubectl rollout restart` works.
    template["metadata"]["annotations"] = live["metadata"]["annotations"].clone();
    // What Tailscale's operator left running is not restarted just to gain our additions.
    if named.is_some() && !cannot_pull && same(&template, &live) {
        return template;
    }
    let pod = &mut template["spec"];
    match named {
        None => run_ours(pod, settings),
        Some(_) => roll_gently(&mut pod["containers"][0]),
    }
    pod["imagePullSecrets"] = settings.pull_secrets.iter().map(|name| json!({ "name": name })).collect();
    // Counting the Pods of one revision only, as a rollout could otherwise end with all on one node.
    pod["topologySpreadConstraints"] = json!([{
        "maxSkew": 1,
        "topologyKey": "kubernetes.io/hostname",
        "whenUnsatisfiable": "ScheduleAnyway",
        "labelSelector": { "matchLabels": selector() },
        "matchLabelKeys": ["pod-template-hash"],
    }]);
    template
}

fn plain_template(spec: &Nameserver, image: &str) -> Value {
    let pod = spec.pod.clone().unwrap_or_default();
    let port = |name, protocol| json!({ "name": name, "protocol": protocol, "containerPort": PORT });
    json!({
        "metadata": { "labels": selector() },
        "spec": {
            "serviceAccountName": names::NAMESERVER,
            "affinity": pod.affinity,
            "nodeSelector": pod.node_selector,
            "tolerations": pod.tolerations,
            "containers": [{
                "name": names::NAMESERVER,
                "image": image,
                "imagePullPolicy": "IfNotPresent",
                "ports": [port("tcp", "TCP"), port("udp", "UDP")],
                "volumeMounts": [{ "name": names::DNS_RECORDS, "mountPath": "/config" }],
            }],
            "volumes": [{ "name": names::DNS_RECORDS, "configMap": { "name": names::DNS_RECORDS } }],
        },
    })
}

fn roll_gently(container: &mut Value) {
    container["readinessProbe"] = json!({ "tcpSocket": { "port": PORT }, "periodSeconds": 2 });
    container["lifecycle"] = json!({ "preStop": { "sleep": { "seconds": DRAIN_SECONDS } } });
}

fn run_ours(pod: &mut Value, settings: &Settings) {
    pod["automountServiceAccountToken"] = json!(false);
    pod["enableServiceLinks"] = json!(false);
    // The user is the image's, or the one that OpenShift assigns.
    pod["securityContext"] = json!({ "runAsNonRoot": true, "seccompProfile": { "type": "RuntimeDefault" } });
    // The node's resolvers are those that cluster DNS asked before it was told to ask us.
    pod["dnsPolicy"] = json!("Default");
    push(&mut pod["volumes"], watcher_volume());

    let container = &mut pod["containers"][0];
    let probe =
        |path, period| json!({ "httpGet": { "path": path, "port": "admin" }, "periodSeconds": period });
    container["command"] = json!(["tailspan-dns"]);
    container["args"] = json!(["serve"]);
    let cluster_dns: Vec<_> = settings.cluster_dns.servers.iter().map(ToString::to_string).collect();
    container["env"] = json!([
        { "name": "TAILSPAN_WATCHER", "value": settings.watchers.join(",") },
        { "name": "TAILSPAN_DNS_ZONES", "value": settings.zones.to_string() },
        { "name": "TAILSPAN_DNS_DRAIN", "value": format!("{DRAIN_SECONDS}s") },
        { "name": "TAILSPAN_DNS_UPSTREAMS", "value": resolv_conf::PATH },
        { "name": "TAILSPAN_DNS_CLUSTER_SERVERS", "value": cluster_dns.join(",") },
        { "name": "TAILSPAN_DNS_CLUSTER_SEARCH", "value": settings.cluster_dns.search.join(",") },
    ]);
    container["readinessProbe"] = probe("/readyz", 2);
    container["livenessProbe"] = probe("/healthz", 10);
    container["resources"] = json!({ "requests": { "cpu": "10m", "memory": "32Mi" } });
    container["securityContext"] = json!({
        "allowPrivilegeEscalation": false,
        "capabilities": { "drop": ["ALL"] },
        "readOnlyRootFilesystem": true,
    });
    push(&mut container["ports"], json!({ "name": "admin", "containerPort": ADMIN_PORT }));
    let mount = json!({ "name": "watcher", "mountPath": "/var/run/secrets/tailspan", "readOnly": true });
    push(&mut container["volumeMounts"], mount);
}

/// A token that only the watcher accepts, and its CA. That is optional, so that the Pod starts without us.
fn watcher_volume() -> Value {
    let token = json!({ "audience": "tailspan-watcher", "expirationSeconds": 3600, "path": "token" });
    let ca =
        json!({ "name": "tailspan-ca", "optional": true, "items": [{ "key": "ca.crt", "path": "ca.crt" }] });
    json!({ "name": "watcher", "projected": { "sources": [{ "serviceAccountToken": token }, { "configMap": ca }] } })
}

fn push(list: &mut Value, item: Value) {
    if let Value::Array(items) = list {
        items.push(item);
    }
}
