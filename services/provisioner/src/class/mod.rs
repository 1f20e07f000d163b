//! ProxyClasses: their status, and which one a parent gets.

mod spec;
mod validate;

pub use spec::Class;
use tailspan_proto::{Kinded, Problem, ProxyClass, ProxyOptions, ResourceDefinition, find_condition};
use tailspan_reconcile::{Event, Scope, condition};
use tailspan_resources::names;

use crate::Plan;

/// Why a parent cannot have its class. Its proxy stays as it is meanwhile.
pub struct Unusable {
    pub missing: bool,
    pub message: String,
}

impl Unusable {
    pub fn event<T: Kinded>(&self, about: &T) -> Event {
        Event::warning(about, "ProxyClassNotReady", &self.message)
    }
}

/// The class is checked here and now, not by its condition, so a valid edit makes nobody wait.
pub fn resolve(scope: &Scope, options: Option<&ProxyOptions>, default: &str) -> Result<Class, Unusable> {
    let name = options.and_then(|options| options.proxy_class.as_deref()).unwrap_or(default);
    if name.is_empty() {
        return Ok(Class::default());
    }
    let Some(object) = scope.get::<ProxyClass>("", name) else {
        let message = format!("ProxyClass {name} does not exist; create it, or name another");
        return Err(Unusable { missing: true, message });
    };
    check(scope, object)
        .map_err(|why| Unusable { missing: false, message: format!("ProxyClass {name} is invalid: {why}") })
}

pub fn plan(scope: &Scope, name: &str) -> Plan {
    let mut plan = Plan::default();
    let Some(object) = scope.get::<ProxyClass>("", name) else { return plan };
    // There is nothing to clean up after a class, so only one that we took over has the finalizer.
    if object.meta().deleting {
        plan.set_finalizer(object, names::FINALIZER, false);
        return plan;
    }
    let ready = match check(scope, object) {
        Ok(class) => {
            for variable in class.proxy_variables() {
                let message =
                    format!("env sets {variable}, which may undo a setting that the proxy depends on");
                plan.ensure_event(Event::warning(object, "CustomTSEnvVar", message));
            }
            condition(names::CLASS_READY, true, "ProxyClassValid", "the class is valid")
        }
        Err(why) => {
            plan.ensure_event(Event::warning(object, "ProxyClassInvalid", &why));
            condition(names::CLASS_READY, false, "ProxyClassInvalid", why)
        }
    };
    plan.set_conditions(scope, (object, &object.conditions), &[names::CLASS_READY], vec![ready]);
    plan
}

fn check(scope: &Scope, object: &ProxyClass) -> Result<Class, String> {
    let class = Class::parse(&object.spec_json).map_err(|error| format!("spec: {error}"))?;
    let mut problems = class.problems();
    if class.monitor_labels().is_some()
        && scope.get::<ResourceDefinition>("", names::SERVICE_MONITOR_CRD).is_none()
    {
        let message =
            "the cluster has no ServiceMonitor resource; install the Prometheus operator, or turn this off";
        problems.push(Problem::new("spec.metrics.serviceMonitor", message));
    }
    problems.extend(port_clash(scope, object, &class));
    if problems.is_empty() { Ok(class) } else { Err(Problem::join(&problems)) }
}

/// Ports stay with the class that is ready with them. Should both be, the older keeps them.
fn port_clash(scope: &Scope, object: &ProxyClass, class: &Class) -> Option<Problem> {
    class.static_endpoints()?;
    let is_ready = |class: &ProxyClass| {
        let ready = find_condition(&class.conditions, names::CLASS_READY);
        ready.is_some_and(|ready| {
            ready.status == "True" && ready.observed_generation == class.meta().generation
        })
    };
    let age = |class: &ProxyClass| (class.meta().created, class.meta().name.clone());
    let outranks = |other: &ProxyClass| is_ready(other) && (!is_ready(object) || age(other) < age(object));
    let overlaps = |other: &ProxyClass| {
        Class::parse(&other.spec_json)
            .is_ok_and(|other| validate::overlap(&class.node_ports(), &other.node_ports()))
    };
    let holder = scope.all::<ProxyClass>().into_iter().find(|other| outranks(other) && overlaps(other))?;
    Some(Problem::new(
        validate::PORTS,
        format!("the ports overlap those of ProxyClass {}; choose others", holder.meta().name),
    ))
}
