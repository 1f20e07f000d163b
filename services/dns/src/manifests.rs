//! The objects that run the nameserver.

use std::collections::BTreeMap;

use k8s_openapi::api::apps::v1 as apps;
use k8s_openapi::api::core::v1::*;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString::{self, Int};
use serde_json::{Value, json};
use tailspan_children::naming::{child_metadata, insert, map, matching, owned_by};
use tailspan_children::parts::{self, container_port, mount, service_port, variable};
use tailspan_proto::{Deployment, DnsConfig, Kinded, Parent, ParentKind};
use tailspan_reconcile::manifest::{Manifest, same};
use tailspan_resources::Nameserver;
use tailspan_resources::names::{DNS_RECORDS, NAMESERVER, PARENT_NAMESPACE, TRACK};

use crate::resolv_conf::{self, ResolvConf};
use crate::zones::Zones;

pub const DEFAULT_IMAGE: &str = concat!("tailspan-dns:", env!("CARGO_PKG_VERSION"));
pub const CANARY: &str = "canary";
const PORT: i32 = 1053;
const ADMIN_PORT: i32 = 8080;
/// Long enough for every node to stop sending queries to a Pod that is ending.
const DRAIN_SECONDS: i64 = 5;

/// What our own nameserver is told.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub image: String,
    /// For one more Pod. Only a canary has one.
    pub canary_image: Option<String>,
    pub zones: Zones,
    pub watchers: Vec<String>,
    /// How this process resolves the watchers' names.
    pub cluster_dns: ResolvConf,
    /// These also apply to an image that a DNSConfig names.
    pub pull_secrets: Vec<String>,
}

pub fn metadata(name: &str, config: &DnsConfig, namespace: &str) -> ObjectMeta {
    let mut metadata = child_metadata(name, &Parent::new(ParentKind::DnsConfig, "", &config.meta().name));
    let [app, component] =
        [("app.kubernetes.io/name", "tailscale"), ("app.kubernetes.io/component", NAMESERVER)];
    insert(&mut metadata.labels, [(PARENT_NAMESPACE, namespace), app, component]);
    ObjectMeta { owner_references: owned_by("DNSConfig", config.meta()), ..metadata }
}

/// The admission policy that checks a DNSConfig's own pull Secrets applies only to a Deployment with this label.
pub fn label_pull_secrets(mut metadata: ObjectMeta, spec: &Nameserver) -> ObjectMeta {
    if spec.pod.as_ref().is_some_and(|pod| !pod.image_pull_secrets.is_empty()) {
        insert(&mut metadata.labels, [("tailspan.io/pull-secrets", "dnsconfig")]);
    }
    metadata
}

/// Tailscale's operator uses the same, and a Deployment's selector cannot change.
pub fn selector() -> BTreeMap<String, String> {
    map([("app", NAMESERVER)])
}

pub fn service(metadata: ObjectMeta, cluster_ip: Option<String>) -> Service {
    let ports = Some(vec![service_port("udp", "UDP", 53, PORT), service_port("tcp", "TCP", 53, PORT)]);
    parts::service(
        metadata,
        ServiceSpec { selector: Some(selector()), ports, cluster_ip, ..Default::default() },
    )
}

pub fn deployment(
    metadata: ObjectMeta,
    replicas: i32,
    labels: BTreeMap<String, String>,
    template: PodTemplateSpec,
) -> apps::Deployment {
    let rolling_update =
        Some(apps::RollingUpdateDeployment { max_unavailable: Some(Int(0)), max_surge: Some(Int(1)) });
    let spec = apps::DeploymentSpec {
        replicas: Some(replicas),
        revision_history_limit: Some(5),
        selector: matching(labels),
        strategy: Some(apps::DeploymentStrategy { type_: Some("RollingUpdate".into()), rolling_update }),
        template,
        ..Default::default()
    };
    apps::Deployment { metadata, spec: Some(spec), status: None }
}

