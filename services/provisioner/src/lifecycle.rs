//! The life that every parent has: validate, add the finalizer, provision, write status, and remove.
//!
//! A kind implements [`ParentController`], and [`Driver`] calls that in the right order.

use std::time::Duration;

use serde_json::json;
use tailspan_children::tenancy::check;
use tailspan_proto::{Kinded, Object, Parent, Problem, ResourceDefinition};
use tailspan_reconcile::{Event, Fault, NotReady, Resource, Scope, Shard};
use tailspan_resources::names;
use tailspan_resources::tenancy::Usage;

use crate::model::{NO_TAILNET, Plan, Settings, Tailnet, tailnet};
use crate::status::{self, Readiness};
use crate::tailnet_service::{claim, own_proxy, release};
use crate::workload::{
    Context, Layout, Replica, Workload, access, auth_key, autoscale, devices, health, hostnames, keeping,
    lost_device, name_clashes, provision, remove_all, replicas_wanted, tenancy, userspace,
};

/// In a restore, a parent follows its children closely.
const RESTORE_PATIENCE: Duration = Duration::from_secs(30);

/// What is particular to one kind of parent. The methods are in the order in which a plan calls them.
pub trait ParentController: Kinded {
    const LAYOUT: Layout;

    /// False for an object with which the provisioner has no work, unless it has children.
    fn needs_planning(&self) -> bool {
        true
    }

    /// The ProxyGroup that serves it, whose shard it then shares.
    fn serving_group(&self, _settings: &Settings, _scope: &Scope) -> Option<&str> {
        None
    }

    /// What TenantPolicies judge. They limit no kind that is without a namespace.
    fn limited_usage(&self, _cx: &Context) -> Option<Usage> {
        None
    }

    /// A kind overrides this if it can be served in another way, or can stop asking while it exists.
    fn plan(&self, cx: &Context, plan: &mut Plan) {
        if !self.meta().deleting {
            serve(cx, self, plan);
        } else if remove_all(cx, plan) {
            status::drop_finalizer(cx, self, plan);
        }
    }

    /// The workload that it asks for, or why it cannot have one.
    fn admit<'w>(&'w self, cx: &'w Context, plan: &mut Plan) -> Result<Workload<'w>, NotReady>;

    /// While it is refused or a step fails: takes from what runs whatever it no longer asks for.
    fn narrow(&self, cx: &Context, plan: &mut Plan);

    /// Writes its addresses and the like, which no failure of provisioning may hold up. Returns the message of
    /// its Ready condition, or what that still waits for.
    fn publish(&self, cx: &Context, workload: &Workload, plan: &mut Plan) -> Readiness;

    /// Writes its conditions after provisioning. `readiness` has the workload's health too.
    fn write_conditions(&self, cx: &Context, workload: &Workload, readiness: Readiness, plan: &mut Plan) {
        if !status::is_under_way(plan) {
            let old_proxy = NotReady::waiting("waiting for the old proxy to go");
            let readiness =
                readiness.and_then(|it| health::has_stateful_set(workload).then_some(it).ok_or(old_proxy));
            self.set_ready(cx, readiness, plan);
        }
    }

    fn set_ready(&self, cx: &Context, readiness: Readiness, plan: &mut Plan);

    /// What this kind's StatefulSet needs besides, whatever the parent says and even without one.
    fn upkeep(_cx: &Context, _plan: &mut Plan) {}

    /// Tells the user of a step that failed.
    fn report(&self, cx: &Context, fault: &Fault, plan: &mut Plan) {
        let cause = status::cause_of::<Self>(fault);
        plan.report_not_ready(self, &cause);
        if status::should_clear_ready(self, fault) {
            self.set_ready(cx, Err(cause), plan);
        }
    }
}

