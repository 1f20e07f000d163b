//! The status of a ProxyClass.

use tailspan_proto::{Kinded, ProxyClass};
use tailspan_reconcile::{Event, NotReady, Scope, condition};
use tailspan_resources::names;

use crate::model::{Plan, class};
use crate::status;

pub fn plan(scope: &Scope, name: &str) -> Plan {
    let mut plan = Plan::default();
    let Some(object) = scope.get::<ProxyClass>("", name) else { return plan };
    // There is nothing to clean up after a class, so only one that we took over has the finalizer.
    if object.meta().deleting {
        plan.set_finalizer(object, names::FINALIZER, false);
        return plan;
    }
    plan.report_unknown_fields(object);
    status::warn(object, &mut plan);
    let ready = match class::check(scope, object) {
        Ok(class) => {
            for variable in class.proxy_variables() {
                let message =
                    format!("env sets {variable}, which may undo a setting that the proxy depends on");
                plan.ensure_event(Event::warning(object, "CustomTSEnvVar", message));
            }
            condition(names::CLASS_READY, true, "ProxyClassValid", "the class is valid")
        }
        Err(why) => {
            plan.report_not_ready(object, &NotReady::invalid("ProxyClassInvalid", &why));
            condition(names::CLASS_READY, false, "ProxyClassInvalid", why)
        }
    };
    plan.set_conditions(scope, object, &[names::CLASS_READY], vec![ready]);
    plan
}