/// Its Pod matches the selector of the Deployment `nameserver` too, which leaves alone what it does not own.
pub fn canary_deployment(metadata: ObjectMeta, mut template: PodTemplateSpec) -> apps::Deployment {
    let labels = map([("app", NAMESERVER), (TRACK, CANARY)]);
    template.metadata.get_or_insert_default().labels = Some(labels.clone());
    for container in template.spec.iter_mut().flat_map(|pod| &mut pod.containers) {
        container.env.get_or_insert_default().push(variable("TAILSPAN_TRACK", CANARY));
    }
    deployment(metadata, 1, labels, template)
}

/// The live Pod template of the Deployment `nameserver`, if a canary that has a Pod of its own is to leave it alone.
///
/// It does unless `wanted` has another image or placement. Those come from stable's settings and from the
/// DNSConfig, and the rest may be the canary's own idea.
pub fn spared_template(settings: &Settings, live: Option<&Deployment>, wanted: &Value) -> Option<Value> {
    let live = live.filter(|_| settings.canary_image.is_some())?.body()["spec"]["template"].clone();
    let is_the_configs = |secret: &&Value| settings.pull_secrets.iter().all(|name| secret["name"] != **name);
    let asked_for = |template: &Value| {
        let pod = &template["spec"];
        json!({
            "image": pod["containers"][0]["image"],
            "affinity": pod["affinity"],
            "imagePullSecrets": pod["imagePullSecrets"].as_array().map(|all| Vec::from_iter(all.iter().filter(is_the_configs))),
            "nodeSelector": pod["nodeSelector"],
            "tolerations": pod["tolerations"],
        })
    };
    same(&asked_for(&live), &asked_for(wanted)).then_some(live)
}

/// The image that a DNSConfig asks for in place of ours.
pub fn named_image(spec: &Nameserver) -> Option<String> {
    let image = spec.image.as_ref()?;
    let [repo, tag] =
        [&image.repo, &image.tag].map(|part| part.as_deref().map(str::trim).filter(|p| !p.is_empty()));
    repo.or(tag)?;
    Some(format!("{}:{}", repo.unwrap_or("tailscale/k8s-nameserver"), tag.unwrap_or("stable")))
}

pub fn template(spec: &Nameserver, settings: &Settings, live: Option<&Deployment>) -> PodTemplateSpec {
    let cannot_pull = !settings.pull_secrets.is_empty() && live.is_some_and(|live| live.ready_replicas == 0);
    // Others' annotations stay, such as the one by which `kubectl rollout restart` works.
    let annotations = live.and_then(|live| live.typed().spec?.template.metadata?.annotations);
    let metadata = Some(ObjectMeta { labels: Some(selector()), annotations, ..Default::default() });
    let template = |pod, container| {
        let spec = Some(PodSpec { containers: vec![container], ..pod });
        PodTemplateSpec { metadata: metadata.clone(), spec }
    };
    let named = named_image(spec);
    let (mut pod, mut container) = plain_pod(spec, named.as_deref().unwrap_or(&settings.image));
    let plain = template(pod.clone(), container.clone());
    if named.is_none() {
        run_ours(&mut pod, &mut container, settings);
    } else if !cannot_pull && live.is_some_and(|live| same(&json!(plain), &live.body()["spec"]["template"])) {
        // What Tailscale's operator left running is not restarted just to gain our additions.
        return plain;
    } else {
        // These let a rollout of another image lose no query.
        let tcp_socket = Some(TCPSocketAction { port: Int(PORT), host: None });
        container.readiness_probe = Some(Probe { tcp_socket, period_seconds: Some(2), ..Default::default() });
        let sleep =
            LifecycleHandler { sleep: Some(SleepAction { seconds: DRAIN_SECONDS }), ..Default::default() };
        container.lifecycle.get_or_insert_default().pre_stop = Some(sleep);
    }
    let pull_secrets = settings.pull_secrets.iter().cloned().map(|name| LocalObjectReference { name });
    let own = pod.image_pull_secrets.take().unwrap_or_default();
    pod.image_pull_secrets =
        Some(pull_secrets.filter(|secret| !own.contains(secret)).chain(own.clone()).collect());
    let mut spread = parts::spread_over_nodes(matching(selector()));
    // Only the Pods of one revision count, as a rollout could otherwise end with all on one node.
    spread.match_label_keys = Some(vec!["pod-template-hash".into()]);
    pod.topology_spread_constraints = Some(vec![spread]);
    template(pod, container)
}

