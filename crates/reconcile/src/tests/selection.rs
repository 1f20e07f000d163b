//! What a replica selects, and what it does while the watcher has yet to send that.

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
use crate::{
    Controller, Failure, IndexKey, NoEffect, ORPHAN_GRACE, Plan, Ref, Resource, Scope, Selector, Shard,
    Write, Writer,
};

/// Gives each Ingress of its class a ConfigMap that holds the address of its backend, or says that there is none.
struct Addresses;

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

struct Replica {
    rig: Rig,
    engine: Engine<Addresses>,
    watcher: Watcher,
    /// Whether the watcher reads amendments.
    answers: bool,
}

impl Replica {
    /// With three Services, `s1` to `s3`.
    fn new() -> Self {
        let (rig, mut watcher) = (Rig::new(), Watcher::new(Addresses::KINDS, Addresses::SELECTIVE));
        for number in 1..=3 {
            let metadata = json!({"namespace": "shop", "name": format!("s{number}")});
            rig.apply(
                Resource::Service,
                json!({"metadata": metadata, "spec": {"clusterIP": format!("10.0.0.{number}")}}),
            );
        }
        let mut engine = Engine::new(Addresses, rig.connection(), ORPHAN_GRACE);
        engine.owns = Arc::new(|_| true);
        watcher.amend(engine.amend().unwrap());
        engine.apply(watcher.snapshot());
        Self { rig, engine, watcher, answers: true }
    }

    async fn run(&mut self, seconds: u64) {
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

    fn route(&self, class: &str, service: &str) {
        let backend = json!({"service": {"name": service, "port": {"number": 80}}});
        let spec = json!({"ingressClassName": class, "defaultBackend": backend});
        self.rig.apply(
            Resource::Ingress,
            json!({"metadata": {"namespace": "shop", "name": "web"}, "spec": spec}),
        );
    }

    fn address(&self) -> Value {
        self.rig.get(Resource::ConfigMap, "web")["data"]["hostname"].clone()
    }

    fn holds<T: Kinded>(&self) -> Vec<&str> {
        self.engine.mirror.view().all::<T>().map(|it| it.meta().name.as_str()).collect()
    }
}

#[tokio::test(start_paused = true)]
async fn an_object_that_was_never_sent_is_waited_for_and_not_taken_for_missing() {
    let mut it = Replica::new();
    it.answers = false;
    it.route("ours", "s1");
    it.run(60).await;
    assert_eq!(it.rig.methods(), [""; 0]);

    it.answers = true;
    it.run(1).await;
    assert_eq!((it.address(), it.rig.methods().len()), (json!("10.0.0.1"), 1));
    assert_eq!(it.holds::<Backend>(), ["s1"]);
}

#[tokio::test(start_paused = true)]
async fn an_absent_object_is_followed_for_as_long_as_a_resting_key_has_read_it() {
    let mut it = Replica::new();
    it.route("ours", "late");
    it.run(60).await;
    assert_eq!(it.address(), "missing");
    let metadata = json!({"namespace": "shop", "name": "late"});
    it.rig.apply(Resource::Service, json!({"metadata": metadata, "spec": {"clusterIP": "10.0.0.9"}}));
    it.run(1).await;
    assert_eq!(it.address(), "10.0.0.9");
}

#[tokio::test(start_paused = true)]
async fn what_no_plan_reads_any_more_leaves_the_view() {
    let mut it = Replica::new();
    for service in ["s1", "s2"] {
        it.route("ours", service);
        it.run(30).await;
        assert_eq!(it.holds::<Backend>(), [service]);
    }
    it.route("theirs", "s2");
    it.run(30).await;
    assert_eq!((it.holds::<Ingress>(), it.holds::<Backend>()), (vec![], vec![]));
    assert_eq!((it.engine.planner.keys().count(), it.rig.methods().len()), (0, 2));
}

#[tokio::test(start_paused = true)]
async fn a_replica_selects_for_a_key_only_once_that_is_assigned_to_it() {
    let mut it = Replica::new();
    it.engine.owns = Arc::new(|_| false);
    it.route("ours", "s1");
    it.run(1).await;
    assert_eq!(it.holds::<Backend>(), [""; 0]);

    it.engine.is_assigned = Arc::new(|_| true);
    it.engine.rebalance();
    it.run(1).await;
    assert_eq!((it.holds::<Backend>(), it.rig.methods().len()), (vec!["s1"], 0));

    it.engine.owns = Arc::new(|_| true);
    it.answers = false;
    it.engine.rebalance();
    it.run(1).await;
    assert_eq!(it.address(), "10.0.0.1");
}

#[tokio::test(start_paused = true)]
async fn what_was_selected_ahead_is_let_go_if_the_key_goes_elsewhere() {
    let mut it = Replica::new();
    it.engine.owns = Arc::new(|_| false);
    it.route("ours", "s1");
    for (is_assigned, held) in [(true, &["s1"][..]), (false, &[])] {
        it.engine.is_assigned = Arc::new(move |_| is_assigned);
        it.engine.rebalance();
        it.run(30).await;
        assert_eq!(it.holds::<Backend>(), held);
    }
}
