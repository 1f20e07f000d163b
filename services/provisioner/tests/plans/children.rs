//! Whose a child is, and what a proxy may read.

use serde_json::{Value, json};
use tailspan_reconcile::Resource;
use tailspan_reconcile::simulation::NAMESPACE;

use crate::world::*;

fn uids(world: &World, kind: Resource) -> Vec<Value> {
    world.children(kind).iter().map(|object| object["metadata"]["uid"].clone()).collect()
}

#[test]
fn children_that_lose_their_labels_get_them_back_with_no_restart() {
    let kinds =
        [Resource::StatefulSet, Resource::Secret, Resource::Service, Resource::ConfigMap, Resource::Role];
    for stripped in kinds.chunks(1).chain([&kinds[..2], &kinds[..]]) {
        let mut world = World::new();
        world.apply(Resource::Service, service("web", json!({"expose": "true"})));
        world.apply(Resource::ProxyGroup, custom("out", json!({"type": "egress"})));
        let labels = |world: &World| {
            let children = kinds.iter().flat_map(|kind| world.children(*kind));
            children.map(|child| child["metadata"]["labels"].clone()).collect::<Vec<_>>()
        };
        let before = (labels(&world), uids(&world, Resource::Pod), world.tailnet.borrow().devices.clone());
        for kind in stripped {
            for child in world.children(*kind) {
                let metadata = json!({"namespace": NAMESPACE, "name": name(&child), "labels": null});
                world.cluster.apply(*kind, json!({"metadata": metadata})).unwrap();
            }
        }
        world.wait(60);
        let after = (labels(&world), uids(&world, Resource::Pod), world.tailnet.borrow().devices.clone());
        assert_eq!(after, before, "{stripped:?}");
    }
}

#[test]
fn a_group_never_takes_an_account_that_is_not_its_own() {
    let dns = json!({
        "tailscale.com/managed": "true",
        "tailscale.com/parent-resource-type": "nameserver",
        "tailscale.com/parent-resource": "ts-dns",
    });
    for (name, labels, why) in [("nameserver", dns, "belongs to"), ("proxies", json!({}), "lacks the label")]
    {
        let mut world = World::new();
        let account = json!({"metadata": {"namespace": NAMESPACE, "name": name, "labels": labels}});
        world.apply(Resource::ServiceAccount, account);
        let before = world.only(Resource::ServiceAccount);
        world.apply(Resource::ProxyGroup, custom(name, json!({"type": "egress"})));
        assert_eq!(world.only(Resource::ServiceAccount), before);
        assert!(world.children(Resource::RoleBinding).is_empty());
        let status = world.cluster.get(Resource::ProxyGroup, "", name).unwrap()["status"].to_string();
        assert!(status.contains(why), "{status}");
    }
}

#[test]
fn every_right_to_secrets_names_them() {
    let mut world = World::new();
    for kind in ["egress", "ingress", "kube-apiserver"] {
        let spec = json!({"type": kind, "replicas": 2, "kubeAPIServer": (kind == "kube-apiserver").then(|| json!({"mode": "noauth"}))});
        world.apply(Resource::ProxyGroup, custom(kind, spec));
    }
    let roles = world.children(Resource::Role);
    let rules = roles.iter().flat_map(|role| role["rules"].as_array().unwrap());
    let for_secrets: Vec<_> = rules.filter(|rule| rule["resources"][0] == "secrets").collect();
    assert!(for_secrets.len() >= 3 && for_secrets.iter().all(|rule| rule["resourceNames"][0].is_string()));
}

#[test]
fn a_proxys_account_gains_the_pull_secrets_of_the_shared_one() {
    let mut world = World::new();
    let secrets = json!([{"name": "registry"}, {"name": "proxies-dockercfg-x"}]);
    let shared =
        json!({"metadata": {"namespace": NAMESPACE, "name": "proxies"}, "imagePullSecrets": secrets});
    world.apply(Resource::ServiceAccount, shared);
    world.apply(Resource::ProxyGroup, custom("out", json!({"type": "egress"})));
    let own = world.cluster.get(Resource::ServiceAccount, NAMESPACE, "out").unwrap();
    assert_eq!(own["imagePullSecrets"], json!([{"name": "registry"}]));
}

#[test]
fn a_group_without_replicas_counts_its_members() {
    let mut world = World::new();
    for name in ["a", "b"] {
        let mut member = service(name, json!({"tailnet-ip": "100.64.0.9", "proxy-group": "out"}));
        member["spec"]["type"] = json!("ExternalName");
        world.apply(Resource::Service, member);
    }
    world.apply(Resource::ProxyGroup, custom("out", json!({"type": "egress", "replicas": 0})));
    let status = world.cluster.get(Resource::ProxyGroup, "", "out").unwrap()["status"].to_string();
    assert!(status.contains("2 Services or Ingresses use this group") && world.said("ProxyGroupInUse"));
}

#[test]
fn clients_of_an_egress_proxy_learn_only_the_family_of_its_target() {
    let mut world = World::new();
    world.apply(Resource::Service, service("db", json!({"tailnet-ip": "100.64.0.9"})));
    let metadata = json!({"namespace": NAMESPACE, "name": name(&world.only(Resource::Service))});
    world.apply(Resource::Service, json!({"metadata": metadata, "spec": {"ipFamilies": ["IPv6", "IPv4"]}}));
    assert_eq!(world.only(Resource::Service)["spec"]["ipFamilies"], json!(["IPv4"]));
    world.apply(Resource::Service, service("db", json!({"tailnet-ip": "fd7a:115c:a1e0::9"})));
    assert_eq!(world.only(Resource::Service)["spec"]["ipFamilyPolicy"], "PreferDualStack");
}
