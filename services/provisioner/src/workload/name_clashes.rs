//! Tells a parent why a device has another name than it asked for, and what to do about that.

use std::time::Duration;

use tailspan_proto::{Claim, Kinded, Parent, ProxySecret};
use tailspan_reconcile::{Event, Scope};
use tailspan_resources::names;

use super::{Hostname, Replica, Workload, hostnames};
use crate::model::tailnet::noted;

/// For a proxy to report a new name.
const PATIENCE: Duration = Duration::from_secs(3);

/// Devices that the tailnet named `<hostname>-<number>`, because another had the name.
pub fn events<T: Kinded>(workload: &Workload, scope: &Scope, about: &T) -> Vec<Event> {
    let share_a_name = workload.replicas > 1 && matches!(workload.hostname, Hostname::Whole(_));
    let clash = |replica: Replica| {
        let (given, wanted) =
            (&replica.logged_in()?.device_fqdn, workload.hostname.of(replica.ordinal).to_ascii_lowercase());
        let is_numbered = hostnames::is_numbered(given.split('.').next()?, &wanted);
        // A rename from web-2 to web looks the same until the proxy has caught up.
        if !is_numbered || !scope.waited(&format!("{given} for {wanted}"), PATIENCE) {
            return None;
        }
        let awaits_it = replica.annotation(names::AWAITS_NAME).is_some();
        let by_hand = "once the name is free, rename this device on the tailnet";
        let why = match (
            holder(scope, &wanted, workload.cx.tailnet.name()),
            hostnames::kept_holder(workload.cx, &wanted),
        ) {
            (Some(holder), _) if holder == *workload.cx.parent => return None,
            (_, Some(kept)) if awaits_it => kept,
            (_, Some(kept)) => format!("{kept} and, {by_hand}"),
            (Some(holder), None) => format!("{holder} has the name {wanted}; choose another hostname"),
            (None, None) if awaits_it => format!(
                "a predecessor's device or an earlier proxy had the name {wanted}; this one takes it once that is \
                 dead or gone"
            ),
            (None, None) => format!(
                "something outside this cluster had the name {wanted}; choose another hostname or, {by_hand}. If \
                 that is an earlier installation's device, name a tag of it in devices.predecessors"
            ),
        };
        Some(Event::warning(about, "HostnameTaken", format!("the device is named {given}, because {why}")))
    };
    workload.replicas().filter(|_| !share_a_name).filter_map(clash).collect()
}

/// The parent in this cluster whose device or Tailscale Service has this name.
fn holder(scope: &Scope, hostname: &str, tailnet: &str) -> Option<Parent> {
    let place =
        |it: &ProxySecret| (it.device_fqdn.clone(), noted(it.meta()).to_owned(), it.meta().parent.clone());
    let mut states = scope.select(place).all().into_iter();
    let state = states.find(|(name, on, _)| name.split('.').next() == Some(hostname) && on == tailnet);
    let claim = || scope.child::<Claim>(&names::claim_name(hostname, tailnet))?.meta().parent.clone();
    state.map_or_else(claim, |(.., parent)| parent)
}
