//! Whatever users do, whenever they do it, and however the stream lags, the plans reach what is asked for and then stay quiet.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tailspan_provisioner::Args;
use tailspan_reconcile::simulation::NAMESPACE;
use tailspan_reconcile::{ORPHAN_GRACE, Resource};

use crate::parents::{merged, own};
use crate::shapes::class;
use crate::tailnet::login_url;
use crate::world::*;

/// Each with its namespace and its name. The relay is on the Tailnet `blue`.
const PARENTS: [(Resource, &str, &str); 6] = [
    (Resource::Service, "shop", "it"),
    (Resource::Ingress, "shop", "it"),
    (Resource::Connector, "", "it"),
    (Resource::ProxyGroup, "", "it"),
    (Resource::Recorder, "", "rec"),
    (Resource::PeerRelay, "", "it"),
];
/// Each allows the group of its own name.
const POLICIES: [&str; 2] = ["a", "b"];
/// Those that can be made again. A state Secret cannot.
const REPAIRED: [Resource; 9] = [
    Resource::StatefulSet,
    Resource::Pod,
    Resource::Service,
    Resource::ServiceAccount,
    Resource::Role,
    Resource::RoleBinding,
    Resource::ConfigMap,
    Resource::DisruptionBudget,
    Resource::NetworkPolicy,
];
/// In userspace mode the group is an outbound proxy.
const SWITCHES: [&str; 4] = ["userspace", "ephemeral", "keep-device", "autoscale"];

#[derive(Clone, Debug)]
enum Action {
    /// No replicas means that a Service or Ingress asks for nothing.
    Edit {
        parent: usize,
        replicas: u32,
        tagged: bool,
        classed: bool,
        switches: Vec<&'static str>,
    },
    Delete(usize),
    /// Changes the count of the group's StatefulSet.
    Autoscale(u32),
    EditClass(bool),
    /// Creates or deletes one.
    TogglePolicy(usize),
    DeleteChild(usize, usize),
    DeleteDevice(usize),
    BlockLogins(bool),
    Restart,
    Lag(Resource),
    CatchUp,
    Plan(usize),
    RunPods,
}

fn action() -> impl Strategy<Value = Action> {
    let switches = prop::sample::subsequence(&SWITCHES[..], 0..3);
    let edit = (0..PARENTS.len(), 0..4u32, any::<bool>(), any::<bool>(), switches);
    let others = [
        Resource::Ingress,
        Resource::Connector,
        Resource::ProxyGroup,
        Resource::ProxyClass,
        Resource::Secret,
        Resource::Recorder,
        Resource::PeerRelay,
        Resource::Tailnet,
        Resource::ProxyGroupPolicy,
        Resource::AdmissionPolicy,
    ];
    let lagging = [&REPAIRED[..], &others].concat();
    prop_oneof![
        5 => edit.prop_map(|(parent, replicas, tagged, classed, switches)| Action::Edit { parent, replicas, tagged, classed, switches }),
        1 => (1..4u32).prop_map(Action::Autoscale),
        1 => (0..PARENTS.len()).prop_map(Action::Delete),
        1 => any::<bool>().prop_map(Action::EditClass),
        1 => (0..POLICIES.len()).prop_map(Action::TogglePolicy),
        1 => (0..REPAIRED.len(), 0..4usize).prop_map(|(kind, index)| Action::DeleteChild(kind, index)),
        1 => (0..4usize).prop_map(Action::DeleteDevice),
        1 => any::<bool>().prop_map(Action::BlockLogins),
        1 => Just(Action::Restart),
        2 => prop::sample::select(lagging).prop_map(Action::Lag),
        1 => Just(Action::CatchUp),
        20 => (0..8usize).prop_map(Action::Plan),
        6 => Just(Action::RunPods),
    ]
}

fn manifest(resource: Resource, replicas: u32, tagged: bool, classed: bool) -> Value {
    let (tag, class) = (tagged.then_some("tag:own"), classed.then_some("class"));
    let mut object = service("it", json!({"tags": tag, "proxy-class": class}));
    let spec = json!({"replicas": replicas, "tags": tag.map(|tag| [tag]), "proxyClass": class});
    match resource {
        Resource::Service => {
            object["metadata"]["annotations"]["tailscale.com/expose"] = json!((replicas > 0).to_string())
        }
        Resource::Ingress => {
            let backend = json!({"service": {"name": "backend", "port": {"number": 80 + replicas}}});
            object["spec"] = json!({"ingressClassName": if replicas > 0 { "tailscale" } else { "other" }, "defaultBackend": backend});
        }
        Resource::Connector => {
            object = custom("it", spec);
            object["spec"]["exitNode"] = json!(true);
        }
        Resource::Recorder => {
            let storage = json!({"s3": {"endpoint": "s3.test", "bucket": "sessions"}});
            object = custom(
                "rec",
                merged(spec, json!({"proxyClass": null, "enableUI": classed, "storage": storage})),
            );
        }
        Resource::PeerRelay => object = custom("it", merged(spec, json!({"tailnet": "blue"}))),
        _ => {
            object = custom("it", spec);
            object["spec"]["type"] = json!("egress");
        }
    }
    object
}