/// The Pod as Tailscale's operator makes it, and its one container.
fn plain_pod(spec: &Nameserver, image: &str) -> (PodSpec, Container) {
    let placement = spec.pod.clone().unwrap_or_default();
    let pod = PodSpec {
        service_account_name: Some(NAMESERVER.into()),
        affinity: placement.affinity,
        node_selector: Some(placement.node_selector),
        tolerations: Some(placement.tolerations),
        image_pull_secrets: Some(placement.image_pull_secrets).filter(|secrets| !secrets.is_empty()),
        volumes: Some(vec![parts::config_map_volume(DNS_RECORDS, DNS_RECORDS)]),
        ..Default::default()
    };
    let container = Container {
        name: NAMESERVER.into(),
        image: Some(image.into()),
        image_pull_policy: Some("IfNotPresent".into()),
        ports: Some(vec![container_port("tcp", Some("TCP"), PORT), container_port("udp", Some("UDP"), PORT)]),
        volume_mounts: Some(vec![mount(DNS_RECORDS, "/config", None)]),
        ..Default::default()
    };
    (pod, container)
}

fn run_ours(pod: &mut PodSpec, container: &mut Container, settings: &Settings) {
    pod.automount_service_account_token = Some(false);
    pod.enable_service_links = Some(false);
    // The user is the image's, or the one that OpenShift assigns.
    let security = pod.security_context.get_or_insert_default();
    security.run_as_non_root = Some(true);
    security.seccomp_profile.get_or_insert_default().type_ = "RuntimeDefault".into();
    // The node's resolvers are those that cluster DNS asked before it was told to ask us.
    pod.dns_policy = Some("Default".into());
    pod.volumes.get_or_insert_default().push(watcher_volume());

    let cluster_dns = Vec::from_iter(settings.cluster_dns.servers.iter().map(ToString::to_string));
    container.command = Some(vec!["tailspan-dns".into()]);
    container.args = Some(vec!["serve".into()]);
    container.env = Some(vec![
        variable("TAILSPAN_WATCHER", &settings.watchers.join(",")),
        variable("TAILSPAN_DNS_ZONES", &settings.zones.to_string()),
        variable("TAILSPAN_DNS_DRAIN", &format!("{DRAIN_SECONDS}s")),
        variable("TAILSPAN_DNS_UPSTREAMS", resolv_conf::PATH),
        variable("TAILSPAN_DNS_CLUSTER_SERVERS", &cluster_dns.join(",")),
        variable("TAILSPAN_DNS_CLUSTER_SEARCH", &settings.cluster_dns.search.join(",")),
    ]);
    let probe = |path, seconds| parts::http_probe(path, IntOrString::String("admin".into()), seconds);
    (container.readiness_probe, container.liveness_probe) = (probe("/readyz", 2), probe("/healthz", 10));
    container.resources = parts::requests("10m", "32Mi");
    let security = container.security_context.get_or_insert_default();
    security.allow_privilege_escalation = Some(false);
    security.capabilities.get_or_insert_default().drop = Some(vec!["ALL".into()]);
    security.read_only_root_filesystem = Some(true);
    container.ports.get_or_insert_default().push(container_port("admin", None, ADMIN_PORT));
    let token = mount("watcher", "/var/run/secrets/tailspan", Some(true));
    container.volume_mounts.get_or_insert_default().push(token);
}

/// A token that only the watcher accepts, and its CA. The CA is optional, so that the Pod starts without us.
fn watcher_volume() -> Volume {
    let (audience, expiration_seconds) = (Some("tailspan-watcher".into()), Some(3600));
    let token = ServiceAccountTokenProjection { audience, expiration_seconds, path: "token".into() };
    let items = parts::only_key("ca.crt");
    let ca = ConfigMapProjection { name: "tailspan-ca".into(), optional: Some(true), items };
    let token = VolumeProjection { service_account_token: Some(token), ..Default::default() };
    let ca = VolumeProjection { config_map: Some(ca), ..Default::default() };
    let projected = Some(ProjectedVolumeSource { sources: Some(vec![token, ca]), default_mode: None });
    Volume { name: "watcher".into(), projected, ..Default::default() }
}
