//! Which ProxyClass a parent gets, and whether that class can be used.

use tailspan_proto::{Kinded, Problem, ProxyClass, ProxyOptions, ResourceDefinition, find_condition};
use tailspan_reconcile::{NotReady, Resource, Scope};
use tailspan_resources::names;

use super::spec::Class;
use super::validate;

const NOT_READY: &str = "ProxyClassNotReady";

/// The class is checked here and now, not by its condition, so a valid edit makes nobody wait.
pub fn resolve(scope: &Scope, options: Option<&ProxyOptions>, default: &str) -> Result<Class, NotReady> {
    let name = options.and_then(|options| options.proxy_class.as_deref()).unwrap_or(default);
    if name.is_empty() {
        return Ok(Class::default());
    }
    let Some(object) = scope.get::<ProxyClass>("", name) else {
        let message = format!("ProxyClass {name} does not exist; create it, or name another");
        return Err(NotReady::failed(NOT_READY, message));
    };
    check(scope, object)
        .map_err(|why| NotReady::pending(NOT_READY, format!("ProxyClass {name} is invalid: {why}")))
}

pub fn check(scope: &Scope, object: &ProxyClass) -> Result<Class, String> {
    let mut class = Class::parse(&object.spec_json).map_err(|error| format!("spec: {error}"))?;
    class.object = Some(object.clone());
    let mut problems = [object.errors.clone(), class.problems()].concat();
    if class.monitor_labels().is_some()
        && scope.get::<ResourceDefinition>("", &Resource::ServiceMonitor.definition_name()).is_none()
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
