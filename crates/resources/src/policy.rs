//! Judgements about objects on which several services must agree.

use tailspan_proto::{Kinded, LoadBalancer, Pod, Service};

/// Whether the provisioner writes to a Service. Egress does so to one that has a target and names a group.
pub fn is_the_provisioners(service: &Service) -> bool {
    service.target.is_none() || service.proxy_group.is_empty()
}

/// Whether a Service asks to be reachable from the tailnet, default-load-balancer mode aside.
pub fn is_exposed(service: &Service) -> bool {
    service.expose || service.load_balancer() == LoadBalancer::Tailscale
}

/// Whether traffic may be sent to a Pod. One that waits for a gate counts, as traffic is what opens the gate.
pub fn can_serve(pod: &Pod) -> bool {
    (pod.ready || pod.waits_for_gates) && !pod.device_lost && !pod.meta().deleting
}