fn switch(mut object: Value, resource: Resource, switches: &[&str]) -> Value {
    let is_on = |switch: &str| {
        switches.contains(&switch) && (switch != "ephemeral" || !switches.contains(&"keep-device"))
    };
    let annotations = &mut object["metadata"]["annotations"];
    for switch in SWITCHES {
        annotations[format!("tailspan.io/{switch}")] = json!(is_on(switch).then_some("true"));
    }
    if resource == Resource::ProxyGroup {
        for key in ["tailspan.io/userspace", "tailspan.io/outbound-proxy"] {
            annotations[key] = json!(is_on("userspace").to_string());
        }
        annotations["tailspan.io/allow-namespaces"] = json!("shop");
    }
    object
}

/// Gives up the kept devices, of which those that no proxy uses then go.
fn give_up(world: &mut World) {
    for (resource, namespace, name) in PARENTS {
        if let Some(mut parent) = world.cluster.get(resource, namespace, name).cloned() {
            parent["metadata"]["annotations"]["tailspan.io/keep-device"] = Value::Null;
            world.cluster.apply(resource, parent).unwrap();
        }
    }
    for secret in world.children(Resource::Secret) {
        let is_kept = secret["metadata"]["annotations"]["tailspan.io/keep-device"] == "true";
        if is_kept && world.child(Resource::Pod, name(&secret)).is_null() {
            let metadata =
                merged(own(name(&secret)), json!({"annotations": {"tailspan.io/keep-device": "false"}}));
            world.cluster.apply(Resource::Secret, json!({"metadata": metadata})).unwrap();
        }
    }
    // An orphan that was never recorded first gets time to reconnect.
    world.cluster.advance(Duration::from_secs(200)).unwrap();
    world.settle();
}

