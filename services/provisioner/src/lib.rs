//! Creates the proxies that Services, Ingresses, Connectors and ProxyGroups ask for, and looks after their devices.
//!
//! Each kind of parent has a module that describes the proxy it wants and writes the parent's status. `proxy`
//! builds and removes any of them, and `device` is the only part that touches a key or the tailnet.

mod class;
mod connector;
mod device;
mod exposure;
mod group;
mod ha;
mod ingress;
mod proxy;
mod service;
mod settings;
mod status;
mod subnet;

pub use device::Effect;
pub use ha::{Action as ServiceAction, Request as ServiceRequest};
use k8s_openapi::api::core::v1::Namespace;
pub use settings::{Args, Settings};
use tailspan_proto::{
    Claimant, Connector, Ingress, Kind, Kinded, Object, ObjectKey, Parent, ParentKind, ProxyGroup, Service,
    object::Value,
};
use tailspan_reconcile::{Controller, Failure, Fault, Scope, Shard, Writer};
use tailspan_resources::names;
use tailspan_tailnet::Tailnet;

type Plan = tailspan_reconcile::Plan<Effect>;

pub struct Provisioner {
    settings: Settings,
    tailnet: Option<Tailnet>,
}

impl Provisioner {
    pub fn new(settings: Settings, tailnet: Tailnet) -> Self {
        Self { settings, tailnet: Some(tailnet) }
    }

    /// One that plans, and cannot act on the tailnet.
    pub fn offline(settings: Settings) -> Self {
        Self { settings, tailnet: None }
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

    fn prune(object: &mut Object) {
        object.clear_egress_details();
    }

    fn keys(&self, object: &Object) -> Vec<ObjectKey> {
        match &object.value {
            // If it has left a proxy of its own behind, that names it.
            Some(Value::Service(service))
                if service.claimant() == Claimant::Egress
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
            Some(Value::EndpointSlice(_)) => Vec::new(),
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
        let ObjectKey { namespace, name, .. } = key;
        if let Some(group) = ha::group_of(&self.settings, scope, key) {
            let is_canary = |group: &ProxyGroup| group.meta().canary;
            let groups = scope.watching(move |old, new| is_canary(old) != is_canary(new));
            let name = Parent::group(group).to_string();
            return Shard { name, pinned_to_canary: groups.get("", group).is_some_and(is_canary) };
        }
        let meta = match key.kind {
            Kind::Service => scope.get::<Service>(namespace, name).map(Kinded::meta),
            Kind::Ingress => scope.get::<Ingress>(namespace, name).map(Kinded::meta),
            Kind::Connector => scope.get::<Connector>(namespace, name).map(Kinded::meta),
            Kind::ProxyGroup => scope.get::<ProxyGroup>(namespace, name).map(Kinded::meta),
            _ => None,
        };
        Shard { name: key.to_string(), pinned_to_canary: meta.is_some_and(|meta| meta.canary) }
    }

    fn plan(&self, key: &ObjectKey, scope: &Scope) -> Plan {
        let Some(parent) = Parent::from_key(key) else { return class::plan(scope, &key.name) };
        if let Some(plan) = ha::plan(&self.settings, scope, &parent) {
            return plan;
        }
        match parent.kind() {
            ParentKind::Service => {
                let mut plan = service::plan(&self.settings, scope, parent);
                plan.notices.extend(subnet::routes_not_accepted(&self.settings, scope, key));
                plan
            }
            ParentKind::Ingress => ingress::plan(&self.settings, scope, parent),
            ParentKind::Connector => connector::plan(&self.settings, scope, parent),
            ParentKind::ProxyGroup => group::plan(&self.settings, scope, parent),
            ParentKind::DnsConfig | ParentKind::Unspecified => Plan::default(),
        }
    }

    fn report(&self, key: &ObjectKey, scope: &Scope, fault: &Fault) -> Plan {
        if let Some(plan) = ha::report(&self.settings, scope, key, fault) {
            return plan;
        }
        let (mut plan, ObjectKey { namespace, name, .. }) = (Plan::default(), key);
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
        device::perform(effect, tailnet, writer).await
    }
}
