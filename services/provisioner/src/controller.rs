//! The provisioner as the loop sees it: its keys, and who plans each.
//!
//! The keys of a parent and of its StatefulSet go to its [`Driver`], and those of kinds without Pods to their modules
//! in `kinds`. The periodic check of each tailnet is one more key, so one replica makes it for the whole installation.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Namespace;
use tailspan_proto::{
    self as proto, Kind, Kinded, ManagedService, Object, ObjectKey, Parent, ParentKind, StatefulSet,
};
use tailspan_reconcile::{Controller, Failure, Fault, Fitness, Scope, Selector, Shard, View, Write, Writer};
use tailspan_tailnet::Tailnet;
use tokio::sync::Notify;

use crate::lifecycle::Driver;
use crate::model::{self, Effect, Plan, Settings};
use crate::perform::{Connections, Credential, perform};
use crate::workload::{Children, Context, is_provisioned};
use crate::{kinds, selection};

pub struct Provisioner {
    settings: Settings,
    connections: Connections,
    /// `None` for one that has no client of the tailnet.
    credential: Option<Arc<Credential>>,
    new_credentials: Arc<Notify>,
}

impl Provisioner {
    /// Must be called inside the runtime, as it starts to watch the credentials.
    pub fn new(settings: Settings, tailnet: Tailnet) -> Self {
        let credential = Arc::new(Credential::new(tailnet.clone(), settings.is_canary));
        Self {
            connections: Connections::new(tailnet, credential.clone()),
            ..Self::watching(settings, credential)
        }
    }

    /// One that plans and checks its credentials, and cannot act on the tailnet. Must be called inside the runtime.
    pub fn shadow(settings: Settings, tailnet: Tailnet) -> Self {
        Self::watching(settings, Arc::new(Credential::new(tailnet, true)))
    }

    /// Bad credentials are found now and not at the first key. They end nothing, as they may arrive late.
    fn watching(settings: Settings, credential: Arc<Credential>) -> Self {
        let provisioner = Self { credential: Some(credential.clone()), ..Self::offline(settings) };
        let new_credentials = provisioner.new_credentials.clone();
        tokio::spawn(async move { credential.watch(|| new_credentials.notify_one()).await });
        provisioner
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// One that plans, and cannot act on the tailnet.
    pub fn offline(settings: Settings) -> Self {
        Self {
            settings,
            connections: Connections::default(),
            credential: None,
            new_credentials: Arc::default(),
        }
    }

    /// Plans in the context of a parent, if that is of a kind of ours.
    fn plan_for(
        &self,
        parent: Option<Parent>,
        scope: &Scope,
        run: impl FnOnce(&Driver, &Context, &mut Plan),
    ) -> Plan {
        let mut plan = Plan::default();
        if let Some(parent) = &parent
            && let Some(driver) = kinds::driver(parent.kind())
        {
            let children = Children::of(scope, parent, driver.layout);
            let tailnet = model::Tailnet::find(scope, &(driver.tailnet)(scope, parent));
            let own = tailnet.login_server().map(|url| self.settings.with_login_server(url));
            let (settings, member_kinds) = (own.as_ref().unwrap_or(&self.settings), kinds::MEMBERS);
            run(&driver, &Context { settings, scope, parent, children, tailnet, member_kinds }, &mut plan);
        }
        plan
    }
}

/// The parent that a key names, or whose StatefulSet it names.
fn parent_of(key: &ObjectKey, scope: &Scope) -> Option<Parent> {
    match key.kind == Kind::StatefulSet {
        true => scope.get::<StatefulSet>(&key.namespace, &key.name)?.meta().parent.clone(),
        false => Parent::from_key(key),
    }
}

impl Controller for Provisioner {
    type Effect = Effect;

    /// All but those that only egress and dns read, so that a new kind needs no line here.
    const KINDS: &'static [Kind] = &{
        let (mut kinds, mut from, mut to) = ([Kind::Unspecified; Kind::ALL.len() - 4], 0, 0);
        while from < Kind::ALL.len() {
            if !matches!(
                Kind::ALL[from],
                Kind::DnsConfig | Kind::DnsRecords | Kind::Deployment | Kind::EgressConfig
            ) {
                (kinds[to], to) = (Kind::ALL[from], to + 1);
            }
            from += 1;
        }
        kinds
    };

    const SELECTIVE: &'static [Kind] = selection::SELECTIVE;

    const SELECTS_BY: &'static [Kind] = &[Kind::Gateway, Kind::GatewayClass];

    /// What it does next waits far longer, for the tailnet or for a Pod.
    const MESSAGES_PER_SECOND: u32 = 20;

    async fn prepare(&mut self, client: &kube::Client) -> kube::Result<()> {
        self.connections.kube = Some(client.clone());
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
        vec![kinds::tailnet::check_key(namespace, "")]
    }

