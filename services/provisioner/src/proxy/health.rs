//! Why a proxy does not work, in words for its parent.

use std::time::Duration;

use tailspan_formats::tailnet_status::Loss;
use tailspan_proto::{Claim, Kinded, Parent, PodRefusal, ProxySecret};
use tailspan_reconcile::{Event, IndexKey, Scope};
use tailspan_resources::names;

use super::{Hostname, Proxy, Replica};
use crate::device::{MISMATCH, mismatch};

/// One kind can lag another, and a Pod is missing for a moment in every rollout.
const PATIENCE: Duration = Duration::from_secs(3);
/// By now a proxy that can reach the control server has logged in.
const LOGIN_PATIENCE: Duration = Duration::from_secs(120);
/// A Pod that has logged in is Ready well within this.
const READY_PATIENCE: Duration = Duration::from_secs(12);
/// More than the longest grace period that a proxy has.
const STOP_PATIENCE: Duration = Duration::from_secs(120);

pub struct Trouble {
    /// For the Event.
    pub reason: &'static str,
    pub message: String,
    /// It will not pass without the user's help.
    pub lasting: bool,
}

impl Trouble {
    pub fn event<T: Kinded>(&self, about: &T) -> Event {
        Event::warning(about, self.reason, &self.message)
    }
}

impl Proxy<'_> {
    pub fn has_stateful_set(&self) -> bool {
        self.children.set(&self.name).is_some_and(|set| !set.meta().deleting)
    }

    pub fn trouble(&self, scope: &Scope) -> Option<Trouble> {
        self.replicas().find_map(|replica| {
            let name = format!("{}/{}", scope.namespace(), self.pod_name(replica.ordinal));
            self.lost_state(scope, replica, &name)
                .or_else(|| lost_device(replica, &name))
                .or_else(|| self.refusal(scope, replica, &name))
                .or_else(|| not_running(scope, replica, &name))
                .or_else(|| stranded(scope, replica, &name))
        })
    }

    /// Why a standalone proxy carries no traffic yet, when nothing is known to be wrong.
    pub fn starting(&self, scope: &Scope) -> Option<Trouble> {
        let replica =
            self.replicas().find(|it| !self.is_group() && self.has_stateful_set() && !it.serves())?;
        let what = if replica.running().is_some() { "be ready" } else { "log in" };
        let message =
            format!("waiting for Pod {}/{} to {what}", scope.namespace(), self.pod_name(replica.ordinal));
        Some(Trouble { reason: "ProxyStarting", message, lasting: false })
    }

    /// The MagicDNS names of its devices, for a message.
    pub fn tailnet_names(&self) -> String {
        let names = self.replicas().filter_map(|replica| Some(replica.logged_in()?.device_fqdn.as_str()));
        names.collect::<Vec<_>>().join(", ")
    }

    /// For each replica whose state names a device that is not its own.
    pub fn mismatches<T: Kinded>(&self, about: &T) -> Vec<Event> {
        let disputed =
            |replica: Replica| replica.record()?.disputed.filter(|it| Some(it) == replica.claimed().as_ref());
        self.replicas()
            .filter_map(disputed)
            .map(|it| Event::warning(about, MISMATCH, mismatch(&it.id)))
            .collect()
    }

    fn lost_state(&self, scope: &Scope, replica: Replica, name: &str) -> Option<Trouble> {
        (self.has_lost_its_state(replica) && scope.waited(&format!("lost {name}"), PATIENCE)).then(|| Trouble {
            reason: "SecretLost",
            message: format!(
                "Secret {name}, which held the device's identity, is gone. Restore it. Or, for a new \
                 device, remove the old one from the tailnet and run: kubectl -n {} delete statefulset {} --cascade=orphan",
                scope.namespace(),
                self.name,
            ),
            lasting: true,
        })
    }

    fn refusal(&self, scope: &Scope, replica: Replica, name: &str) -> Option<Trouble> {
        let set = self.children.set(&self.name).filter(|_| replica.pod.is_none())?.meta();
        let refusals = scope.by::<PodRefusal>(IndexKey::StatefulSet(self.name.clone()));
        let latest = refusals
            .into_iter()
            .filter(|refusal| refusal.stateful_set_uid == set.uid)
            .max_by_key(|refusal| refusal.last_seen)?;
        scope.waited(&format!("refused {name}"), PATIENCE).then(|| {
            let fix = match latest.message.contains("violates PodSecurity") {
                true => format!(
                    "; label namespace {} with pod-security.kubernetes.io/enforce=privileged",
                    scope.namespace()
                ),
                false => String::new(),
            };
            Trouble {
                reason: "PodRefused",
                message: format!("Pod {name} was refused{fix}: {}", latest.message),
                lasting: true,
            }
        })
    }

    /// Devices that the tailnet named `<hostname>-<number>`, because another had the name.
    pub fn name_clashes<T: Kinded>(&self, scope: &Scope, about: &T) -> Vec<Event> {
        let share_a_name = self.replicas > 1 && matches!(self.hostname, Hostname::Whole(_));
        let clash = |replica: Replica| {
            let (given, wanted) =
                (&replica.logged_in()?.device_fqdn, self.hostname.of(replica.ordinal).to_ascii_lowercase());
            let number = given.split('.').next()?.strip_prefix(&wanted)?.strip_prefix('-')?;
            // A rename from web-2 to web looks the same until the proxy has caught up.
            if number.parse::<u32>().is_err() || !scope.waited(&format!("{given} for {wanted}"), PATIENCE) {
                return None;
            }
            let message = match holder(scope, &wanted) {
                Some(holder) if *holder == self.parent => return None,
                Some(holder) => {
                    format!(
                        "the device is named {given}, because {holder} has the name {wanted}; choose another hostname"
                    )
                }
                None => format!(
                    "the device is named {given}, because something outside this cluster had the name {wanted}; choose \
                     another hostname or, once that name is free, rename this device on the tailnet"
                ),
            };
            Some(Event::warning(about, "HostnameTaken", message))
        };
        self.replicas().filter(|_| !share_a_name).filter_map(clash).collect()
    }
}

