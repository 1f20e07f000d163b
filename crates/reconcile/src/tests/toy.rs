//! A small controller: each exposed Service in `shop` gets a ConfigMap that holds its hostname.

use std::time::Duration;

use serde_json::{Value, json};
use tailspan_proto::{ConfigMap, Kind, Object, ObjectKey, Service};
use tailspan_resources::names;
use tokio::sync::Notify;

use crate::simulation::NAMESPACE;
use crate::{Controller, Event, Failure, Fault, Plan, Ref, Scope, Shard, Step, Write, Writer};

/// A Service with this hostname has an effect before its child is made.
pub const SLOW: &str = "slow";
pub const EFFECT_TIME: Duration = Duration::from_secs(60);
/// A Service with this hostname has a lasting Event.
pub const ODD: &str = "odd";

#[derive(Default)]
pub struct Toy {
    pub is_batch: bool,
    pub reports: bool,
    pub forgets_confirm: bool,
    pub forgets_to_track: bool,
    pub misspells_a_field: bool,
    pub outside: Notify,
}

/// Without a hostname it is not exposed.
pub fn service(name: &str, hostname: Option<&str>) -> Value {
    let annotations =
        json!({"tailscale.com/expose": hostname.map(|_| "true"), "tailscale.com/hostname": hostname});
    json!({"metadata": {"namespace": "shop", "name": name, "annotations": annotations}, "spec": {}})
}

pub fn child(name: &str, hostname: &str) -> Value {
    let metadata = json!({"namespace": NAMESPACE, "name": name, "labels": {names::MANAGED: "true"}});
    json!({"metadata": metadata, "data": {"hostname": hostname}})
}

pub fn child_key(name: &str) -> ObjectKey {
    ObjectKey::new(Kind::ConfigMap, NAMESPACE, name)
}

impl Controller for Toy {
    type Effect = &'static str;

    const KINDS: &'static [Kind] = &[Kind::Service, Kind::ConfigMap, Kind::Pod];

    async fn outside_change(&self) {
        self.outside.notified().await;
    }

    fn keys(&self, object: &Object) -> Vec<ObjectKey> {
        let key = ObjectKey::new(Kind::Service, "shop", &object.meta().name);
        Vec::from_iter((object.kind() != Kind::Pod).then_some(key))
    }

    fn shard(&self, key: &ObjectKey, _: &Scope) -> Shard {
        Shard { name: key.name.clone(), pinned_to_canary: false }
    }

    fn plan(&self, key: &ObjectKey, scope: &Scope) -> Plan<&'static str> {
        let service = match self.forgets_to_track {
            true => scope.untracked().get::<Service>("shop", &key.name),
            false => scope.get::<Service>("shop", &key.name),
        };
        let hostname =
            service.filter(|it| it.expose).and_then(|it| Some(it.options.as_ref()?.hostname.as_str()));
        let mut plan = Plan::default();
        match (hostname, scope.child::<ConfigMap>(&key.name)) {
            (Some(hostname), None) => {
                plan.steps.extend((hostname == SLOW).then_some(Step::Effect("wait")));
                let (target, mut manifest) = (Ref::unseen(child_key(&key.name)), child(&key.name, hostname));
                if self.misspells_a_field {
                    manifest["metadata"]["lables"] = json!({});
                }
                plan.steps.push(Step::Write(Write::Create { target, manifest }));
            }
            (Some(hostname), Some(live)) if live.data["hostname"] != hostname => {
                plan.patch(live, json!({"data": {"hostname": hostname}}));
            }
            (None, Some(live)) => {
                if !self.forgets_confirm {
                    plan.confirm(scope, key);
                }
                plan.delete(live);
            }
            (Some(_), Some(_)) | (None, None) => {}
        }
        if let Some(service) = service.filter(|_| hostname == Some(ODD)) {
            plan.ensure_event(Event::warning(service, "Odd", "the hostname is odd"));
        }
        plan
    }

    fn report(&self, key: &ObjectKey, scope: &Scope, fault: &Fault) -> Plan<&'static str> {
        let mut plan = Plan::default();
        if let Some(service) = scope.get::<Service>("shop", &key.name).filter(|_| self.reports) {
            plan.event(Event::warning(service, fault.reason, &fault.message));
        }
        plan
    }

    fn is_batch(&self, _: &ObjectKey) -> bool {
        self.is_batch
    }

    async fn perform(&self, _: &'static str, _: &Writer) -> Result<(), Failure> {
        tokio::time::sleep(EFFECT_TIME).await;
        Ok(())
    }
}
