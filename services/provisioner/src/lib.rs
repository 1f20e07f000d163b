//! Creates the proxies that Services, Ingresses, Connectors and ProxyGroups ask for, and looks after their devices.
//!
//! Each kind of parent has a module that describes the proxy it wants and writes the parent's status. `proxy`
//! builds and removes any of them, and `device` is the only part that touches a key or changes a device.
//! `check` reads the tailnet periodically, and `upkeep` acts on that for each proxy.

mod check;
mod class;
mod connector;
mod device;
mod exposure;
mod group;
mod ha;
mod ingress;
mod proxy;
mod renewal;
mod service;
mod settings;
mod status;
mod subnet;
mod upkeep;

use std::sync::{Arc, Mutex};

pub use device::{Call as DeviceCall, Effect};
pub use ha::{Action as ServiceAction, Request as ServiceRequest};
use k8s_openapi::api::core::v1::Namespace;
pub use settings::{Args, Settings};
use tailspan_proto::{
    Kind, Kinded, Object, ObjectKey, OwningController, Parent, ParentKind, ProxyGroup, object::Value,
};
use tailspan_reconcile::{Controller, Failure, Fault, Scope, Shard, Writer};
use tailspan_resources::names;
use tailspan_tailnet::Tailnet;
use tokio::sync::Notify;

type Plan = tailspan_reconcile::Plan<Effect>;

pub struct Provisioner {
    settings: Settings,
    tailnet: Option<Tailnet>,
    new_credentials: Arc<Notify>,
    targets: Mutex<check::Targets>,
}

impl Provisioner {
    /// Must be called inside the runtime, as it starts to watch the credentials.
    pub fn new(settings: Settings, tailnet: Tailnet) -> Self {
        let provisioner = Self { tailnet: Some(tailnet.clone()), ..Self::offline(settings) };
        let new_credentials = provisioner.new_credentials.clone();
        tokio::spawn(async move {
            loop {
                // Bad credentials are logged now and not at the first key. They stop nothing, as they may arrive late.
                let _ = tokio::join!(tailnet.check(), async {
                    tailnet.credentials_changed().await;
                    new_credentials.notify_one();
                });
            }
        });
        provisioner
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// One that plans, and cannot act on the tailnet.
    pub fn offline(settings: Settings) -> Self {
        Self { settings, tailnet: None, new_credentials: Arc::default(), targets: Mutex::default() }
    }
}

impl Controller for Provisioner {
    type Effect = Effect;

    const KINDS: &'static [Kind] = &[
        Kind::Service,
        Kind::Backend,
        Kind::Ingress,
        Kind::Connector,
        Kind::ProxyGroup,
        Kind::ProxyClass,
        Kind::ManagedService,
        Kind::EndpointSlice,
        Kind::Pod,
        Kind::ProxySecret,
        Kind::EgressReport,
        Kind::ConfigMap,
        Kind::StatefulSet,
        Kind::ServiceAccount,
        Kind::Role,
        Kind::RoleBinding,
        Kind::DisruptionBudget,
        Kind::ServiceMonitor,
        Kind::Node,
        Kind::PodRefusal,
        Kind::ResourceDefinition,
        Kind::Claim,
        Kind::IngressConfig,
        Kind::IngressReport,
        Kind::Certificate,
        Kind::BackendSlice,
    ];

    /// What it does next waits far longer, for the tailnet or for a Pod.
    const MESSAGES_PER_SECOND: u32 = 20;

