//! When a canary has compared enough to take its share.

use std::sync::Arc;

use serde_json::json;

use super::replica::Replica;
use super::toy::child;
use crate::Resource;
use crate::writer::api::Track;

/// A ready Ingress whose child has this address. The canary would give it `10.0.0.1`.
fn serve(it: &Replica, name: &str, address: &str) {
    it.route_named(name, "ours", "s1");
    let status = json!({"loadBalancer": {"ingress": [{"hostname": name}]}});
    it.rig
        .apply(Resource::Ingress, json!({"metadata": {"namespace": "shop", "name": name}, "status": status}));
    it.rig.apply(Resource::ConfigMap, child(name, address));
}

/// Takes every key over, and gives the objects that it says it has rewritten.
async fn take_over(it: &mut Replica) -> Vec<String> {
    assert!(it.engine.has_compared());
    it.engine.owns = Arc::new(|_| true);
    it.engine.rebalance();
    it.run(1).await;
    it.engine.work(None).rewrites.into_iter().map(|rewrite| rewrite.object).collect()
}

#[tokio::test(start_paused = true)]
async fn a_canary_that_agrees_with_stable_does_not_wait() {
    let mut it = Replica::on(Track::Canary);
    serve(&it, "web", "10.0.0.1");
    assert!(!it.engine.has_compared());
    it.run(1).await;
    assert_eq!(take_over(&mut it).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_canary_with_a_slow_watcher_still_knows_what_it_rewrites() {
    let mut it = Replica::on(Track::Canary);
    serve(&it, "web", "stable's");
    it.answers = false;
    it.run(90).await;
    assert!(!it.engine.has_compared());

    it.answers = true;
    it.run(1).await;
    assert!(!it.engine.has_compared());
    it.run(2).await;
    assert_eq!(take_over(&mut it).await, ["Ingress shop/web"]);
}

#[tokio::test(start_paused = true)]
async fn a_canary_beside_a_busy_stable_waits_a_minute_at_most_and_knows_what_it_rewrites() {
    let mut it = Replica::on(Track::Canary);
    serve(&it, "web", "stable's");
    for second in 0..62 {
        assert!(second > 59 || !it.engine.has_compared());
        // Stable keeps writing to this one, and never gets it right.
        serve(&it, "busy", &second.to_string());
        it.run(1).await;
    }
    assert_eq!(take_over(&mut it).await, ["Ingress shop/web"]);
}