    async fn outside_change(&self) {
        self.new_credentials.notified().await;
    }

    fn fitness(&self) -> Fitness {
        self.credential.as_ref().map_or(Fitness::Fit, |credential| credential.fitness())
    }

    fn always_selected(&self) -> Vec<Selector> {
        selection::always(&self.settings)
    }

    fn selected(&self, scope: &Scope, _: &dyn Fn(&Shard) -> bool) -> Vec<Selector> {
        selection::routes(scope)
    }

    fn balances(&self, _: &proto::ProxyGroup) -> bool {
        true
    }

    fn keys(&self, object: &Object) -> Vec<ObjectKey> {
        let (kind, parent) = (object.kind(), object.meta().parent.as_ref());
        if let Some(keys) =
            kinds::tailnet::keys(&self.settings, object).or_else(|| kinds::policy::keys(object))
        {
            return keys;
        }
        if let Some(own) =
            ParentKind::ALL.iter().find(|it| it.kind() == kind).and_then(|it| kinds::driver(*it))
        {
            return Vec::from_iter((own.needs_planning)(object).then(|| object.key()));
        }
        let is_of_egress = [Kind::EndpointSlice, Kind::EgressReport].contains(&kind)
            || ManagedService::from_object(object).is_some_and(|service| !is_provisioned(service));
        let parent = parent.filter(|parent| !is_of_egress && kinds::driver(parent.kind()).is_some());
        let is_a_key = [Kind::ProxyClass, Kind::TenantPolicy].contains(&kind)
            || (kind == Kind::StatefulSet && parent.is_some())
            || kinds::gateway::is_a_key(object);
        parent.map(Parent::key).into_iter().chain(is_a_key.then(|| object.key())).collect()
    }

    fn shard(&self, key: &ObjectKey, scope: &Scope) -> Shard {
        let of_parent =
            |parent: Parent| Some((kinds::driver(parent.kind())?.shard)(&self.settings, scope, &parent));
        parent_of(key, scope)
            .and_then(of_parent)
            .or_else(|| kinds::tailnet::shard(scope, key))
            .or_else(|| kinds::policy::shard(scope, key))
            .unwrap_or_else(|| Shard { name: key.to_string(), pinned_to_canary: false })
    }

    fn plan(&self, key: &ObjectKey, scope: &Scope) -> Plan {
        if key.kind == Kind::ProxyClass {
            return kinds::class::plan(scope, &key.name);
        }
        if key.kind == Kind::TenantPolicy {
            return kinds::tenant_policy::plan(&self.settings, scope, &key.name);
        }
        if let Some(plan) = kinds::gateway::plan_status(scope, key) {
            return plan;
        }
        if key.kind == Kind::Tailnet {
            return kinds::tailnet::plan(scope, &key.name);
        }
        if key.kind == Kind::ProxyGroupPolicy {
            return kinds::policy::plan(&self.settings, scope, key);
        }
        if let Some(tailnet) = kinds::tailnet::checked_by(key) {
            return kinds::tailnet::check(&self.settings, scope, tailnet);
        }
        self.plan_for(parent_of(key, scope), scope, |driver, cx, plan| match key.kind == Kind::StatefulSet {
            true => (driver.upkeep)(cx, &key.name, plan),
            false => (driver.plan)(cx, plan),
        })
    }

    fn report(&self, key: &ObjectKey, scope: &Scope, fault: &Fault) -> Plan {
        if key.kind == Kind::ProxyGroupPolicy {
            return kinds::policy::report(scope, key, fault);
        }
        self.plan_for(Parent::from_key(key), scope, |driver, cx, plan| (driver.report)(cx, fault, plan))
    }

    fn is_blameless(&self, fault: &Fault) -> bool {
        fault.reason == model::NO_TAILNET
    }

    /// A Gateway's plan sums up its routes, and a policy's all objects. Those may change by the thousand.
    fn is_batch(&self, key: &ObjectKey) -> bool {
        [Kind::Gateway, Kind::TenantPolicy].contains(&key.kind)
    }

    fn is_upkeep(&self, key: &ObjectKey) -> bool {
        [Kind::StatefulSet, Kind::ConfigMap].contains(&key.kind)
    }

    fn describe(&self, effect: &Effect) -> String {
        effect.describe()
    }

    fn write_of(&self, effect: &Effect) -> Option<Write> {
        effect.write()
    }

    async fn perform(&self, effect: Effect, writer: &Writer) -> Result<(), Failure> {
        perform(effect, &self.settings, &self.connections, writer).await
    }

    fn measure(&self, view: &View) {
        self.connections.retain(|name| view.get::<proto::Tailnet>("", name).is_some());
    }
}
