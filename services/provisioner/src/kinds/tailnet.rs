//! Tailnets: the periodic check of each, the condition that follows from it, and the finalizer.

use std::collections::BTreeSet;
use std::time::Duration;

use tailspan_children::naming::short_hash;
use tailspan_formats::tailnet_status as status;
use tailspan_proto::{
    Claim, ConfigMap, Connector, Kind, Kinded, Object, ObjectKey, PeerRelay, Problem, ProxyGroup,
    ProxySecret, Recorder, Tailnet,
};
use tailspan_reconcile::{Event, NotReady, Scope, Shard, condition};
use tailspan_resources::names;
use tailspan_tailnet::ErrorKind;

use crate::model::tailnet::{Access, INVALID_SECRET, TAILNET_CHANGED, noted};
use crate::model::{self, Call, Check, Effect, Plan, Settings};

/// No watch shows a Tailnet's Secret, so one that does not work is tried this often.
const RETRY: Duration = Duration::from_secs(10);
const USERS_SHOWN: usize = 5;

/// The key of a tailnet's check is that of its ConfigMap. `tailnet` is empty for the default one.
pub fn check_key(namespace: &str, tailnet: &str) -> ObjectKey {
    ObjectKey::new(Kind::ConfigMap, namespace, &names::tailnet_status_name(tailnet))
}

/// The reverse of [`check_key`].
pub fn checked_by(key: &ObjectKey) -> Option<&str> {
    names::tailnet_of_status(&key.name).filter(|_| key.kind == Kind::ConfigMap)
}

/// `None` for an object that is neither a Tailnet nor the ConfigMap of one.
pub fn keys(settings: &Settings, object: &Object) -> Option<Vec<ObjectKey>> {
    let meta = object.meta();
    if object.kind() == Kind::Tailnet {
        return Some(vec![object.key(), check_key(&settings.namespace, &meta.name)]);
    }
    (object.kind() == Kind::ConfigMap && meta.parent.is_none()).then_some(())?;
    names::tailnet_of_status(&meta.name).filter(|name| !name.is_empty()).map(|_| vec![object.key()])
}

/// A Tailnet and its check go together. `None` for any other key.
pub fn shard(scope: &Scope, key: &ObjectKey) -> Option<Shard> {
    let name =
        if key.kind == Kind::Tailnet { &key.name } else { checked_by(key).filter(|it| !it.is_empty())? };
    let is_canary = scope.select(|it: &Tailnet| it.meta().canary).get("", name);
    Some(Shard {
        name: ObjectKey::new(Kind::Tailnet, "", name).to_string(),
        pinned_to_canary: is_canary == Some(true),
    })
}

/// The clock and an edit start a check, and a failure waits for the next round.
pub fn check(settings: &Settings, scope: &Scope, name: &str) -> Plan {
    let mut plan = Plan::default();
    if name.is_empty() {
        if scope.every("check", settings.check_interval) {
            plan.effect(Effect::Tailnet(
                model::Tailnet::Default,
                Box::new(Call::Check(Check::of(settings, scope, name))),
            ));
        }
        return plan;
    }
    let live = scope.child::<ConfigMap>(&names::tailnet_status_name(name));
    let Some(tailnet) = scope.get::<Tailnet>("", name) else {
        if let Some(live) = live.filter(|_| users(scope, name).is_empty()) {
            plan.confirm(scope, &ObjectKey::new(Kind::Tailnet, "", name));
            plan.delete(live);
        }
        return plan;
    };
    let works = finding(tailnet, live).is_some_and(|(reason, _)| reason == status::ACCEPTED);
    let interval = if works { settings.check_interval } else { settings.check_interval.min(RETRY) };
    if tailnet.errors.is_empty() && scope.every(&digest(tailnet), interval) {
        let mut check = Check::of(settings, scope, name);
        check.notes.insert(status::CHECKED.to_owned(), digest(tailnet));
        let tailnet = model::Tailnet::Named(Box::new(Access::of(scope, tailnet)));
        plan.effect(Effect::Tailnet(tailnet, Box::new(Call::Check(check))));
    }
    plan
}