/// The parent in this cluster whose device or Tailscale Service has this name.
fn holder<'a>(scope: &Scope<'a>, hostname: &str) -> Option<&'a Parent> {
    let states = scope.watching(|old: &ProxySecret, new| old.device_fqdn != new.device_fqdn).all();
    let state = states.into_iter().find(|state| state.device_fqdn.split('.').next() == Some(hostname));
    let claim = || scope.child::<Claim>(&names::claim_name(hostname)).map(Kinded::meta);
    state.map(Kinded::meta).or_else(claim)?.parent.as_ref()
}

fn lost_device(replica: Replica, name: &str) -> Option<Trouble> {
    let rejoins =
        |what| format!("the device of Pod {name} {what}, so the proxy restarts and joins as a new device");
    let (reason, message) = match replica.loss? {
        Loss::Deleted => ("DeviceLost", rejoins("was deleted from the tailnet")),
        Loss::Expired => ("DeviceLost", rejoins("has expired")),
        Loss::Missing => (
            "DeviceMissing",
            format!(
                "the tailnet does not list the device of Pod {name}, but the credentials seem to be for another \
                 tailnet, so the proxy is left as it is; check them or, if the device is really gone, delete the Pod"
            ),
        ),
    };
    Some(Trouble { reason, message, lasting: replica.loss == Some(Loss::Missing) })
}

fn not_running(scope: &Scope, replica: Replica, name: &str) -> Option<Trouble> {
    let pod = replica.pod.filter(|pod| !pod.meta().deleting)?;
    let label = format!("starting {}", pod.meta().uid);
    let (reason, message) = if replica.device_id().is_some()
        && replica.state?.device_fqdn.is_empty()
        && pod.restarts > 0
    {
        (
            "ProxyNotRunning",
            format!(
                "Pod {name} logs in and then exits; check that its target exists and is visible to it, and see its log"
            ),
        )
    } else if !pod.trouble.is_empty() {
        ("ProxyNotRunning", format!("Pod {name} does not run: {}", pod.trouble))
    } else if replica.running().is_none() && scope.waited(&label, LOGIN_PATIENCE) {
        ("ProxyNotLoggedIn", format!("Pod {name} has not logged in; its log says why"))
    } else {
        return None;
    };
    // A proxy also exits, once, to take up a new auth key.
    scope.waited(&format!("failing {name}"), PATIENCE).then_some(Trouble { reason, message, lasting: false })
}

/// A StatefulSet never replaces a Pod whose node does not answer, as the Pod may still run there.
fn stranded(scope: &Scope, replica: Replica, name: &str) -> Option<Trouble> {
    let pod = replica.pod.filter(|pod| !pod.can_serve() && replica.running().is_some())?;
    let patience = if pod.meta().deleting { STOP_PATIENCE } else { READY_PATIENCE };
    let message = format!(
        "Pod {name} carries no traffic and is not being replaced; check its node and, if that is gone for good, delete \
         the Node or force-delete the Pod"
    );
    let trouble = Trouble { reason: "ProxyNotRunning", message, lasting: false };
    scope.waited(&format!("unready {}", pod.meta().uid), patience).then_some(trouble)
}
