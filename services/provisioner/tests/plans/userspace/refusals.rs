//! What cannot run in userspace mode says why, gets no privileges unasked, and keeps what it had.

use serde_json::{Value, json};
use tailspan_provisioner::Args;
use tailspan_reconcile::Resource;

use super::{everywhere, on, with_class};
use crate::parents::merged;
use crate::shapes::{Shape, class, pod_class, some};
use crate::world::World;

const REFUSED: &str = "UserspaceUnsupported";

/// Each with a patch that makes it unfit, and words of the reason.
fn unfit() -> Vec<(Shape, Value, &'static str)> {
    let ports = |protocol| json!({"spec": {"ports": [{"name": "a", "port": 80}, {"name": "b", "port": 53, "protocol": protocol}]}});
    let annotated = |key: &str, value| json!({"metadata": {"annotations": {key: value}}});
    let named = |name| json!({"spec": {"type": "ExternalName", "externalName": name}});
    vec![
        (Shape::Exposed, ports("UDP"), "port 53 uses UDP"),
        (Shape::Exposed, ports("SCTP"), "port 53 uses SCTP"),
        (Shape::Exposed, merged(named("db.test"), json!({"spec": {"ports": []}})), "spec.ports"),
        (Shape::Exposed, named("localhost"), "own Pod"),
        (Shape::Exposed, named("127.0.0.1"), "own Pod"),
        (Shape::Egress, json!({}), "tailspan.io/outbound-proxy"),
        (
            Shape::Ingress,
            annotated("tailscale.com/experimental-forward-cluster-traffic-via-ingress", "true"),
            "from the cluster",
        ),
        (Shape::EgressGroup, json!({}), "tailspan.io/outbound-proxy"),
        (Shape::IngressGroup, json!({}), "a proxy of its own"),
        (Shape::ApiGroup, annotated("tailspan.io/operator-hostname", "operator"), "operator-hostname"),
    ]
}

fn with_forwarder(args: Args) -> Args {
    Args { forwarder_image: some("tailspan:1"), ..args }
}

#[test]
fn nothing_is_made_for_what_is_refused_until_it_opts_out() {
    for (shape, patch, why) in unfit() {
        let mut world = World::with(&with_forwarder(everywhere()));
        world.create(shape, merged(shape.manifest(), patch));
        let (said, (reason, message)) = (world.events(REFUSED), world.verdict(shape));
        assert!(said.contains(why) && said.contains("proxyConfig.userspace"), "{shape:?}: {said}");
        assert!(
            shape == Shape::Ingress || (reason.ends_with("Invalid") && message.contains(why)),
            "{reason}"
        );
        assert_eq!((world.pods(), world.tailnet.borrow().minted), (vec![], 0), "{shape:?}");

        world.annotate(shape, json!({"userspace": "false"}));
        assert_eq!(world.pods().len(), 1, "{shape:?}");
        assert!(!world.verdict(shape).0.ends_with("Invalid"));
    }
}

#[test]
fn a_running_proxy_that_the_setting_cannot_apply_to_runs_on_and_can_be_deleted() {
    for (shape, patch, why) in unfit() {
        let mut world = World::with(&with_forwarder(Args::default()));
        world.create(shape, merged(shape.manifest(), patch));
        let state = |world: &World| {
            let secrets = world.children(Resource::Secret);
            (
                world.pods(),
                world.only(Resource::StatefulSet),
                Vec::from_iter(secrets.iter().map(|it| it["data"].clone())),
            )
        };
        let before = state(&world);
        world.restart(&with_forwarder(everywhere()));
        assert!(world.events(REFUSED).contains(why), "{shape:?}");
        assert_eq!(state(&world), before);

        world.discard(shape);
        assert_eq!((world.leftovers(), world.tailnet.device_ids()), (vec![], vec![]));
    }
}

