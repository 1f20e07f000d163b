//! The finished Pod template, and whether the live one may stay.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tailspan_formats::egress::HEALTH_PORT;
use tailspan_reconcile::manifest::canonical;
use tailspan_resources::{ClassContainer, names};

use super::{Proxy, Purpose, meaning, pod::variable};

const DEBUG_PORT: u32 = 9001;
const ACME_STAGING: &str = "https://acme-staging-v02.api.letsencrypt.org/directory";
/// For kube-proxy to stop routing to the Pod, the hook's own 10 s, and tailscaled's 25 s to stop.
const DRAIN_SECONDS: u32 = 90;

impl Proxy<'_> {
    /// The live template if it means the same, with or without our additions. So no proxy is restarted for
    /// them: they come with its next real change.
    pub fn template(&self, replicas: u32, live: &Value) -> Value {
        let wanted = self.classed_template(replicas);
        if self.is_ours(&wanted, replicas, live) || self.stands_in_for(&wanted, live) {
            return live.clone();
        }
        let [.., mut template] = self.stages(&wanted, replicas);
        if let Some(restarted) = live["metadata"]["annotations"].get(meaning::RESTARTED_AT) {
            template["metadata"]["annotations"][meaning::RESTARTED_AT] = restarted.clone();
        }
        template
    }

    pub(super) fn classed_template(&self, replicas: u32) -> Value {
        let mut template = self.plain_template(replicas);
        self.apply_class(&mut template);
        template
    }

    pub(super) fn is_ours(&self, wanted: &Value, replicas: u32, live: &Value) -> bool {
        let live = meaning::of(live);
        self.stages(wanted, replicas).iter().rev().any(|stage| meaning::of(stage) == live)
    }

    /// The template with ever more of our additions. A running proxy may be at any of these.
    fn stages(&self, wanted: &Value, replicas: u32) -> [Value; 3] {
        let mut with_ours = wanted.clone();
        self.add_ours(&mut with_ours["spec"], replicas);
        let mut with_resources = with_ours.clone();
        self.add_resources(&mut with_resources["spec"]["containers"][0]);
        [wanted.clone(), with_ours, with_resources]
    }

    /// Requests near what an idle proxy uses, and no pull at each start, which a registry's outage would stop.
    fn add_resources(&self, container: &mut Value) {
        let class = json!(self.class.container());
        // A request above the class's limit would be refused.
        if canonical(&class)["resources"].is_null() {
            container["resources"] = json!({"requests": {"cpu": "20m", "memory": "64Mi"}});
        }
        if canonical(&class)["imagePullPolicy"].is_null() {
            let image = container["image"].as_str().unwrap_or_default();
            container["imagePullPolicy"] = json!(meaning::default_pull_policy(image));
        }
    }

    fn add_ours(&self, spec: &mut Value, replicas: u32) {
        spec["serviceAccountName"] = json!(self.account_name());
        if spec["priorityClassName"].is_null() && !self.settings.priority_class.is_empty() {
            spec["priorityClassName"] = json!(self.settings.priority_class);
        }
        let placed =
            !spec["topologySpreadConstraints"].is_null() || !spec["affinity"]["podAntiAffinity"].is_null();
        if replicas > 1 && !placed {
            spec["topologySpreadConstraints"] = json!([{
                "maxSkew": 1,
                "topologyKey": "kubernetes.io/hostname",
                "whenUnsatisfiable": "ScheduleAnyway",
                "labelSelector": {"matchLabels": self.selector()},
            }]);
        }
        // A lone Pod has no sibling to drain to, so its hook never ends and a longer wait is a longer outage.
        if replicas > 1 && self.drains_before_stopping() {
            spec["terminationGracePeriodSeconds"] = json!(DRAIN_SECONDS);
        }
        // While egress is down the gate pauses a rollout, rightly: nobody would route to the new Pod.
        if self.purpose == Purpose::EgressGroup {
            spec["readinessGates"] = json!([{"conditionType": names::EGRESS_READINESS_GATE}]);
        } else if self.purpose.hosts_services() {
            spec["readinessGates"] = json!([{"conditionType": names::SERVICES_READINESS_GATE}]);
        }
        // This proxy's state can say that it advertises before it has logged in, so the gate is not enough.
        if self.serves_api() {
            let health = json!({"path": "/healthz", "port": HEALTH_PORT});
            spec["containers"][0]["readinessProbe"] = json!({"httpGet": health, "periodSeconds": 3});
        }
    }

    pub(super) fn apply_class(&self, template: &mut Value) {
        let pod = self.class.pod();
        add_missing(&mut template["metadata"]["labels"], &pod.labels);
        add_missing(&mut template["metadata"]["annotations"], &pod.annotations);

        let spec = &mut template["spec"];
        if self.class.has_pod() {
            spec["priorityClassName"] = Value::Null;
        }
        // The other fields of a class's `pod` are named as in a Pod's spec.
        let ours = ["labels", "annotations", "tailscaleContainer", "tailscaleInitContainer"];
        for (field, value) in json!(pod).as_object().into_iter().flatten() {
            if !ours.contains(&field.as_str()) && value != "" {
                spec[field] = value.clone();
            }
        }
        self.open_ports(&mut spec["containers"][0]);
        overlay(&mut spec["containers"][0], self.class.container());
        if let Some(init) = spec.pointer_mut("/initContainers/0") {
            overlay(init, self.class.init_container());
        }
    }

    fn open_ports(&self, container: &mut Value) {
        let own_address = |port| match self.settings.ipv6_pods {
            true => format!("[$(POD_IP)]:{port}"),
            false => format!("$(POD_IP):{port}"),
        };
        if self.class.debug() && !self.purpose.forwards_its_pod_address() {
            push(&mut container["env"], variable("TS_DEBUG_ADDR_PORT", &own_address(DEBUG_PORT)));
            push(
                &mut container["env"],
                variable("TS_TAILSCALED_EXTRA_ARGS", "--debug=$(TS_DEBUG_ADDR_PORT)"),
            );
            push(&mut container["ports"], json!({"name": "debug", "containerPort": DEBUG_PORT}));
        }
        if self.serves_metrics() {
            // Given POD_IPS, the proxy brackets this address by itself.
            push(&mut container["env"], variable("TS_LOCAL_ADDR_PORT", &format!("$(POD_IP):{HEALTH_PORT}")));
            push(&mut container["env"], variable("TS_ENABLE_METRICS", "true"));
            push(&mut container["ports"], json!({"name": "metrics", "containerPort": HEALTH_PORT}));
        }
        if self.class.uses_staging_certificates() && self.purpose.gets_certificates() {
            push(&mut container["env"], variable("TS_DEBUG_ACME_DIRECTORY_URL", ACME_STAGING));
        }
    }
}

fn overlay(container: &mut Value, class: &ClassContainer) {
    for entry in &class.env {
        push(&mut container["env"], json!(entry));
    }
    let class = json!(class);
    for field in ["image", "imagePullPolicy", "securityContext"] {
        if let Some(value) = class.get(field).filter(|value| *value != "") {
            container[field] = value.clone();
        }
    }
    for field in ["requests", "limits"] {
        if let Some(amounts) = class["resources"].get(field).filter(|amounts| **amounts != json!({})) {
            container["resources"][field] = amounts.clone();
        }
    }
}

pub(super) fn add_missing(map: &mut Value, extra: &BTreeMap<String, String>) {
    for (key, value) in extra {
        if map[key].is_null() {
            map[key] = json!(value);
        }
    }
}

fn push(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        _ => *list = json!([item]),
    }
}
