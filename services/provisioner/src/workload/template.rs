//! The Pod templates that a workload may have: its program's, with the class and then Tailspan's additions.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Container, EnvVar, PodSpec, PodTemplateSpec, ResourceRequirements};
use serde_json::{Value, json};
use tailspan_children::naming::matching;
use tailspan_children::parts::{requests, spread_over_nodes};
use tailspan_reconcile::manifest::canonical;
use tailspan_resources::{ClassContainer, MAX_REPLICAS};

use super::meaning::default_pull_policy;
use super::{CONFIG_VOLUME, Layout, Workload, userspace};

/// Each costs the kubelet a watch.
const LEAST_ROOM: u32 = 8;

/// The template with its class, and none of our additions.
fn classed(workload: &Workload, image: &str, replicas: u32) -> PodTemplateSpec {
    let mut template = workload.program.pod(workload, image, replicas);
    let (metadata, shared) = (template.metadata.get_or_insert_default(), workload.metadata(""));
    add_missing(&mut metadata.labels, workload.pod_labels().iter().chain(&workload.selector()));
    add_missing(&mut metadata.annotations, shared.annotations.iter().flatten());
    apply_class(workload, &mut template);
    if workload.is_userspace {
        userspace::restrict(&mut template);
    }
    template
}

/// [`classed`] with ever more of our additions. A running Pod may be at any of these, and a new one gets the last.
pub fn stages(workload: &Workload, image: &str, replicas: u32) -> [Value; 5] {
    let plain = classed(workload, image, replicas);
    // With any, going back to the Tailscale operator would replace the Pod, and its recordings with it.
    if workload.layout() == Layout::Recorder {
        return std::array::from_fn(|_| json!(plain));
    }
    let extended = |template: &PodTemplateSpec, replicas, is_spread| {
        let mut template = template.clone();
        extend_pod(workload, replicas, is_spread, template.spec.get_or_insert_default());
        template
    };
    let sized = |mut template: PodTemplateSpec| {
        if let Some(container) = template.spec.get_or_insert_default().containers.first_mut() {
            set_resources(container, workload.class.container());
        }
        json!(template)
    };
    let exact = extended(&plain, replicas, replicas > 1);
    let roomy = workload.is_scalable.then(|| with_room(workload, image, replicas));
    // A Pod that has lost its siblings may stay as it was made for them.
    let [among_others, last] = [replicas.max(2), replicas].map(|replicas| {
        sized(roomy.as_ref().map_or_else(|| exact.clone(), |it| extended(it, replicas, true)))
    });
    [json!(plain), json!(exact), sized(exact), among_others, last]
}

/// A template cannot name a Secret by ordinal. This one mounts those of replicas that do not exist yet, too.
fn with_room(workload: &Workload, image: &str, replicas: u32) -> PodTemplateSpec {
    let live = workload.live["template"]["spec"]["volumes"].as_array().into_iter().flatten();
    let held = live.filter(|volume| volume["secret"]["optional"] == true).count();
    let room = replicas.max(held.try_into().unwrap_or(0)).clamp(LEAST_ROOM, MAX_REPLICAS).next_power_of_two();
    let mut template = classed(workload, image, room);
    let volumes = template.spec.iter_mut().flat_map(|pod| &mut pod.volumes).flatten();
    for secret in volumes.filter(|it| it.name.starts_with(CONFIG_VOLUME)).flat_map(|it| &mut it.secret) {
        secret.optional = Some(true);
    }
    template
}