/// Gives a parent the workload that it asks for.
pub fn serve<P: ParentController>(cx: &Context, parent: &P, plan: &mut Plan) {
    plan.report_unknown_fields(parent);
    // Kinds with a namespace are warned whether or not they get a proxy.
    if cx.parent.namespace.is_empty() {
        status::warn(parent, plan);
    }
    let usage = parent.limited_usage(cx);
    let allowed = usage.iter().try_for_each(|usage| check(cx.scope, &cx.parent.namespace, usage));
    let admitted = allowed.map_err(|refusal| refusal.cause).and_then(|()| parent.admit(cx, plan));
    let workload = match admitted.and_then(|workload| may_provision(cx, parent).map(|()| workload)) {
        Ok(workload) => workload,
        // What the Tailscale operator left Ready stays so until its Tailnet has been checked.
        Err(cause) if cause.is_waiting() && status::is_ready(parent) => {
            return plan.wait_for("the Tailnet's check");
        }
        Err(cause) => {
            usage.iter().for_each(|usage| tenancy::stop_if_refused(cx, parent, usage, plan));
            parent.narrow(cx, plan);
            plan.report_not_ready(parent, &cause);
            return parent.set_ready(cx, Err(cause), plan);
        }
    };
    // Nothing is made before the finalizer is there.
    if !parent.meta().has_finalizer(names::FINALIZER) {
        return plan.set_finalizer(parent, names::FINALIZER, true);
    }
    if autoscale::follow(&workload, parent, plan) {
        return;
    }
    let health = health::check(&workload, cx.scope).inspect_err(|cause| plan.report_not_ready(parent, cause));
    // A step that waits for the tailnet holds up the conditions after it, so a broken proxy loses Ready first.
    if health.as_ref().is_err_and(|cause| !cause.is_waiting()) && status::is_ready(parent) {
        return parent.set_ready(cx, health.map(|()| String::new()), plan);
    }
    let published = parent.publish(cx, &workload, plan);
    provision(&workload, cx.scope, plan);
    own_proxy::restore_name(cx, plan);

    plan.ensured_events.extend(name_clashes::events(&workload, cx.scope, parent));
    // An Ingress has no condition that could say so.
    if let Some(cause) =
        workload.replicas().find_map(|it| hostnames::awaited(&workload, it)).filter(NotReady::is_waiting)
    {
        plan.ensure_event(Event::normal(parent, "AwaitingName", cause.message));
    }
    plan.ensured_events.extend(health::mismatches(&workload, parent));
    plan.ensured_events.extend(health::unchanged_lifetime(&workload, parent));
    plan.ensured_events.extend(userspace::exposed_sidecars(&workload, parent));
    if workload.replicas().any(|replica| replica.running().is_none()) {
        plan.wait_for("the proxy's login");
    }
    parent.write_conditions(cx, &workload, health.and(published), plan);
}

/// What holds up a parent of any kind: its Tailnet, or a field that nothing would act on.
pub fn may_provision<P: Kinded>(cx: &Context, parent: &P) -> Result<(), NotReady> {
    let is_new = !parent.meta().has_finalizer(names::FINALIZER)
        && cx.children.sets.is_empty()
        && cx.children.replicas.is_empty();
    // One that runs is served as far as it is understood, as the field may be from a newer Tailscale operator.
    if is_new && !parent.unknown_fields().is_empty() {
        return Err(NotReady::invalid("UnknownField", Problem::join(parent.unknown_fields())));
    }
    if parent.tailnet() != cx.tailnet.name() {
        let fix = match cx.tailnet.name() {
            "" => "the devices are on the default tailnet and cannot move; remove the field".to_owned(),
            name => format!("the devices are on Tailnet {name} and cannot move; set the field to that"),
        };
        return Err(NotReady::invalid(
            "TailnetDiffers",
            format!("spec.tailnet: {fix}, or create the object again"),
        ));
    }
    match &cx.tailnet {
        Tailnet::Unavailable { cause, .. } => {
            Err(NotReady { message: format!("spec.tailnet: {}", cause.message), ..cause.clone() })
        }
        Tailnet::Named(access) if access.is_deleting && is_new => {
            let message = format!("spec.tailnet: Tailnet {} is being deleted; create it again", access.name);
            Err(NotReady::failed(NO_TAILNET, message))
        }
        Tailnet::Named(_) | Tailnet::Default => Ok(()),
    }
}

/// A [`ParentController`] without its type, so that all kinds fit in one list.
pub struct Driver {
    pub layout: Layout,
    pub needs_planning: fn(&Object) -> bool,
    /// The name of the Tailnet that has its devices.
    pub tailnet: fn(&Scope, &Parent) -> String,
    /// Plans for the StatefulSet of this name.
    pub upkeep: fn(&Context, &str, &mut Plan),
    pub shard: fn(&Settings, &Scope, &Parent) -> Shard,
    pub plan: fn(&Context, &mut Plan),
    pub report: fn(&Context, &Fault, &mut Plan),
}

