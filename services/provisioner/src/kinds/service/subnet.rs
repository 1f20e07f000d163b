//! Egress to an address behind a subnet router, which a proxy reaches only if it accepts the tailnet's routes.
//!
//! Only the provisioner knows a proxy's class, so it also speaks for Services on an egress group.

use std::net::IpAddr;

use tailspan_proto::{GroupType, Kinded, ProxyGroup, Service};
use tailspan_reconcile::Event;
use tailspan_resources::{names, policy};

use crate::model::class;
use crate::workload::Context;

/// The Service's target, if that is an address which no device or Tailscale Service can have.
pub fn target(service: &Service) -> Option<IpAddr> {
    let address = service.target.as_ref()?.ip.parse().ok()?;
    let is_direct = match address {
        IpAddr::V4(v4) => matches!(v4.octets(), [100, 64..=127, ..]),
        // 4via6 addresses are within the tailnet's range, but subnet routers serve them.
        IpAddr::V6(v6) => matches!(v6.segments(), [0xfd7a, 0x115c, 0xa1e0, site, ..] if site != 0xb1a),
    };
    (!is_direct).then_some(address)
}

pub fn routes_not_accepted(Context { settings, scope, .. }: &Context, service: &Service) -> Option<Event> {
    let address = target(service).filter(|_| !service.meta().deleting)?;
    let (options, proxies) = if policy::is_the_provisioners(service) {
        (!policy::is_exposed(service)).then(|| (service.options.clone(), "its proxy".to_owned()))?
    } else {
        let groups =
            scope.select(|it: &ProxyGroup| (it.r#type() == GroupType::Egress).then(|| it.options.clone()));
        (groups.get("", &service.proxy_group)??, format!("ProxyGroup {}", service.proxy_group))
    };
    let options = options.as_ref();
    if class::resolve(scope, options, &settings.default_class).ok()?.accepts_routes() {
        return None;
    }
    let fix = match options.and_then(|it| it.proxy_class.as_deref()).unwrap_or(&settings.default_class) {
        "" => format!("give {proxies} a ProxyClass with spec.tailscale.acceptRoutes: true"),
        name => format!("set spec.tailscale.acceptRoutes: true in ProxyClass {name}"),
    };
    let message = format!(
        "{}: only a subnet router can lead to {address}, and {proxies} accepts no routes; {fix}",
        names::TAILNET_IP
    );
    Some(Event::warning(service, "RoutesNotAccepted", message))
}
