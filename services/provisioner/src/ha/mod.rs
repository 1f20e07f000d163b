//! What groups offer to the tailnet as Tailscale Services: Ingresses, exposed Services and the API server.
//!
//! A parent first takes a *claim*: a ConfigMap named after the hostname, so that a name has one holder. The
//! claim records what the tailnet was told, and the parent's last good entry. A group builds its proxies'
//! config from the claims that name it, and the parent reads the result from the proxies' reports.
//!
//! ```text
//! parent ──▶ claim ──▶ group's config ──▶ proxies ──▶ reports ──▶ parent's status
//!              └──▶ Tailscale Service, certificate Secret
//! ```

mod certificate;
mod drift;
mod hosts;
mod ingress;
mod joining;
mod member;
mod offer;
mod own_proxy;
mod owners;
mod registration;
mod registry;
pub mod release;
mod service;
mod setback;

pub use certificate::is_issued;
pub use drift::drifted;
pub use hosts::{Host, Hosts};
pub use offer::{Content, Offer};
pub use own_proxy::restore_name;
pub use registration::{is_defined, is_registered};
pub use registry::{Action, REFUSED, Request, perform};
pub use setback::Setback;
use tailspan_proto::{Ingress, Kind, ObjectKey, Parent, ParentKind, Service};
use tailspan_reconcile::{Fault, IndexKey, Scope};

use self::member::Member;
use crate::{Plan, Settings};

/// `None` for a parent that neither asks for a group nor has anything left on one.
pub fn plan(settings: &Settings, scope: &Scope, parent: &Parent) -> Option<Plan> {
    match parent.kind() {
        ParentKind::Service => member::plan::<Service>(settings, scope, parent),
        ParentKind::Ingress => member::plan::<Ingress>(settings, scope, parent),
        _ => None,
    }
}

pub fn report(settings: &Settings, scope: &Scope, key: &ObjectKey, fault: &Fault) -> Option<Plan> {
    match key.kind {
        Kind::Service => member::report::<Service>(settings, scope, key, fault),
        Kind::Ingress => member::report::<Ingress>(settings, scope, key, fault),
        _ => None,
    }
}

/// The group through which this parent asks to be served.
pub fn group_of<'a>(settings: &Settings, scope: &Scope<'a>, key: &ObjectKey) -> Option<&'a str> {
    match key.kind {
        Kind::Service => scope.get::<Service>(&key.namespace, &key.name)?.group(settings),
        Kind::Ingress => scope.get::<Ingress>(&key.namespace, &key.name)?.group(settings),
        _ => None,
    }
}

/// An entry of a group's config, narrowed to what `holder` asks for. `None` if nothing of it is left.
pub fn narrowed(scope: &Scope, holder: &ObjectKey, entry: &str) -> Option<String> {
    let ObjectKey { namespace, name, .. } = holder;
    let kept = match holder.kind {
        Kind::Service => scope.get::<Service>(namespace, name).map(|it| it.narrow(scope, entry, None).entry),
        Kind::Ingress => scope.get::<Ingress>(namespace, name).map(|it| it.narrow(scope, entry, None).entry),
        _ => None,
    };
    kept.unwrap_or_else(|| Some(entry.to_owned()))
}

/// The parent that is served under `service`, or about to be, by its own account. This is how an entry is
/// attributed that has no claim yet, because the Tailscale operator wrote it.
pub fn incumbent(settings: &Settings, scope: &Scope, service: &str) -> Option<ObjectKey> {
    fn first_asker<M: Member>(
        settings: &Settings,
        scope: &Scope,
        service: &str,
    ) -> Option<(bool, ObjectKey)> {
        let has_the_name = |member: &M, service: &str| {
            member.hostname().is_ok_and(|name| name.eq_ignore_ascii_case(service.trim_start_matches("svc:")))
        };
        let asks = |member: &&M| {
            (member.is_exposed(settings) || member.meta().deleting || member.awaits_a_setting().is_some())
                && has_the_name(member, service)
        };
        let name = service.to_owned();
        let namesakes = scope.watching(move |old, new| has_the_name(old, &name) || has_the_name(new, &name));
        let askers = namesakes.by(IndexKey::Finalizer(M::FINALIZER.to_owned())).into_iter().filter(asks);
        askers.map(|member| (member.addresses().is_empty(), ObjectKey::of(member))).min()
    }
    let firsts = [first_asker::<Ingress>, first_asker::<Service>].map(|find| find(settings, scope, service));
    firsts.into_iter().flatten().min().map(|(_, key)| key)
}
