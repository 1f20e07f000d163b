//! Judgements about objects on which several services must agree.

use std::net::IpAddr;

use tailspan_proto::{Kinded, LoadBalancer, ManagedService, Pod, Service, Target};

use crate::names;

/// Whether the provisioner writes to a Service. Egress does so to one that has a target and names a group.
pub fn is_the_provisioners(service: &Service) -> bool {
    service.target.is_none() || service.proxy_group.is_empty()
}

/// `None` for a target that is an address.
pub fn target_name(target: &Option<Target>) -> Option<&str> {
    target.as_ref().map(|target| target.fqdn.as_str()).filter(|name| !name.is_empty())
}

/// The Service's target, if that is an address which no device or Tailscale Service can have.
pub fn subnet_target(service: &Service) -> Option<IpAddr> {
    let address = service.target.as_ref()?.ip.parse().ok()?;
    let is_direct = match address {
        IpAddr::V4(v4) => matches!(v4.octets(), [100, 64..=127, ..]),
        // 4via6 addresses are within the tailnet's range, but subnet routers serve them.
        IpAddr::V6(v6) => matches!(v6.segments(), [0xfd7a, 0x115c, 0xa1e0, site, ..] if site != 0xb1a),
    };
    (!is_direct).then_some(address)
}

/// Whether a Service asks to be reachable from the tailnet, default-load-balancer mode aside.
pub fn is_exposed(service: &Service) -> bool {
    service.expose || service.load_balancer() == LoadBalancer::Tailscale
}

/// Whether traffic may be sent to a Pod. One that waits for a gate counts, as traffic is what opens the gate.
pub fn can_serve(pod: &Pod) -> bool {
    (pod.ready || pod.waits_for_gates) && !pod.device_lost && !pod.meta().deleting
}

/// Whether a proxy's Service has the annotation or the finalizer that dns gives it along with a record.
pub fn holds_a_dns_record(service: &ManagedService) -> bool {
    let meta = service.meta();
    meta.annotations.contains_key(names::MAGIC_DNS_NAME) || meta.has_finalizer(names::DNS_FINALIZER)
}
