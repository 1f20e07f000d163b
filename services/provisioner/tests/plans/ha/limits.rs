//! What cannot be served hurts only itself, and says why.

use std::time::Duration;

use tailspan_provisioner::{Args, Settings};

use super::*;
use crate::world::settings;

/// Its rules take a little over `kibibytes` of the group's config.
fn with_paths(name: &str, kibibytes: usize) -> Value {
    let mut ingress = ingress(name, name, "blue");
    let backend = &ingress["spec"]["defaultBackend"];
    let path = |number| json!({"path": format!("/{number:0>500}"), "pathType": "Prefix", "backend": backend});
    ingress["spec"]["rules"] = json!([{"http": {"paths": (0..kibibytes).map(path).collect::<Value>()}}]);
    ingress
}

#[test]
fn a_certificate_that_never_comes_is_reported_and_nothing_is_advertised() {
    let mut world = world(&["blue"]);
    world.put(Resource::Ingress, ingress("web", "refused", "blue"));
    assert!(!world.said("CertificatePending"));
    world.cluster.advance(Duration::from_secs(180)).unwrap();
    assert!(world.said("certificate of refused.tail.ts.net; check that HTTPS is enabled"));
    assert_eq!((world.entries("blue"), world.told("blue-0")), (vec!["svc:refused".into()], Vec::new()));
}

#[test]
fn an_ingress_that_grows_too_large_keeps_its_last_good_entry() {
    let mut world = world(&["blue"]);
    world.put(Resource::Ingress, with_paths("web", 1));
    let before = world.file("blue", SERVE);
    world.put(Resource::Ingress, with_paths("web", 70));
    assert!(world.said("they take more than 64 KiB"));
    assert_eq!((world.file("blue", SERVE), world.told("blue-0")), (before, vec!["svc:web".into()]));
}

#[test]
fn a_full_group_turns_the_newcomer_away() {
    let mut world = world(&["blue"]);
    for number in 10..25 {
        world.cluster.apply(Resource::Ingress, with_paths(&format!("old{number}"), 59)).unwrap();
    }
    world.rest();
    let before = world.entries("blue");
    world.put(Resource::Ingress, with_paths("late", 59));
    assert!(world.said("no room for svc:late"));
    assert_eq!(world.entries("blue"), before);
    assert!(before.len() >= 14, "{before:?}");

    let mut small = ingress("small", "small", "blue");
    let admin = json!({"path": "/admin", "pathType": "Prefix", "backend": small["spec"]["defaultBackend"]});
    small["spec"]["rules"] = json!([{"http": {"paths": [admin]}}]);
    world.put(Resource::Ingress, small);
    assert!(world.file("blue", SERVE).to_string().contains("/admin"));
    world.put(Resource::Ingress, with_paths("small", 59));
    assert!(world.said("no room for svc:small"));
    assert!(!world.file("blue", SERVE).to_string().contains("/admin"), "a removed path needs no room");
}

#[test]
fn a_family_that_the_pods_lack_is_not_mapped() {
    let mut world = world(&["blue"]);
    for (name, ips) in [("both", json!(["10.96.0.8", "fd00::8"])), ("six", json!(["fd00::9"]))] {
        let mut service = exposed(name, name, "blue");
        (service["spec"]["clusterIP"], service["spec"]["clusterIPs"]) = (ips[0].clone(), ips);
        world.put(Resource::Service, service);
    }
    let mapping = json!({"IPv4Mapping": {"TailscaleServiceIP": "100.100.0.1", "ClusterIP": "10.96.0.8"}});
    assert_eq!(world.file("blue", MAPPINGS), json!({"svc:both": mapping}));
    assert!(world.said("NoCommonFamily"));
}

#[test]
fn a_config_that_was_edited_by_hand_is_rebuilt() {
    let mut world = world(&["blue"]);
    world.put(Resource::Ingress, ingress("web", "web", "blue"));
    let before = world.file("blue", SERVE);
    let metadata = json!({"namespace": NAMESPACE, "name": "blue-ingress-config"});
    world.put(
        Resource::ConfigMap,
        json!({"metadata": metadata, "binaryData": {SERVE: BASE64_STANDARD.encode("{")}}),
    );
    assert_eq!((world.file("blue", SERVE), world.told("blue-0")), (before, vec!["svc:web".into()]));
}

#[test]
fn a_name_that_no_tailscale_service_can_have_is_refused() {
    let mut world = world(&["blue"]);
    world.put(Resource::ProxyGroup, custom("out", json!({"type": "egress"})));
    world.put(Resource::Ingress, ingress("wild", "*.example.test", "blue"));
    world.put(Resource::Ingress, ingress("misplaced", "web", "out"));
    assert!(world.said("\"*\" cannot name a Tailscale Service") && world.said("out is not of type ingress"));
    assert_eq!(world.tailnet.borrow().services, Services::new());
}

#[test]
fn a_service_is_looked_at_once_more_in_case_another_cluster_undid_our_write() {
    let mut world = world(&["blue"]);
    // The periodic check would notice first.
    let settings = Settings { check_interval: Duration::from_secs(86_400), ..settings(&Args::default()) };
    world.cluster.restart(Provisioner::offline(settings)).unwrap();
    world.put(Resource::Ingress, ingress("web", "web", "blue"));
    world.tailnet.borrow_mut().services.clear();
    world.cluster.advance(Duration::from_secs(300)).unwrap();
    assert!(world.tailnet.borrow().services.contains_key("web"));
    world.cluster.writes.clear();
    world.cluster.advance(Duration::from_secs(3600)).unwrap();
    assert_eq!(world.cluster.writes, []);
}

#[test]
fn a_proxy_with_another_name_stays_until_the_group_serves() {
    let mut world = world(&["blue"]);
    world.put(Resource::Ingress, ingress("web", "old", ""));
    world.put(Resource::Ingress, ingress("web", "refused", "blue"));
    assert_eq!(world.children(Resource::StatefulSet).len(), 2);
    world.put(Resource::Ingress, ingress("web", "new", "blue"));
    assert_eq!(name(&world.only(Resource::StatefulSet)), "blue");
    assert_eq!(Vec::from_iter(world.tailnet.borrow().services.keys()), ["new"]);
}
