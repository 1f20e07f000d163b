//! The written NetworkPolicy, read as the Kubernetes API specifies, admits those that the group names and no others.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tailspan_reconcile::Resource;
use tailspan_reconcile::simulation::NAMESPACE;

use crate::parents::merged;
use crate::shapes::Shape::Outbound;
use crate::shapes::class;
use crate::world::World;

const NAMESPACES: [&str; 5] = ["shop", "ci", "shop-2", "kube-system", NAMESPACE];

/// Where a connection comes from.
#[derive(Clone, Copy, Debug)]
pub enum Client<'a> {
    Pod { namespace: &'a str, labels: &'a Value },
    Outside,
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// An absent or empty selector matches everything.
pub fn selects(selector: &Value, labels: &Value) -> bool {
    let meets = |term: &Value| {
        let (value, values) = (&labels[term["key"].as_str().unwrap()], items(&term["values"]));
        match (term["operator"].as_str().unwrap(), values.is_empty()) {
            ("In", false) => values.contains(value),
            ("NotIn", false) => !values.contains(value),
            ("Exists", true) => !value.is_null(),
            ("DoesNotExist", true) => value.is_null(),
            _ => panic!("the API server refuses {term}"),
        }
    };
    let mut equal = selector["matchLabels"].as_object().into_iter().flatten();
    equal.all(|(key, value)| labels[key] == *value) && items(&selector["matchExpressions"]).iter().all(meets)
}

fn is_peer(peer: &Value, client: Client) -> bool {
    assert!(peer["ipBlock"].is_null(), "addresses say nothing of namespaces");
    let Client::Pod { namespace, labels } = client else { return false };
    let is_there = match &peer["namespaceSelector"] {
        Value::Null => namespace == NAMESPACE,
        selector => selects(selector, &json!({"kubernetes.io/metadata.name": namespace})),
    };
    is_there && selects(&peer["podSelector"], labels)
}

fn is_port(entry: &Value, pod: &Value, (protocol, number): (&str, u64)) -> bool {
    let speaks = |it: &Value| it["protocol"].as_str().unwrap_or("TCP") == protocol;
    let mut declared = items(&pod["spec"]["containers"]).iter().flat_map(|it| items(&it["ports"]));
    speaks(entry)
        && match (&entry["port"], entry["port"].as_u64()) {
            (Value::Null, _) => true,
            (_, Some(first)) => (first..=entry["endPort"].as_u64().unwrap_or(first)).contains(&number),
            (name, None) => {
                declared.any(|it| it["name"] == *name && it["containerPort"] == number && speaks(it))
            }
        }
}

/// A Pod that no policy selects is open to all. In a rule, so is an empty list.
pub fn admits(world: &World, pod: &Value, client: Client, port: (&str, u64)) -> bool {
    let mut policies = world.children(Resource::NetworkPolicy);
    policies.retain(|policy| {
        let (spec, types) = (&policy["spec"], items(&policy["spec"]["policyTypes"]));
        assert!(!types.contains(&json!("Egress")), "the proxy has to reach its peers");
        selects(&spec["podSelector"], &pod["metadata"]["labels"])
    });
    let allows = |rule: &Value| {
        let (from, ports) = (items(&rule["from"]), items(&rule["ports"]));
        (from.is_empty() || from.iter().any(|peer| is_peer(peer, client)))
            && (ports.is_empty() || ports.iter().any(|entry| is_port(entry, pod, port)))
    };
    policies.is_empty() || policies.iter().flat_map(|policy| items(&policy["spec"]["ingress"])).any(allows)
}

/// The namespaces whose workloads can use this Pod as a proxy.
pub fn users(world: &World, pod: &Value) -> Vec<&'static str> {
    let labels = &json!({"app": "client"});
    let gets_in = |namespace: &&str| admits(world, pod, Client::Pod { namespace, labels }, ("TCP", 1080));
    NAMESPACES.into_iter().filter(gets_in).collect()
}

/// The list as it is typed, with mistakes among the names.
fn typed() -> impl Strategy<Value = (Vec<&'static str>, &'static str)> {
    let word = prop::sample::select([&NAMESPACES[..], &NAMESPACES, &["*", "", "Shop", "shop-*"]].concat());
    (prop::collection::vec(word, 0..4), prop::sample::select(vec![",", ", ", "\n"]))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn only_workloads_of_the_named_namespaces_reach_only_the_proxys_port(
        edits in prop::collection::vec((typed(), any::<bool>()), 1..5),
        metrics: bool,
    ) {
        let mut world = World::new();
        let labels = json!({"tailspan.io/outbound-proxy": "false", "team": "net"});
        let spec = json!({"metrics": {"enable": metrics}, "statefulSet": {"pod": {"labels": labels}}});
        world.cluster.apply(Resource::ProxyClass, class(json!({}), spec)).unwrap();
        world.create(Outbound, merged(Outbound.manifest(), Outbound.classed()));
        let (workload, proxy) = (json!({"app": "client"}), world.only(Resource::Pod)["metadata"]["labels"].take());
        let connector = json!({"tailscale.com/managed": "true", "tailscale.com/parent-resource-type": "connector"});

        for ((words, separator), is_valid) in edits {
            let keep = if is_valid { "false" } else { "perhaps" };
            world.annotate(Outbound, json!({"allow-namespaces": words.join(separator), "keep-device": keep}));
            let pod = world.only(Resource::Pod);
            let pods = NAMESPACES.into_iter().flat_map(|namespace| [&workload, &proxy, &connector].map(|labels| Client::Pod { namespace, labels }));
            for client in pods.chain([Client::Outside]) {
                let is_named = matches!(client, Client::Pod { namespace, labels } if words.contains(&namespace) && *labels == workload);
                for port in [("TCP", 1080), ("UDP", 1080), ("UDP", 41641), ("UDP", 41642), ("TCP", 1081), ("TCP", 9001), ("TCP", 9002)] {
                    let expected = (port == ("TCP", 1080) && is_named) || (port == ("TCP", 9002) && metrics) || port == ("UDP", 41641);
                    prop_assert_eq!(admits(&world, &pod, client, port), expected, "{:?} to {:?}", client, port);
                }
            }
        }
    }
}