pub fn apply_class(workload: &Workload, template: &mut PodTemplateSpec) {
    let (class, metadata) = (workload.class.pod(), template.metadata.get_or_insert_default());
    add_missing(&mut metadata.labels, &class.labels);
    add_missing(&mut metadata.annotations, &class.annotations);

    let pod = template.spec.get_or_insert_default();
    if workload.class.has_pod() {
        pod.priority_class_name = class.priority_class_name.as_ref().and_then(filled);
    }
    replace(&mut pod.affinity, class.affinity.clone());
    replace(&mut pod.dns_config, class.dns_config.clone());
    replace(&mut pod.dns_policy, class.dns_policy.as_ref().and_then(filled));
    replace(&mut pod.image_pull_secrets, filled(&class.image_pull_secrets));
    replace(&mut pod.node_name, class.node_name.as_ref().and_then(filled));
    replace(&mut pod.node_selector, filled(&class.node_selector));
    replace(&mut pod.security_context, class.security_context.clone());
    replace(&mut pod.tolerations, filled(&class.tolerations));
    replace(&mut pod.topology_spread_constraints, filled(&class.topology_spread_constraints));
    if let Some(container) = pod.containers.first_mut() {
        workload.program.apply_class(workload, container);
        apply_container_class(container, workload.class.container());
    }
    if let Some(init) = pod.init_containers.iter_mut().flatten().next() {
        apply_container_class(init, workload.class.init_container());
    }
}

fn apply_container_class(container: &mut Container, class: &ClassContainer) {
    for entry in &class.env {
        let variable = EnvVar { name: entry.name.clone(), value: entry.value.clone(), value_from: None };
        container.env.get_or_insert_default().push(variable);
    }
    replace(&mut container.image, class.image.as_ref().and_then(filled));
    replace(&mut container.image_pull_policy, class.image_pull_policy.as_ref().and_then(filled));
    replace(&mut container.security_context, class.security_context.clone());
    let ResourceRequirements { requests, limits, .. } = class.resources.clone().unwrap_or_default();
    let [requests, limits] = [requests, limits].map(|amounts| amounts.as_ref().and_then(filled));
    if requests.is_some() || limits.is_some() {
        let resources = container.resources.get_or_insert_default();
        replace(&mut resources.requests, requests);
        replace(&mut resources.limits, limits);
    }
}

fn extend_pod(workload: &Workload, replicas: u32, is_spread: bool, pod: &mut PodSpec) {
    pod.service_account_name = Some(workload.account_name().to_owned());
    if pod.priority_class_name.is_none() {
        pod.priority_class_name = workload.cx.settings.priority_class.clone();
    }
    let has_anti_affinity = pod.affinity.as_ref().is_some_and(|it| it.pod_anti_affinity.is_some());
    if is_spread && !has_anti_affinity {
        pod.topology_spread_constraints.get_or_insert(vec![spread_over_nodes(matching(workload.selector()))]);
    }
    keep_forwarding_script(workload, pod);
    workload.program.extend_pod(workload, replicas, pod);
}

/// A Tailscale operator after v1.102 turns forwarding on without `sysctl`, which some of its images lack.
fn keep_forwarding_script(workload: &Workload, pod: &mut PodSpec) {
    let live = workload.live["template"]["spec"]["initContainers"][0]["args"][0].as_str();
    if let Some((init, script)) = pod.init_containers.iter_mut().flatten().next().zip(live)
        && script.contains("/proc/sys/net/ipv4/ip_forward")
    {
        init.args = Some(vec![script.to_owned()]);
    }
}

/// Requests near what an idle proxy uses, and no pull at each start, which a registry's outage would stop.
fn set_resources(container: &mut Container, class: &ClassContainer) {
    // A request above the class's limit would be refused.
    if canonical(&json!({"resources": class.resources})) == json!({}) {
        container.resources = requests("20m", "64Mi");
    }
    if class.image_pull_policy.as_ref().and_then(filled).is_none() {
        container.image_pull_policy =
            container.image.as_deref().map(|image| default_pull_policy(image).into());
    }
}

/// Adds the labels or annotations whose keys `map` lacks.
pub fn add_missing<'e>(
    map: &mut Option<BTreeMap<String, String>>,
    extra: impl IntoIterator<Item = (&'e String, &'e String)>,
) {
    for (key, value) in extra {
        map.get_or_insert_default().entry(key.clone()).or_insert_with(|| value.clone());
    }
}

/// An empty field of a class changes nothing.
fn filled<T: Clone + Default + PartialEq>(value: &T) -> Option<T> {
    (*value != T::default()).then(|| value.clone())
}

fn replace<T>(field: &mut Option<T>, value: Option<T>) {
    *field = value.or(field.take());
}
