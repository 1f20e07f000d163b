//! A listed object, held as JSON: most are read for a field or two, and some kinds have no type of ours.

use std::fmt;

use base64::prelude::*;
use kube::core::{ApiResource, GroupVersionKind};
use serde_json::Value;
use tailspan_resources::names;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    ClusterRole,
    ClusterRoleBinding,
    ConfigMap,
    Connector,
    CustomResourceDefinition,
    Deployment,
    DNSConfig,
    Ingress,
    IngressClass,
    Lease,
    PeerRelay,
    Pod,
    PodDisruptionBudget,
    ProxyClass,
    ProxyGroup,
    ProxyGroupPolicy,
    Recorder,
    ReplicaSet,
    Role,
    RoleBinding,
    Secret,
    Service,
    ServiceAccount,
    StatefulSet,
    Tailnet,
}

impl Kind {
    /// The custom resources that Tailspan serves. A class comes after its users.
    pub const CUSTOM: [Self; 4] = [Self::Connector, Self::ProxyGroup, Self::DNSConfig, Self::ProxyClass];

    pub fn resource(self) -> ApiResource {
        use Kind::*;
        let (group, version) = match self {
            ConfigMap | Pod | Secret | Service | ServiceAccount => ("", "v1"),
            Deployment | ReplicaSet | StatefulSet => ("apps", "v1"),
            ClusterRole | ClusterRoleBinding | Role | RoleBinding => ("rbac.authorization.k8s.io", "v1"),
            Ingress | IngressClass => ("networking.k8s.io", "v1"),
            CustomResourceDefinition => ("apiextensions.k8s.io", "v1"),
            Lease => ("coordination.k8s.io", "v1"),
            PodDisruptionBudget => ("policy", "v1"),
            Connector | DNSConfig | PeerRelay | ProxyClass | ProxyGroup | ProxyGroupPolicy | Recorder
            | Tailnet => ("tailscale.com", "v1alpha1"),
        };
        ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, &format!("{self:?}")))
    }

    pub fn crd_name(self) -> String {
        let resource = self.resource();
        format!("{}.{}", resource.plural, resource.group)
    }
}

/// It has no `Debug`, as it may be a Secret.
#[derive(Clone)]
pub struct Object {
    pub kind: Kind,
    pub json: Value,
}

/// What is missing reads as empty.
impl Object {
    pub fn text(&self, pointer: &str) -> &str {
        self.json.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn items(&self, pointer: &str) -> &[Value] {
        self.json.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    pub fn name(&self) -> &str {
        self.text("/metadata/name")
    }

    pub fn namespace(&self) -> &str {
        self.text("/metadata/namespace")
    }

    pub fn label(&self, key: &str) -> &str {
        self.json["metadata"]["labels"][key].as_str().unwrap_or_default()
    }

    pub fn annotation(&self, key: &str) -> &str {
        self.json["metadata"]["annotations"][key].as_str().unwrap_or_default()
    }

    pub fn is_terminating(&self) -> bool {
        !self.text("/metadata/deletionTimestamp").is_empty()
    }

    /// Whether an operator made it for some parent.
    pub fn is_child(&self) -> bool {
        self.label(names::MANAGED) == "true"
    }

    /// Whether it is the child of a parent with a proxy of its own, and not of a group.
    pub fn is_standalone(&self) -> bool {
        ["svc", "ingress", "connector"].contains(&self.label(names::PARENT_TYPE))
    }

    /// The text under a key of a Secret.
    pub fn data(&self, key: &str) -> Option<String> {
        String::from_utf8(BASE64_STANDARD.decode(self.json["data"][key].as_str()?).ok()?).ok()
    }

    /// Of a Pod, or of a workload's template.
    pub fn pod_spec(&self) -> &Value {
        self.json.pointer("/spec/template/spec").unwrap_or(&self.json["spec"])
    }

    /// The `env` entry in effect. A sidecar may have been put ahead of the main container.
    pub fn variable(&self, name: &str) -> Option<&Value> {
        let containers = self.pod_spec()["containers"].as_array()?;
        containers
            .iter()
            .find_map(|container| container["env"].as_array()?.iter().rfind(|e| e["name"] == name))
    }

    /// The literal value of a variable.
    pub fn setting(&self, name: &str) -> &str {
        self.variable(name).and_then(|entry| entry["value"].as_str()).unwrap_or_default()
    }

    pub fn image(&self) -> &str {
        self.pod_spec()["containers"][0]["image"].as_str().unwrap_or_default()
    }

    pub fn account(&self) -> &str {
        self.pod_spec()["serviceAccountName"].as_str().unwrap_or_default()
    }

    pub fn replicas(&self) -> u64 {
        self.json["spec"]["replicas"].as_u64().unwrap_or(1)
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace() {
            "" => write!(f, "{:?} {}", self.kind, self.name()),
            namespace => write!(f, "{:?} {namespace}/{}", self.kind, self.name()),
        }
    }
}