impl Driver {
    pub fn of<P: ParentController>() -> Self {
        Self {
            layout: P::LAYOUT,
            needs_planning: |object| P::from_object(object).is_some_and(P::needs_planning),
            // Kinds with a namespace cannot name a Tailnet.
            tailnet: |scope, parent| match parent.namespace.is_empty() {
                true => tailnet::of_parent(scope, parent, get::<P>(scope, parent).map_or("", P::tailnet)),
                false => String::new(),
            },
            upkeep: upkeep::<P>,
            shard: shard::<P>,
            plan: |cx, plan| match get::<P>(cx.scope, cx.parent) {
                Some(parent) => parent.plan(cx, plan),
                None => remove_orphans(cx, plan),
            },
            report: |cx, fault, plan| {
                let Some(parent) = get::<P>(cx.scope, cx.parent) else { return };
                // The step that failed may have come before the one that writes a valid parent's configuration.
                parent.narrow(cx, plan);
                // A transient failure leaves a parent Ready, unless its proxy waits for the step that failed.
                let rejected = fault.rejected || cx.children.awaits_a_key();
                parent.report(cx, &Fault { rejected, ..fault.clone() }, plan);
            },
        }
    }
}

fn get<'a, P: Kinded>(scope: &Scope<'a>, parent: &Parent) -> Option<&'a P> {
    scope.get(&parent.namespace, &parent.name)
}

fn shard<P: ParentController>(settings: &Settings, scope: &Scope, parent: &Parent) -> Shard {
    let object = get::<P>(scope, parent);
    match object.and_then(|object| object.serving_group(settings, scope)) {
        Some(group) => tailspan_reconcile::group_shard(scope, group),
        None => {
            Shard { name: parent.to_string(), pinned_to_canary: object.is_some_and(|it| it.meta().canary) }
        }
    }
}

/// What a workload that exists needs whatever its parent says, even while that is invalid. This is a key of its
/// own, the StatefulSet's, so that a wait for the tailnet never holds up the parent's status.
fn upkeep<P: ParentController>(cx: &Context, name: &str, plan: &mut Plan) {
    let Some(set) = cx.children.set(name).filter(|set| !set.meta().deleting) else { return };
    access::bind_shared_account(cx.scope, &cx.children, set, plan);
    lost_device::rejoin_all(cx, name, plan);
    P::upkeep(cx, plan);
    let parent = get::<P>(cx.scope, cx.parent);
    cx.children.replicas_of(name).for_each(|replica| keeping::note(cx, replica, plan));
    if cx.has_a_tailnet() && parent.is_none_or(|parent| parent.tailnet() == cx.tailnet.name()) {
        cx.children.replicas_of(name).for_each(|replica| auth_key::restart_if_waiting(cx, replica, plan));
        let has_parent = parent.is_some_and(|parent| !parent.meta().deleting);
        devices::record(cx, name, has_parent, plan);
        cx.children.replicas_of(name).filter(|_| has_parent).for_each(|it| hostnames::take(cx, it, plan));
    }
}

/// For a parent that is not in the view.
fn remove_orphans(cx: &Context, plan: &mut Plan) {
    let Context { settings, scope, children, .. } = cx;
    if children.replicas.values().filter_map(Replica::record).any(|it| it.is_from_another_cluster(settings)) {
        return stop_restored(cx, plan);
    }
    let has_claims = !claim::held(cx).is_empty();
    let is_done = children.is_empty_but_for(|replica| keeping::is_at_rest(cx, replica)) && !has_claims;
    if is_done || is_unreadable(cx) || !(keeping::is_given_up(cx) || scope.may_remove_orphans()) {
        return;
    }
    // A member leaves its group first, so that a wait for its old device keeps nothing exposed.
    if !has_claims || children.layout == Layout::Group {
        remove_all(cx, plan);
    }
    release::all(cx, plan);
}

/// Whether the CRD of the parent's kind serves no version that we know. The parent may then exist all the same.
fn is_unreadable(Context { scope, parent, .. }: &Context) -> bool {
    let resource = Resource::of(parent.kind().kind()).filter(|resource| resource.is_optional());
    resource.is_some_and(|resource| {
        let definition = scope.get::<ResourceDefinition>("", &resource.definition_name());
        definition.is_some_and(|definition| resource.served_api(definition).is_none())
    })
}

/// For a proxy that was restored from another cluster's backup without its parent. Its devices are that cluster's,
/// and its Pods would fight the real ones for them. So it stops, and nothing is deleted.
fn stop_restored(Context { scope, parent, children, .. }: &Context, plan: &mut Plan) {
    if scope.waited("restored", RESTORE_PATIENCE.min(scope.orphan_grace())) {
        for set in children.sets.iter().copied().filter(|set| replicas_wanted(set) > 0) {
            let message = format!(
                "this proxy comes from another cluster and {parent} is not here, so it is stopped and its devices are \
                 left alone; create {parent} to take them over"
            );
            plan.confirm(scope, &parent.key());
            plan.patch(set, json!({"spec": {"replicas": 0}}));
            plan.event(Event::warning(set, "RestoredWithoutParent", message));
        }
    }
}