#[test]
fn the_fix_depends_on_who_asked() {
    let shape = Shape::Egress;
    assert!(
        World::having(shape, on())
            .verdict(shape)
            .1
            .ends_with("remove the annotation that asks for userspace mode")
    );

    let mut world = World::new();
    world.cluster.apply(Resource::ProxyClass, class(on(), json!({}))).unwrap();
    world.create(shape, merged(shape.manifest(), shape.classed()));
    assert!(world.verdict(shape).1.ends_with("overrides the ProxyClass"));
}

#[test]
fn a_mistyped_switch_never_gives_a_proxy_privileges() {
    let mut world = World::having(Shape::Exposed, json!({"userspace": "yes"}));
    assert_eq!((world.verdict(Shape::Exposed).0.as_str(), world.leftovers()), ("ProxyInvalid", vec![]));

    world.annotate(Shape::Exposed, on());
    let before = (world.pods(), world.served());
    world.annotate(Shape::Exposed, json!({"userspace": "ture"}));
    assert_eq!(world.verdict(Shape::Exposed).0, "ProxyInvalid");
    assert_eq!((world.pods(), world.served()), before);
}

fn with_variable(shape: Shape, name: &str, value: &str) -> World {
    with_class(shape, pod_class(json!({"tailscaleContainer": {"env": [{"name": name, "value": value}]}})))
}

#[test]
fn a_class_that_would_listen_where_peers_reach_it_is_refused() {
    for (name, value) in [
        ("TS_LOCAL_ADDR_PORT", "[::]:9002"),
        ("TS_LOCAL_ADDR_PORT", ""),
        ("TS_HEALTHCHECK_ADDR_PORT", "0.0.0.0:8080"),
        ("TS_SOCKS5_SERVER", "localhost:1055"),
        ("TS_OUTBOUND_HTTP_PROXY_LISTEN", ":1055"),
        ("TS_TAILSCALED_EXTRA_ARGS", "--debug=127.0.0.1:9001"),
        ("TS_TAILSCALED_EXTRA_ARGS", "--verbose 1 -socks5-server :1055"),
        ("TS_TAILSCALED_EXTRA_ARGS", "--debug=$(POD_IP):9001 --debug=:9001"),
        ("TS_USERSPACE", "false"),
        ("TS_EXPERIMENTAL_ENABLE_FORWARDING_OPTIMIZATIONS", "true"),
    ] {
        for shape in [Shape::Connector, Shape::Outbound] {
            let world = with_variable(shape, name, value);
            assert!(world.verdict(shape).1.contains(name) && world.pods().is_empty(), "{name}={value}");
        }
    }
    let mut world = with_variable(Shape::Exposed, "TS_SOCKS5_SERVER", "localhost:1055");
    world.annotate(Shape::Exposed, json!({"userspace": "false"}));
    assert_eq!(world.verdict(Shape::Exposed).0, "ProxyCreated");
}

#[test]
fn a_class_that_listens_on_the_pods_address_or_not_at_all_is_accepted() {
    for (name, value) in [
        ("TS_LOCAL_ADDR_PORT", "$(POD_IP):9100"),
        ("TS_SOCKS5_SERVER", "[$(POD_IP)]:1055"),
        ("TS_TAILSCALED_EXTRA_ARGS", "--verbose=1 --debug $(POD_IP):9001"),
        ("TS_USERSPACE", "true"),
    ] {
        assert!(with_variable(Shape::Connector, name, value).is_restricted(), "{name}={value}");
    }
}

#[test]
fn on_a_member_of_a_group_the_switches_only_warn() {
    let mut world = World::new();
    world.create(Shape::IngressGroup, Shape::IngressGroup.manifest());
    let switches = json!({"userspace": "true", "ephemeral": "true", "keep-device": "true"});
    let member = json!({"tailscale.com/proxy-group": "it", "tailscale.com/hostname": "web"});
    world.create(Shape::Exposed, Shape::Exposed.with(merged(switches, member)));
    world.rest();
    assert_eq!(world.events("CheckAnnotation").matches("has no effect on a member").count(), 3);
    assert_eq!((world.tailnet.borrow().services.len(), world.pods().len()), (1, 1));
}