pub fn plan(scope: &Scope, name: &str) -> Plan {
    let mut plan = Plan::default();
    let Some(tailnet) = scope.get::<Tailnet>("", name) else { return plan };
    if tailnet.meta().deleting {
        let users = users(scope, name);
        if users.is_empty() {
            plan.set_finalizer(tailnet, names::FINALIZER, false);
            return plan;
        }
        let shown = Vec::from_iter(users.iter().take(USERS_SHOWN).map(ToString::to_string)).join(", ");
        let message =
            format!("it stays until its devices are deleted through it; delete its users, such as {shown}");
        plan.ensure_event(Event::warning(tailnet, "TailnetInUse", message));
        plan.wait_for("the deletion of its users");
    }
    plan.set_finalizer(tailnet, names::FINALIZER, true);
    plan.report_unknown_fields(tailnet);
    let ready = match health(tailnet, scope.child(&names::tailnet_status_name(name))) {
        Ok(message) => condition(names::TAILNET_READY, true, "TailnetValid", message),
        Err(cause) if cause.is_waiting() => {
            plan.wait_for("the check of its credentials");
            return plan;
        }
        Err(cause) => {
            plan.report_not_ready(tailnet, &cause);
            condition(names::TAILNET_READY, false, cause.reason, cause.message)
        }
    };
    plan.set_conditions(scope, tailnet, &[], vec![ready]);
    plan
}

fn health<'a>(tailnet: &Tailnet, found: Option<&'a ConfigMap>) -> Result<&'a str, NotReady> {
    if !tailnet.errors.is_empty() {
        return Err(NotReady::invalid("TailnetInvalid", Problem::join(&tailnet.errors)));
    }
    let (reason, message) =
        finding(tailnet, found).ok_or_else(|| NotReady::waiting("it has not been checked"))?;
    Err(match reason {
        status::ACCEPTED => return Ok(message),
        INVALID_SECRET => NotReady::failed(INVALID_SECRET, format!("spec.credentials.secretName: {message}")),
        TAILNET_CHANGED => NotReady::failed(TAILNET_CHANGED, message),
        _ if ErrorKind::blames_the_credentials(reason) => NotReady::failed("InvalidOAuth", message),
        _ => NotReady::pending("TailnetUnavailable", message),
    })
}

/// The reason and the message of the last check, if that was of the present spec.
fn finding<'a>(tailnet: &Tailnet, found: Option<&'a ConfigMap>) -> Option<(&'a str, &'a str)> {
    let data = &found.filter(|it| it.data.get(status::CHECKED) == Some(&digest(tailnet)))?.data;
    Some((data.get(status::REASON)?, data.get(status::MESSAGE)?))
}

fn digest(tailnet: &Tailnet) -> String {
    short_hash(&format!("{} {} {}", tailnet.meta().uid, tailnet.secret_name, tailnet.login_url))
}

/// The parents that have, or may be about to have, a device or a Tailscale Service on the tailnet.
fn users(scope: &Scope, name: &str) -> BTreeSet<ObjectKey> {
    fn of<T: Kinded>(scope: &Scope, name: &str) -> Vec<Option<ObjectKey>> {
        let name = name.to_owned();
        let user = move |it: &T| match &it.meta().parent {
            Some(parent) => (it.tailnet() == name || noted(it.meta()) == name).then(|| parent.key()),
            None => {
                (it.tailnet() == name && it.meta().has_finalizer(names::FINALIZER)).then(|| ObjectKey::of(it))
            }
        };
        scope.select(user).all()
    }
    let parents = [of::<Connector>, of::<ProxyGroup>, of::<Recorder>, of::<PeerRelay>];
    let children = [of::<ProxySecret>, of::<ConfigMap>, of::<Claim>];
    parents.into_iter().chain(children).flat_map(|of| of(scope, name)).flatten().collect()
}