/// The tags of each device that each parent should end up with.
type Wanted = [Vec<&'static str>; PARENTS.len()];

fn act(world: &mut World, wanted: &mut Wanted, action: Action) -> anyhow::Result<()> {
    let live = |world: &World, parent: usize| {
        world.cluster.get(PARENTS[parent].0, PARENTS[parent].1, PARENTS[parent].2).cloned()
    };
    match action {
        Action::Edit { parent, .. }
            if live(world, parent).is_some_and(|it| it["metadata"]["deletionTimestamp"].is_string()) => {}
        Action::Edit { parent, replicas, tagged, classed, switches } => {
            let devices = if PARENTS[parent].1.is_empty() { replicas } else { replicas.min(1) };
            wanted[parent] = vec![if tagged { "tag:own" } else { "tag:k8s" }; devices as usize];
            let resource = PARENTS[parent].0;
            world.cluster.apply(
                resource,
                switch(manifest(resource, replicas, tagged, classed), resource, &switches),
            )?;
        }
        Action::Autoscale(replicas) => {
            if world.child(Resource::StatefulSet, "it")["metadata"]["annotations"]["tailspan.io/replicas"]
                .is_string()
            {
                world.cluster.apply(
                    Resource::StatefulSet,
                    json!({"metadata": own("it"), "spec": {"replicas": replicas}}),
                )?;
            }
        }
        Action::Delete(parent) => {
            wanted[parent].clear();
            world.cluster.delete(PARENTS[parent].0, PARENTS[parent].1, PARENTS[parent].2)?;
        }
        Action::EditClass(on) => {
            let spec = json!({"metrics": {"enable": on}, "tailscale": {"acceptRoutes": on}});
            let switches = json!({"userspace": on.to_string(), "ephemeral": on.to_string()});
            world.cluster.apply(Resource::ProxyClass, class(switches, spec))?;
        }
        Action::TogglePolicy(index) => {
            let (kind, name) = (Resource::ProxyGroupPolicy, POLICIES[index]);
            let policy = json!({"metadata": {"namespace": "shop", "name": name}, "spec": {"egress": [name]}});
            match world.cluster.get(kind, "shop", name) {
                Some(_) => world.cluster.delete(kind, "shop", name)?,
                None => world.cluster.apply(kind, policy)?,
            }
        }
        Action::DeleteChild(kind, index) => {
            if let Some(child) = world.children(REPAIRED[kind]).get(index) {
                world.cluster.delete(REPAIRED[kind], NAMESPACE, name(child))?;
            }
        }
        Action::DeleteDevice(index) => {
            let tailnet = world.tailnet.at(&login_url(if index == 3 { "blue" } else { "" }));
            let (devices, index) = (&mut tailnet.borrow_mut().devices, index % 3);
            devices.keys().nth(index).cloned().and_then(|id| devices.remove(&id));
        }
        Action::BlockLogins(blocked) => world.logins_blocked = blocked,
        Action::Restart => world.cluster.restart(provisioner(&Args::default()))?,
        Action::Lag(resource) => world.cluster.lag(resource),
        Action::CatchUp => world.cluster.catch_up()?,
        Action::Plan(pick) => drop(world.cluster.step(pick)?),
        Action::RunPods => drop(world.run_pods()),
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn plans_converge_then_stay_quiet_and_leave_nothing(actions in prop::collection::vec(action(), 20..150)) {
        let (mut world, mut wanted) = (World::new(), Wanted::default());
        let tailnets = [world.tailnet.clone(), world.add_tailnet("blue")];
        world.apply(Resource::Service, service("backend", json!({})));
        world.apply(Resource::ProxyClass, custom("class", json!({})));
        for action in actions {
            act(&mut world, &mut wanted, action).unwrap();
        }
        world.cluster.catch_up().unwrap();
        world.logins_blocked = false;
        world.wait(400);
        give_up(&mut world);
        // Of the user and an autoscaler, either may have had the last word.
        if let Some(replicas) = world.global(Resource::ProxyGroup, "it")["spec"]["replicas"].as_u64() {
            let is_tagged = world.global(Resource::ProxyGroup, "it")["spec"]["tags"].is_array();
            wanted[3] = vec![if is_tagged { "tag:own" } else { "tag:k8s" }; replicas as usize];
        }
        // Where most devices were deleted, the user is asked to do this.
        for status in ["tailspan-tailnet", "tailspan-tailnet-blue"].map(|it| world.child(Resource::ConfigMap, it)) {
            let lost: Value = serde_json::from_str(status["data"]["lost-devices"].as_str().unwrap()).unwrap();
            for (pod, device) in lost.as_object().unwrap() {
                prop_assert_eq!(&device["state"], "missing");
                world.cluster.delete(Resource::Pod, NAMESPACE, pod).unwrap();
            }
        }
        world.wait(120);

        for (tailnet, wanted) in tailnets.iter().zip(wanted.chunks(PARENTS.len() - 1)) {
            let mut tags: Vec<_> = tailnet.borrow().devices.values().map(|tags| tags.join(",")).collect();
            let mut expected = wanted.concat();
            tags.sort();
            expected.sort();
            prop_assert_eq!(&tags, &expected);
        }
        prop_assert_eq!(world.children(Resource::Pod).len(), wanted.concat().len());
        world.expect_open_only_to(&["shop"]);
        let policies = Vec::from_iter(world.cluster.list(Resource::ProxyGroupPolicy).into_iter().map(name));
        let enforced = world.global(Resource::AdmissionPolicy, "ts-egress-shop");
        let expression = enforced["spec"]["validations"][0]["expression"].as_str().unwrap_or_default();
        prop_assert!(policies.is_empty() || expression.ends_with(&json!(policies).to_string()));
        prop_assert!(world.children(Resource::Secret).iter().all(|secret| config(secret)["AuthKey"].is_null()));

        // A child that a lagging stream hid until its parent had gone is an orphan.
        world.cluster.advance(ORPHAN_GRACE).unwrap();
        let writes = world.cluster.writes.len();
        world.cluster.restart(provisioner(&Args::default())).unwrap();
        world.settle();
        prop_assert_eq!(&world.cluster.writes[writes..], &[]);

        world.cluster.delete(Resource::Tailnet, "", "blue").unwrap();
        (0..PARENTS.len()).for_each(|parent| act(&mut world, &mut wanted, Action::Delete(parent)).unwrap());
        world.settle();
        give_up(&mut world);
        prop_assert!(PARENTS.iter().all(|(resource, namespace, name)| world.cluster.get(*resource, namespace, name).is_none()));
        prop_assert!(world.cluster.list(Resource::Tailnet).is_empty());
        prop_assert!(REPAIRED.into_iter().chain([Resource::Secret]).all(|kind| world.children(kind).is_empty()));
        prop_assert!(tailnets.iter().all(|it| it.borrow().devices.is_empty() && it.borrow().keys.is_empty()));
    }
}
