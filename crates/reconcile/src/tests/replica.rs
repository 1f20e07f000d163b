//! A replica of a small controller whose plans read objects that it must first select.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tailspan_proto::{Backend, ConfigMap, Ingress, Kind, Kinded, Object, ObjectKey};
use tailspan_stream::Update;
use tokio::time::{Instant, sleep_until};

use super::rig::Rig;
use super::toy::{child, child_key};
use crate::engine::state::Engine;
use crate::simulation::watcher::Watcher;
use crate::writer::api::{Connection, Track};
use crate::{
    Controller, Failure, IndexKey, NoEffect, ORPHAN_GRACE, Plan, Ref, Resource, Scope, Selector, Shard,
    Write, Writer,
};

/// Gives each Ingress of its class a ConfigMap that holds the address of its backend, or says that there is none.
pub struct Addresses;

impl Controller for Addresses {
    type Effect = NoEffect;

    const KINDS: &'static [Kind] = &[Kind::Ingress, Kind::Backend, Kind::ConfigMap];
    const SELECTIVE: &'static [Kind] = &[Kind::Ingress, Kind::Backend];

    fn always_selected(&self) -> Vec<Selector> {
        vec![Selector::index(Kind::Ingress, &IndexKey::IngressClass("ours".into()))]
    }

    fn keys(&self, object: &Object) -> Vec<ObjectKey> {
        Vec::from_iter((object.kind() == Kind::Ingress).then(|| object.key()))
    }

    fn shard(&self, key: &ObjectKey, _: &Scope) -> Shard {
        Shard { name: key.name.clone(), pinned_to_canary: false }
    }

    fn plan(&self, key: &ObjectKey, scope: &Scope) -> Plan<NoEffect> {
        let mut plan = Plan::default();
        let ingress = scope.get::<Ingress>("shop", &key.name).filter(|it| it.class_name == "ours");
        let Some(backend) = ingress.and_then(|it| it.default_backend.as_ref()) else { return plan };
        let address = scope.get::<Backend>("shop", &backend.service).map_or("missing", |it| &it.cluster_ip);
        match scope.child::<ConfigMap>(&key.name) {
            Some(live) if live.data["hostname"] == address => {}
            Some(live) => plan.patch(live, json!({"data": {"hostname": address}})),
            None => plan.write(Write::Create {
                target: Ref::unseen(child_key(&key.name)),
                manifest: child(&key.name, address),
            }),
        }
        plan
    }

    async fn perform(&self, effect: NoEffect, _: &Writer) -> Result<(), Failure> {
        match effect {}
    }
}

pub struct Replica {
    pub rig: Rig,
    pub engine: Engine<Addresses>,
    watcher: Watcher,
    /// Whether the watcher reads amendments.
    pub answers: bool,
}

impl Replica {
    pub fn new() -> Self {
        Self::on(Track::Stable)
    }

    /// With three Services, `s1` to `s3`. Only stable owns anything at first.
    pub fn on(track: Track) -> Self {
        let (rig, mut watcher) = (Rig::new(), Watcher::new(Addresses::KINDS, Addresses::SELECTIVE));
        for number in 1..=3 {
            let metadata = json!({"namespace": "shop", "name": format!("s{number}")});
            rig.apply(
                Resource::Service,
                json!({"metadata": metadata, "spec": {"clusterIP": format!("10.0.0.{number}")}}),
            );
        }
        let mut engine = Engine::new(Addresses, Connection { track, ..rig.connection() }, ORPHAN_GRACE);
        engine.owns = Arc::new(move |_| track == Track::Stable);
        watcher.amend(engine.amend().unwrap());
        engine.apply(watcher.snapshot());
        Self { rig, engine, watcher, answers: true }
    }

    pub async fn run(&mut self, seconds: u64) {
        for _ in 0..seconds {
            let end = Instant::now() + Duration::from_secs(1);
            loop {
                let revisions = std::mem::take(&mut self.rig.server.store().revisions);
                let messages = self.watcher.publish(revisions).unwrap();
                messages.into_iter().for_each(|message| self.engine.apply(Update::Changes(message)));
                while let Some(amendment) = self.answers.then(|| self.engine.amend()).flatten() {
                    self.engine.apply(Update::Changes(self.watcher.amend(amendment)));
                }
                tokio::select! {
                    outcome = self.engine.turn() => outcome.unwrap(),
                    () = sleep_until(end) => break,
                }
            }
            self.engine.tick();
        }
    }

    pub fn route(&self, class: &str, service: &str) {
        self.route_named("web", class, service);
    }

    pub fn route_named(&self, name: &str, class: &str, service: &str) {
        let backend = json!({"service": {"name": service, "port": {"number": 80}}});
        let spec = json!({"ingressClassName": class, "defaultBackend": backend});
        self.rig
            .apply(Resource::Ingress, json!({"metadata": {"namespace": "shop", "name": name}, "spec": spec}));
    }

    pub fn address(&self) -> Value {
        self.rig.get(Resource::ConfigMap, "web")["data"]["hostname"].clone()
    }

    pub fn holds<T: Kinded>(&self) -> Vec<&str> {
        self.engine.mirror.view().all::<T>().map(|it| it.meta().name.as_str()).collect()
    }
}
