//! Services that go over to egress. Their conditions are then egress's, so the provisioner must write none.

use serde_json::json;
use tailspan_reconcile::Resource;
use tailspan_resources::names;

use crate::world::*;

#[test]
fn the_conditions_of_a_service_that_egress_has_claimed_are_left_alone() {
    let conditions = json!([
        {"type": names::EGRESS_VALID, "status": "False", "reason": "EgressSvcInvalid", "message": "no"},
        {"type": "example.test/Other", "status": "True", "reason": "Other", "message": "yes"},
    ]);
    for before in [
        json!({"expose": "true"}),
        json!({"expose": "true", "proxy-group": "in"}),
        json!({"tailnet-ip": "100.64.0.1"}),
    ] {
        let mut world = World::new();
        world.apply(Resource::ProxyGroup, custom("in", json!({"type": "ingress"})));
        world.apply(Resource::Service, service("web", before.clone()));
        let web = |world: &World| world.cluster.get(Resource::Service, "shop", "web").unwrap().clone();
        assert!(web(&world)["status"]["conditions"][0].is_object(), "{before} was never served");

        let mut claimed = service("web", json!({"tailnet-ip": "100.64.0.1", "proxy-group": "out"}));
        claimed["status"] = json!({"conditions": conditions});
        world.apply(Resource::Service, claimed);
        assert_eq!(web(&world)["status"]["conditions"], conditions, "from {before}");
    }
}
