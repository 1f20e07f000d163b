//! When keys run. Times are in milliseconds since the start.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use tailspan_stream::Update;
use tokio::time::{Instant, sleep_until};

use super::rig::Rig;
use super::toy::{EFFECT_TIME, ODD, SLOW, Toy, child, service};
use crate::engine::state::Engine;
use crate::simulation::api_server::{NAMESPACE, refusal};
use crate::simulation::watcher::Watcher;
use crate::writer::api::{Connection, Track};
use crate::{Controller, ORPHAN_GRACE, Resource};

const MINUTE: u64 = 60_000;

struct Loop {
    rig: Rig,
    engine: Engine<Toy>,
    watcher: Watcher,
    is_owner: Arc<AtomicBool>,
}

impl Deref for Loop {
    type Target = Rig;

    fn deref(&self) -> &Rig {
        &self.rig
    }
}

impl Loop {
    fn new() -> Self {
        Self::with(Toy::default(), false)
    }

    fn with(toy: Toy, shadow: bool) -> Self {
        let (rig, mut watcher, is_owner) =
            (Rig::new(), Watcher::new(Toy::KINDS, Toy::SELECTIVE), Arc::new(AtomicBool::new(!shadow)));
        let connection =
            Connection { track: if shadow { Track::Shadow } else { Track::Stable }, ..rig.connection() };
        let (mut engine, owns) = (Engine::new(toy, connection, ORPHAN_GRACE), is_owner.clone());
        engine.owns = Arc::new(move |_| owns.load(Ordering::Relaxed));
        engine.amend().map(|first| watcher.amend(first));
        engine.apply(watcher.snapshot());
        Self { rig, engine, watcher, is_owner }
    }

    /// Turns the engine, and feeds it the stream unless that is lost.
    async fn run(&mut self, millis: u64) {
        let end = Instant::now() + Duration::from_millis(millis);
        for _ in 0..100_000 {
            let revisions = std::mem::take(&mut self.rig.server.store().revisions);
            let changes = self.watcher.publish(revisions).unwrap();
            if self.engine.synced {
                changes.into_iter().for_each(|message| self.engine.apply(Update::Changes(message)));
                while let Some(amendment) = self.engine.amend() {
                    self.engine.apply(Update::Changes(self.watcher.amend(amendment)));
                }
            }
            tokio::select! {
                outcome = self.engine.turn() => outcome.unwrap(),
                () = sleep_until(end) => return,
            }
        }
        panic!("the engine spins");
    }

    fn expose(&self, name: &str, hostname: &str) {
        self.apply(Resource::Service, service(name, Some(hostname)));
    }

    fn hostname(&self, name: &str) -> Value {
        self.get(Resource::ConfigMap, name)["data"]["hostname"].clone()
    }

    fn refuse_children(&self, code: u16) {
        self.wire().refusal = Some(("configmaps", refusal(code, "no")));
    }

    fn event_reasons(&self) -> Vec<Value> {
        self.server.store().events.values().map(|(_, event)| event["reason"].clone()).collect()
    }
}

fn gaps(times: &[u128]) -> Vec<u128> {
    times.windows(2).map(|pair| pair[1] - pair[0]).collect()
}

#[tokio::test(start_paused = true)]
async fn a_change_costs_one_write_and_then_nothing_is_sent() {
    let mut it = Loop::new();
    it.expose("web", "a");
    it.run(120 * MINUTE).await;
    assert_eq!((it.methods(), it.times("POST", "configmaps")), (vec!["POST".to_owned()], vec![0]));
}

#[tokio::test(start_paused = true)]
async fn a_reply_stands_in_for_the_stream_so_that_a_write_is_not_repeated() {
    let mut it = Loop::new();
    it.watcher.lagging.insert(Resource::ConfigMap);
    it.expose("web", "a");
    it.run(10_000).await;
    it.expose("web", "b");
    it.run(10_000).await;
    assert_eq!((it.methods(), it.hostname("web")), (vec!["POST".to_owned(), "PATCH".to_owned()], json!("b")));
}

