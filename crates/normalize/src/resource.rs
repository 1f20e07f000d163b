//! The Kubernetes resources that Tailspan reads, and the kinds that each one feeds.

use kube::core::{ApiResource, GroupVersionKind};
use tailspan_proto::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Resource {
    Service,
    Ingress,
    Connector,
    ProxyGroup,
    ProxyClass,
    DnsConfig,
    EndpointSlice,
    Pod,
    Secret,
    ConfigMap,
    StatefulSet,
    Deployment,
    ServiceAccount,
    Role,
    RoleBinding,
    DisruptionBudget,
    ServiceMonitor,
    Node,
    Event,
    Definition,
}

/// Where a resource is listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// It has no namespace.
    Cluster,
    AllNamespaces,
    OwnNamespace,
}

struct Facts {
    resource: Resource,
    api_version: &'static str,
    kind: &'static str,
    plural: &'static str,
    reach: Reach,
    feeds: &'static [Kind],
}

macro_rules! facts {
    ($($resource:ident $api_version:literal $kind:literal $plural:literal $reach:ident [$($feeds:ident)*])*) => {
        impl Resource {
            pub const ALL: &[Resource] = &[$(Resource::$resource),*];

            fn facts(self) -> Facts {
                match self {
                    $(Resource::$resource => Facts {
                        resource: self,
                        api_version: $api_version,
                        kind: $kind,
                        plural: $plural,
                        reach: Reach::$reach,
                        feeds: &[$(Kind::$feeds),*],
                    },)*
                }
            }
        }
    };
}

facts! {
    Service "v1" "Service" "services" AllNamespaces [Service Backend ManagedService]
    Ingress "networking.k8s.io/v1" "Ingress" "ingresses" AllNamespaces [Ingress]
    Connector "tailscale.com/v1alpha1" "Connector" "connectors" Cluster [Connector]
    ProxyGroup "tailscale.com/v1alpha1" "ProxyGroup" "proxygroups" Cluster [ProxyGroup]
    ProxyClass "tailscale.com/v1alpha1" "ProxyClass" "proxyclasses" Cluster [ProxyClass]
    DnsConfig "tailscale.com/v1alpha1" "DNSConfig" "dnsconfigs" Cluster [DnsConfig]
    EndpointSlice "discovery.k8s.io/v1" "EndpointSlice" "endpointslices" AllNamespaces [EndpointSlice BackendSlice]
    Pod "v1" "Pod" "pods" OwnNamespace [Pod]
    Secret "v1" "Secret" "secrets" OwnNamespace [ProxySecret EgressReport IngressReport Certificate]
    ConfigMap "v1" "ConfigMap" "configmaps" OwnNamespace [ConfigMap EgressConfig DnsRecords Claim IngressConfig]
    StatefulSet "apps/v1" "StatefulSet" "statefulsets" OwnNamespace [StatefulSet]
    Deployment "apps/v1" "Deployment" "deployments" OwnNamespace [Deployment]
    ServiceAccount "v1" "ServiceAccount" "serviceaccounts" OwnNamespace [ServiceAccount]
    Role "rbac.authorization.k8s.io/v1" "Role" "roles" OwnNamespace [Role]
    RoleBinding "rbac.authorization.k8s.io/v1" "RoleBinding" "rolebindings" OwnNamespace [RoleBinding]
    DisruptionBudget "policy/v1" "PodDisruptionBudget" "poddisruptionbudgets" OwnNamespace [DisruptionBudget]
    ServiceMonitor "monitoring.coreos.com/v1" "ServiceMonitor" "servicemonitors" OwnNamespace [ServiceMonitor]
    Node "v1" "Node" "nodes" Cluster [Node]
    Event "v1" "Event" "events" OwnNamespace [PodRefusal]
    Definition "apiextensions.k8s.io/v1" "CustomResourceDefinition" "customresourcedefinitions" Cluster [ResourceDefinition]
}

impl Resource {
    /// The resource that feeds `kind`.
    pub fn of(kind: Kind) -> Option<Self> {
        Self::ALL
            .iter()
            .map(|resource| resource.facts())
            .find(|f| f.feeds.contains(&kind))
            .map(|f| f.resource)
    }

    pub fn from_type(api_version: &str, kind: &str) -> Option<Self> {
        Self::ALL
            .iter()
            .copied()
            .find(|resource| resource.api_version() == api_version && resource.kind() == kind)
    }

    pub fn kinds(self) -> &'static [Kind] {
        self.facts().feeds
    }

    pub fn api_version(self) -> &'static str {
        self.facts().api_version
    }

    /// As in a manifest's `kind`.
    pub fn kind(self) -> &'static str {
        self.facts().kind
    }

    pub fn plural(self) -> &'static str {
        self.facts().plural
    }

    pub fn reach(self) -> Reach {
        self.facts().reach
    }

    pub fn api(self) -> ApiResource {
        let (group, version) = self.api_version().split_once('/').unwrap_or(("", self.api_version()));
        ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, version, self.kind()), self.plural())
    }

    /// Keeps unrelated Secrets, such as the tailnet credentials, from even being read.
    pub fn label_selector(self) -> Option<&'static str> {
        (self == Self::Secret).then_some("tailscale.com/managed=true")
    }

    pub fn field_selector(self) -> Option<&'static str> {
        match self {
            Self::Event => Some("reason=FailedCreate,involvedObject.kind=StatefulSet"),
            Self::Definition => Some("metadata.name=servicemonitors.monitoring.coreos.com"),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_has_exactly_one_source() {
        for kind in Kind::ALL {
            let sources = Resource::ALL.iter().filter(|resource| resource.kinds().contains(kind));
            assert_eq!(sources.count(), 1, "{kind:?}");
        }
    }
}