    async fn prepare(&mut self, client: &kube::Client) -> kube::Result<()> {
        match kube::Api::<Namespace>::all(client.clone()).get_metadata("kube-system").await {
            Ok(namespace) => self.settings.cluster_id = namespace.metadata.uid.unwrap_or_default(),
            Err(kube::Error::Api(status)) if status.code == 403 => tracing::warn!(
                "cannot tell this cluster from one that its backup is restored into; let the provisioner get the \
                 namespace kube-system"
            ),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn permanent_keys(&self, namespace: &str) -> Vec<ObjectKey> {
        vec![check::key(namespace)]
    }

    async fn outside_change(&self) {
        self.new_credentials.notified().await;
    }

    fn keys(&self, object: &Object) -> Vec<ObjectKey> {
        match &object.value {
            // If it has left a proxy of its own behind, that names it.
            Some(Value::Service(service))
                if service.owning_controller() == OwningController::Egress
                    && !service.meta().has_finalizer(names::GROUP_SERVICE_FINALIZER)
                    && subnet::target(service).is_none() =>
            {
                Vec::new()
            }
            Some(
                Value::Service(_)
                | Value::Ingress(_)
                | Value::Connector(_)
                | Value::ProxyGroup(_)
                | Value::ProxyClass(_),
            ) => {
                vec![object.key()]
            }
            Some(Value::StatefulSet(set)) => {
                set.meta().parent.iter().flat_map(|parent| [parent.key(), object.key()]).collect()
            }
            Some(Value::EndpointSlice(_) | Value::EgressReport(_)) => Vec::new(),
            Some(Value::ManagedService(service)) if !proxy::is_provisioned(service) => Vec::new(),
            _ => object
                .meta()
                .parent
                .iter()
                .filter(|parent| parent.kind() != ParentKind::DnsConfig)
                .map(Parent::key)
                .collect(),
        }
    }

    fn shard(&self, key: &ObjectKey, scope: &Scope) -> Shard {
        if key.kind == Kind::StatefulSet
            && let Some(parent) = upkeep::parent_of(scope, key)
        {
            return self.shard(&parent.key(), scope);
        }
        if let Some(group) = ha::group_of(&self.settings, scope, key) {
            let is_canary = |group: &ProxyGroup| group.meta().canary;
            let groups = scope.watching(move |old, new| is_canary(old) != is_canary(new));
            let name = Parent::group(group).to_string();
            return Shard { name, pinned_to_canary: groups.get("", group).is_some_and(is_canary) };
        }
        let meta = Parent::from_key(key).and_then(|parent| upkeep::parent_meta(scope, &parent));
        Shard { name: key.to_string(), pinned_to_canary: meta.is_some_and(|meta| meta.canary) }
    }

    fn plan(&self, key: &ObjectKey, scope: &Scope) -> Plan {
        let Some(parent) = Parent::from_key(key) else {
            return match key.kind {
                Kind::ConfigMap => check::plan(&self.settings, scope),
                Kind::StatefulSet => upkeep::plan(&self.settings, scope, key),
                _ => class::plan(scope, &key.name),
            };
        };
        if let Some(plan) = upkeep::restored_without_parent(&self.settings, scope, &parent) {
            return plan;
        }
        if let Some(plan) = ha::plan(&self.settings, scope, &parent) {
            return plan;
        }
        match parent.kind() {
            ParentKind::Service => {
                let mut plan = service::plan(&self.settings, scope, parent);
                plan.ensured_events.extend(subnet::routes_not_accepted(&self.settings, scope, key));
                plan
            }
            ParentKind::Ingress => ingress::plan(&self.settings, scope, parent),
            ParentKind::Connector => connector::plan(&self.settings, scope, parent),
            ParentKind::ProxyGroup => group::plan(&self.settings, scope, parent),
            ParentKind::DnsConfig | ParentKind::Unspecified => Plan::default(),
        }
    }

    fn report(&self, key: &ObjectKey, scope: &Scope, fault: &Fault) -> Plan {
        // A passing failure leaves a parent Ready, unless its proxy waits for the step that failed.
        let is_down = |parent| exposure::awaits_a_key(&proxy::Children::of(scope, &parent));
        let fault = &Fault {
            rejected: fault.rejected || Parent::from_key(key).is_some_and(is_down),
            ..fault.clone()
        };
        if let Some(plan) = ha::report(&self.settings, scope, key, fault) {
            return plan;
        }
        let (mut plan, ObjectKey { namespace, name, .. }) = (Plan::default(), key);
        exposure::after_fault(&self.settings, scope, key, &mut plan);
        match key.kind {
            Kind::Service => scope
                .get(namespace, name)
                .map(|it| service::report(&self.settings, scope, it, fault, &mut plan)),
            Kind::Ingress => scope.get(namespace, name).map(|it| ingress::report(it, fault, &mut plan)),
            Kind::Connector => {
                scope.get(namespace, name).map(|it| connector::report(scope, it, fault, &mut plan))
            }
            Kind::ProxyGroup => {
                scope.get(namespace, name).map(|it| group::report(scope, it, fault, &mut plan))
            }
            _ => None,
        };
        plan
    }

    async fn perform(&self, effect: Effect, writer: &Writer) -> Result<(), Failure> {
        let tailnet = self.tailnet.as_ref().ok_or(Failure::Disowned)?;
        device::perform(effect, self, tailnet, writer).await
    }
}