#[tokio::test(start_paused = true)]
async fn retries_double_up_to_thirty_seconds_and_start_afresh_after_a_success() {
    let mut it = Loop::new();
    it.refuse_children(500);
    it.expose("web", "a");
    it.run(2 * MINUTE).await;
    let expected = [100, 200, 400, 800, 1600, 3200, 6400, 12_800, 25_600, 30_000, 30_000];
    assert_eq!(gaps(&it.times("POST", "configmaps")), expected);

    it.wire().refusal = None;
    it.run(MINUTE).await;
    it.refuse_children(500);
    it.expose("web", "b");
    it.run(350).await;
    assert_eq!(gaps(&it.times("PATCH", "configmaps")), [100, 200]);
}

#[tokio::test(start_paused = true)]
async fn a_retry_waits_as_long_as_the_server_asks() {
    let mut it = Loop::new();
    let (code, mut status) = refusal(429, "too many requests");
    Arc::make_mut(&mut status)["details"] = json!({"retryAfterSeconds": 7});
    it.wire().refusal = Some(("configmaps", (code, status)));
    it.expose("web", "a");
    it.run(15_000).await;
    assert_eq!(it.times("POST", "configmaps"), [0, 7000, 14_000]);
}

#[tokio::test(start_paused = true)]
async fn a_change_inside_or_outside_the_cluster_cuts_a_back_off_short() {
    let mut it = Loop::new();
    it.refuse_children(500);
    it.expose("web", "a");
    it.run(MINUTE).await;
    it.expose("web", "b");
    it.run(1000).await;
    assert_eq!(it.times("POST", "configmaps").last(), Some(&60_000));

    it.engine.planner.controller.outside.notify_one();
    it.run(150).await;
    assert!(it.times("POST", "configmaps").ends_with(&[60_000, 61_000, 61_100]));
}

#[tokio::test(start_paused = true)]
async fn a_write_that_a_webhook_undoes_backs_off() {
    let mut it = Loop::new();
    it.expose("web", "a");
    it.run(1000).await;
    let unchanged = it.get(Resource::ConfigMap, "web");
    it.wire().refusal = Some(("configmaps", (200, Arc::new(unchanged))));
    it.expose("web", "b");
    it.run(1000).await;
    assert_eq!(gaps(&it.times("PATCH", "configmaps")), [100, 200, 400]);
}

/// The key's patch has just met a child that the stream has not shown yet.
async fn after_a_conflict() -> Loop {
    let mut it = Loop::new();
    it.expose("web", "a");
    it.run(1000).await;
    it.watcher.lagging.insert(Resource::ConfigMap);
    it.apply(Resource::ConfigMap, child("web", "edited"));
    it.expose("web", "b");
    it.run(5000).await;
    assert_eq!(it.methods(), ["POST", "PATCH", "GET"]);
    it
}

#[tokio::test(start_paused = true)]
async fn after_a_conflict_a_key_waits_for_the_stream_to_catch_up() {
    let mut it = after_a_conflict().await;
    it.watcher.lagging.clear();
    it.run(251).await;
    assert_eq!(it.hostname("web"), "b");
}

#[tokio::test(start_paused = true)]
async fn a_key_waits_fifteen_seconds_at_most_for_the_stream() {
    let mut it = after_a_conflict().await;
    it.run(MINUTE).await;
    let gap = gaps(&it.times("PATCH", "configmaps"));
    assert!(matches!(gap[..], [15_000..=15_250]), "{gap:?}");
    assert_eq!(it.hostname("web"), "b");
}

#[tokio::test(start_paused = true)]
async fn a_key_that_is_woken_while_it_runs_runs_again_afterwards_and_never_beside_itself() {
    let mut it = Loop::new();
    it.wire().latency = Duration::from_secs(1);
    it.refuse_children(500);
    it.expose("web", "a");
    it.run(500).await;
    it.wire().refusal = None;
    it.expose("web", "b");
    it.run(MINUTE).await;
    assert_eq!((it.times("POST", "configmaps"), it.hostname("web")), (vec![0, 1000], json!("b")));
}

