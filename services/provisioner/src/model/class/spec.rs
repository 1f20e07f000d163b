//! A ProxyClass's spec, with its absent parts read as empty ones.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use tailspan_proto::ProxyClass;
use tailspan_resources::{
    ClassContainer, ClassPod, ClassStatefulSet, NodePortEndpoints, ProxyClassSpec, RecorderSpec,
};

/// The default changes nothing, and stands for "no class".
#[derive(Clone, Debug, Default)]
pub struct Class {
    spec: ProxyClassSpec,
    /// For its annotations.
    pub object: Option<ProxyClass>,
}

impl Class {
    pub fn parse(spec_json: &str) -> serde_json::Result<Self> {
        serde_json::from_str::<Option<_>>(spec_json)
            .map(|spec| Self { spec: spec.unwrap_or_default(), object: None })
    }

    /// A Recorder has no class, and says the same things in its own spec. Its variables are its program's to place.
    pub fn of_recorder(spec: &RecorderSpec) -> Self {
        let (set, pod) = (spec.stateful_set.clone().unwrap_or_default(), spec.pod());
        let container = pod.container.unwrap_or_default();
        let container = ClassContainer {
            image: container.image.filter(|image| !image.is_empty()),
            image_pull_policy: container.image_pull_policy,
            resources: container.resources,
            security_context: container.security_context,
            ..Default::default()
        };
        let pod = ClassPod {
            labels: pod.labels,
            annotations: pod.annotations,
            affinity: pod.affinity,
            tailscale_container: Some(container),
            security_context: pod.security_context,
            image_pull_secrets: pod.image_pull_secrets,
            node_selector: pod.node_selector,
            tolerations: pod.tolerations,
            ..Default::default()
        };
        let set = ClassStatefulSet { labels: set.labels, annotations: set.annotations, pod: Some(pod) };
        Self { spec: ProxyClassSpec { stateful_set: Some(set), ..Default::default() }, object: None }
    }

    pub fn stateful_set(&self) -> &ClassStatefulSet {
        static EMPTY: LazyLock<ClassStatefulSet> = LazyLock::new(Default::default);
        self.spec.stateful_set.as_ref().unwrap_or(&EMPTY)
    }

    pub fn has_pod(&self) -> bool {
        self.stateful_set().pod.is_some()
    }

    pub fn pod(&self) -> &ClassPod {
        static EMPTY: LazyLock<ClassPod> = LazyLock::new(Default::default);
        self.stateful_set().pod.as_ref().unwrap_or(&EMPTY)
    }

    pub fn container(&self) -> &ClassContainer {
        or_empty(self.pod().tailscale_container.as_ref())
    }

    pub fn init_container(&self) -> &ClassContainer {
        or_empty(self.pod().tailscale_init_container.as_ref())
    }

    /// The last part of its image's repository, such as `k8s-proxy`.
    pub fn program(&self) -> Option<&str> {
        self.container().image.as_deref()?.rsplit('/').next()?.split([':', '@']).next()
    }

    pub fn take_image(&mut self) -> Option<String> {
        let container = self.spec.stateful_set.as_mut()?.pod.as_mut()?.tailscale_container.as_mut()?;
        container.image.take().filter(|image| !image.is_empty())
    }

    pub fn sets_variable(&self, name: &str) -> bool {
        self.container().env.iter().any(|variable| variable.name == name)
    }

    pub fn metrics(&self) -> bool {
        self.spec.metrics.as_ref().is_some_and(|metrics| metrics.enable)
    }

    /// Without a `debug` block this follows `metrics`.
    pub fn debug(&self) -> bool {
        self.container().debug.as_ref().map_or_else(|| self.metrics(), |debug| debug.enable == Some(true))
    }

    /// `None` unless a ServiceMonitor is wanted.
    pub fn monitor_labels(&self) -> Option<&BTreeMap<String, String>> {
        let monitor = self.spec.metrics.as_ref()?.service_monitor.as_ref()?;
        monitor.enable.then_some(&monitor.labels)
    }

    pub fn accepts_routes(&self) -> bool {
        self.spec.tailscale.as_ref().is_some_and(|tailscale| tailscale.accept_routes == Some(true))
    }

    pub fn uses_staging_certificates(&self) -> bool {
        self.spec.use_lets_encrypt_staging_environment == Some(true)
    }

    pub fn static_endpoints(&self) -> Option<&NodePortEndpoints> {
        self.spec.static_endpoints.as_ref().map(|endpoints| &endpoints.node_port)
    }

    pub fn node_ports(&self) -> Vec<RangeInclusive<i64>> {
        let ranges = self.static_endpoints().into_iter().flat_map(|endpoints| &endpoints.ports);
        ranges
            .map(|range| range.port..=range.end_port.filter(|end| *end != 0).unwrap_or(range.port))
            .collect()
    }
}

fn or_empty(container: Option<&ClassContainer>) -> &ClassContainer {
    static EMPTY: LazyLock<ClassContainer> = LazyLock::new(Default::default);
    container.unwrap_or(&EMPTY)
}
