//! Egress to an address behind a subnet router, which a proxy reaches only if it accepts the tailnet's routes.
//!
//! Only the provisioner knows a proxy's class, so it also speaks for Services on an egress group.

use tailspan_proto::{GroupType, Kinded, ProxyGroup, Service};
use tailspan_reconcile::Event;
use tailspan_resources::{names, policy};

use crate::model::class;
use crate::workload::Context;

pub fn routes_not_accepted(Context { settings, scope, .. }: &Context, service: &Service) -> Option<Event> {
    let address = policy::subnet_target(service).filter(|_| !service.meta().deleting)?;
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