#[tokio::test(start_paused = true)]
async fn an_edit_of_another_object_becomes_the_cause_of_work_that_had_none() {
    let mut it = Loop::new();
    it.refuse_children(500);
    it.expose("web", "a");
    // What comes in a snapshot is no change, so this work has no cause.
    let revisions = std::mem::take(&mut it.rig.server.store().revisions);
    it.watcher.publish(revisions).unwrap();
    it.engine.apply(it.watcher.snapshot());
    it.run(1000).await;

    it.wire().refusal = None;
    let mut namesake = service("web", Some("b"));
    namesake["metadata"]["namespace"] = json!("blog");
    it.apply(Resource::Service, namesake);
    it.run(MINUTE).await;
    let causes = Vec::from_iter(it.engine.work(None).changes.into_iter().map(|change| change.cause));
    assert!(causes.contains(&Some("Service blog/web added".to_owned())), "{causes:?}");
}

#[tokio::test(start_paused = true)]
async fn a_fault_is_reported_and_the_report_does_not_hasten_the_retry() {
    let mut it = Loop::with(Toy { reports: true, ..Toy::default() }, false);
    it.refuse_children(403);
    it.expose("web", "a");
    it.run(1000).await;
    assert_eq!(it.times("POST", "configmaps"), [0, 100, 300, 700]);
    assert_eq!(it.event_reasons(), ["Forbidden"]);
    assert_eq!(it.metric(r#"reconcile_errors_total{kind="Service",reason="Forbidden"}"#), 4.0);
}

#[tokio::test(start_paused = true)]
async fn nothing_starts_between_a_lost_stream_and_the_next_snapshot() {
    let mut it = Loop::new();
    it.refuse_children(500);
    it.expose("web", "a");
    it.run(50).await;
    it.engine.apply(Update::Lost);
    it.wire().refusal = None;
    it.expose("web", "b");
    it.run(MINUTE).await;
    assert_eq!((it.methods().len(), it.metric("stream_synced")), (1, 0.0));

    it.engine.apply(it.watcher.snapshot());
    it.run(1).await;
    assert_eq!((it.hostname("web"), it.metric("stream_synced")), (json!("b"), 1.0));
}

#[tokio::test(start_paused = true)]
async fn a_parent_in_an_unreadable_namespace_is_not_taken_for_gone() {
    let mut it = Loop::new();
    it.expose("web", "a");
    it.run(1000).await;
    it.server.store().delete(&(Resource::Service, "shop".to_owned(), "web".to_owned()));
    it.engine.apply(Update::Lost);
    it.run(1000).await;
    let Update::Snapshot(mut snapshot) = it.watcher.snapshot() else { panic!("no snapshot") };
    snapshot.unreadable.insert("shop".to_owned());
    it.engine.apply(Update::Snapshot(snapshot));
    it.run(MINUTE).await;
    assert_eq!(it.methods(), ["POST"]);

    it.engine.apply(it.watcher.snapshot());
    it.run(1).await;
    assert_eq!(it.methods(), ["POST", "GET", "DELETE"]);
}

#[tokio::test(start_paused = true)]
async fn nothing_is_written_while_the_tailscale_operator_runs() {
    let mut it = Loop::new();
    let metadata = json!({"namespace": NAMESPACE, "name": "operator-1", "labels": {"app": "operator"}});
    let spec = json!({"containers": [{"env": [{"name": "PROXY_IMAGE", "value": "proxy"}]}]});
    it.apply(Resource::Pod, json!({"metadata": metadata, "spec": spec}));
    it.expose("web", "a");
    it.run(MINUTE).await;
    assert_eq!((it.methods().len(), it.engine.blocking_pod()), (0, Some("operator-1")));

    it.apply(Resource::Pod, json!({"metadata": metadata, "status": {"phase": "Succeeded"}}));
    it.run(1).await;
    assert_eq!((it.hostname("web"), it.engine.blocking_pod()), (json!("a"), None));
}

#[tokio::test(start_paused = true)]
async fn a_key_that_is_disowned_in_mid_run_writes_nothing_until_it_comes_back() {
    let mut it = Loop::new();
    it.expose("web", SLOW);
    it.run(1000).await;
    it.is_owner.store(false, Ordering::Relaxed);
    it.run(10 * MINUTE).await;
    assert_eq!(
        (it.methods().len(), it.metric(r#"reconciles_total{kind="Service",result="disowned"}"#)),
        (0, 1.0)
    );

    it.is_owner.store(true, Ordering::Relaxed);
    it.engine.rebalance();
    it.run(2 * MINUTE).await;
    assert_eq!(it.hostname("web"), SLOW);
}

#[tokio::test(start_paused = true)]
async fn a_key_is_planned_only_when_a_slot_is_free_and_so_on_the_latest_view() {
    let mut it = Loop::new();
    it.wire().latency = Duration::from_secs(1);
    let names = ["a", "b", "c", "d", "e"];
    names.iter().for_each(|name| it.expose(name, "old"));
    it.run(500).await;
    it.expose("e", "new");
    it.run(MINUTE).await;
    assert_eq!(it.times("POST", "configmaps"), [0, 0, 1000, 1000, 2000]);
    assert_eq!((it.hostname("e"), it.times("PATCH", "configmaps")), (json!("new"), Vec::new()));
}

#[tokio::test(start_paused = true)]
async fn slow_effects_take_no_slot_from_other_keys() {
    let mut it = Loop::new();
    ["a", "b", "c"].iter().for_each(|name| it.expose(name, SLOW));
    it.expose("d", "quick");
    it.run(2 * MINUTE).await;
    let late = EFFECT_TIME.as_millis();
    assert_eq!(it.times("POST", "configmaps"), [0, late, late, late]);
}

#[tokio::test(start_paused = true)]
async fn in_a_burst_a_batch_writes_at_most_a_quarter_of_the_time() {
    for (is_batch, expected) in [(false, 100), (true, 400)] {
        let mut it = Loop::with(Toy { is_batch, ..Toy::default() }, false);
        it.wire().latency = Duration::from_millis(100);
        for number in 0..300 {
            it.expose("web", &format!("h{number}"));
            it.run(7).await;
        }
        let gaps = gaps(&it.times("PATCH", "configmaps"));
        assert!(gaps.len() > 3 && gaps.iter().all(|gap| *gap == expected), "{gaps:?}");
        it.run(1000).await;
        assert_eq!(it.hostname("web"), "h299");
    }
}

#[tokio::test(start_paused = true)]
async fn a_shadow_reports_once_what_the_replica_in_charge_has_not_done_in_two_seconds() {
    let mut it = Loop::with(Toy::default(), true);
    it.expose("done", "a");
    it.expose("left", "a");
    it.apply(Resource::ConfigMap, child("left", "other"));
    it.run(1999).await;
    it.apply(Resource::ConfigMap, child("done", "a"));
    assert_eq!(it.metric("shadow_differences_total"), 0.0);

    it.run(MINUTE).await;
    it.engine.tick();
    assert_eq!(
        it.metric(r#"shadow_differences_total{verb="patch",resource="configmaps",field="data"}"#),
        1.0
    );
    assert_eq!((it.metric("shadow_differences_total"), it.metric("shadow_keys_differing")), (1.0, 1.0));
    assert_eq!(it.methods(), ["GET"]);
}

#[tokio::test(start_paused = true)]
async fn a_lasting_event_is_there_for_hours_and_ends_with_its_cause() {
    let mut it = Loop::new();
    it.expose("web", ODD);
    for minute in 0..300 {
        it.run(MINUTE).await;
        let mut store = it.server.store();
        store.expire_events();
        assert!(!store.events.is_empty(), "at minute {minute}");
    }
    assert!(gaps(&it.times("GET", "events")).iter().all(|gap| *gap == u128::from(15 * MINUTE)));

    it.expose("web", "even");
    it.run(61 * MINUTE).await;
    it.server.store().expire_events();
    assert!(it.event_reasons().is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_event_that_cannot_be_recorded_stops_nothing_and_is_tried_again() {
    let mut it = Loop::new();
    it.wire().refusal = Some(("events", refusal(500, "no")));
    it.expose("web", ODD);
    it.run(1000).await;
    assert_eq!(it.hostname("web"), ODD);

    it.wire().refusal = None;
    it.run(MINUTE).await;
    assert_eq!((it.times("POST", "events"), it.event_reasons()), (vec![0, 5000], vec![json!("Odd")]));
}
