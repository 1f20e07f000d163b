//! What a workload that exists needs whatever its parent says, even while that is invalid.
//!
//! This is a key of its own, the StatefulSet's, so that a wait for the tailnet never holds up the parent's status.

use tailspan_proto::{Kinded, ParentKind};

use crate::model::Plan;
use crate::tailnet_service::renewal;
use crate::workload::{Context, access, auth_key, devices, lost_device};

pub fn plan(cx: &Context, name: &str, has_parent: bool, plan: &mut Plan) {
    let Context { scope, parent, children, .. } = cx;
    let Some(set) = children.set(name).filter(|set| !set.meta().deleting) else { return };
    access::bind_shared_account(scope, children, set, plan);
    children.replicas_of(name).for_each(|replica| lost_device::rejoin(scope, replica, plan));
    if parent.kind() == ParentKind::ProxyGroup {
        renewal::replace_pods(cx, plan);
    }
    children.replicas_of(name).for_each(|replica| auth_key::restart_if_waiting(cx, replica, plan));
    devices::record(cx, name, has_parent, plan);
}
