//! What a replica selects, and what it does while the watcher has yet to send that.

use std::sync::Arc;

use serde_json::json;
use tailspan_proto::{Backend, Ingress};

use super::replica::Replica;
use crate::Resource;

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
