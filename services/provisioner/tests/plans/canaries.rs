//! What stable makes of a canary's work once it is back in charge.

use serde_json::{Value, json};
use tailspan_proto::{Kind, ObjectKey};
use tailspan_provisioner::{Args, Effect, Provisioner, Settings};
use tailspan_reconcile::simulation::NAMESPACE;
use tailspan_reconcile::{Controller, Resource, Scope, Step, Write};
use tailspan_resources::names::{DEVICE_TAGS, TAGGED_BY};

use crate::world::*;

fn stable(args: Args) -> Settings {
    Settings { version: "1.0.0", ..settings(&args) }
}

fn canary(args: Args) -> Settings {
    Settings { is_canary: true, version: "2.0.0", ..settings(&args) }
}

fn tags(default: &str) -> Args {
    Args { proxy_tags: Some(default.into()), ..Args::default() }
}

fn on_server(url: &str, settings: Settings) -> Settings {
    Settings { login_server: url.into(), names_login_server: true, ..settings }
}

impl World {
    fn run(&mut self, settings: Settings) {
        self.cluster.restart(Provisioner::offline(settings)).unwrap();
        self.rest();
    }

    fn under(settings: Settings) -> Self {
        let mut world = Self::new();
        world.run(settings);
        world
    }

    /// Five devices in all.
    fn add_each_kind(&mut self) {
        self.apply(Resource::Service, service("web", json!({"expose": "true"})));
        self.apply(Resource::ProxyGroup, custom("out", json!({"type": "egress", "replicas": 2})));
        self.apply(Resource::Connector, custom("exit", json!({"exitNode": true, "replicas": 2})));
    }

    fn device_tags(&self) -> Vec<String> {
        self.tailnet.borrow().devices.values().map(|tags| tags.join(",")).collect()
    }

    /// Of each config Secret.
    fn annotations(&self, key: &str) -> Vec<String> {
        let secrets = self.children(Resource::Secret);
        secrets.iter().filter_map(|it| Some(it["metadata"]["annotations"][key].as_str()?.into())).collect()
    }

    /// The writes and effects that a replica which only looks on would plan for the parents.
    fn differences(&self, settings: Settings) -> Vec<String> {
        let observer = Provisioner::offline(settings);
        let parents = [
            (Kind::Service, "shop", "web"),
            (Kind::ProxyGroup, "", "out"),
            (Kind::Connector, "", "exit"),
            (Kind::Recorder, "", "rec"),
            (Kind::PeerRelay, "", "edge"),
            (Kind::Tailnet, "", "blue"),
            (Kind::ProxyGroupPolicy, "shop", "groups"),
        ];
        let plans = parents.map(|(kind, namespace, name)| {
            observer.plan(&ObjectKey::new(kind, namespace, name), &Scope::new(self.cluster.view(), NAMESPACE))
        });
        let described = |step| match step {
            Step::Write(write) => Some(write.to_string()),
            Step::Effect(effect) => Some(Effect::describe(&effect)),
            _ => None,
        };
        plans.into_iter().flat_map(|plan| plan.steps).filter_map(described).collect()
    }

    fn has_notes(&self) -> bool {
        let children = [Resource::StatefulSet, Resource::Secret].map(|resource| self.children(resource));
        json!(children).to_string().contains("before-canary")
    }

    fn container(&self) -> Value {
        self.only(Resource::StatefulSet)["spec"]["template"]["spec"]["containers"][0].take()
    }
}

#[test]
fn stable_retags_what_a_canary_tagged_otherwise_and_nothing_else() {
    let mut world = World::under(stable(tags("tag:old")));
    world.apply(Resource::Service, service("earlier", json!({"expose": "true"})));
    world.run(canary(tags("tag:wrong")));
    world.add_each_kind();
    world.apply(Resource::Service, service("own", json!({"expose": "true", "tags": "tag:own"})));
    let with = |default| [vec!["tag:old"], vec![default; 5], vec!["tag:own"]].concat();
    assert_eq!(world.device_tags(), with("tag:wrong"));
    let differences = world.differences(stable(tags("tag:a")));
    assert!(differences.contains(&"retag the device of out-1 to tag:a".to_owned()), "{differences:?}");

    world.run(stable(tags("tag:a")));
    assert_eq!(world.device_tags(), with("tag:a"));
    assert_eq!(world.tailnet.borrow().retags, 5);
    assert_eq!(world.annotations(TAGGED_BY), ["stable/1.0.0"; 7]);
    assert_eq!(world.annotations(DEVICE_TAGS).iter().filter(|tags| *tags == "tag:a").count(), 5);
}

#[test]
fn a_key_that_was_unused_at_the_rollback_leads_to_a_retag_after_the_login() {
    let mut world = World::under(canary(tags("tag:wrong")));
    world.logins_blocked = true;
    world.add_each_kind();
    world.run(stable(tags("tag:a")));
    assert_eq!(world.annotations(TAGGED_BY), ["canary/2.0.0"; 5]);
    world.logins_blocked = false;
    world.settle();
    assert_eq!(world.device_tags(), ["tag:a"; 5]);
}

#[test]
fn a_canary_that_agrees_is_no_difference_and_its_devices_then_keep_their_tags() {
    let args = |default| Args {
        proxy_firewall_mode: Some("iptables".into()),
        proxy_image: Some("tailscale/tailscale:latest".into()),
        ..tags(default)
    };
    let mut world = World::under(on_server("https://a", canary(args("tag:a,tag:b"))));
    world.add_each_kind();
    let promoted = on_server("https://a", stable(args("tag:b,tag:a")));
    assert!(world.has_notes());
    assert_eq!(world.differences(promoted.clone()), [""; 0]);

    world.run(promoted);
    assert!(!world.has_notes());
    world.run(on_server("https://a", stable(args("tag:later"))));
    assert_eq!(world.device_tags(), ["tag:a,tag:b"; 5]);
    assert_eq!(world.tailnet.borrow().retags, 0);
}

#[test]
fn on_a_named_tailnet_only_a_relays_default_tags_can_differ_between_the_tracks() {
    let mut world = World::under(on_server("https://wrong", canary(tags("tag:wrong"))));
    let blue = world.add_tailnet("blue");
    world.apply(Resource::Recorder, custom("rec", json!({"enableUI": true, "tailnet": "blue"})));
    world.apply(Resource::PeerRelay, custom("edge", json!({"tailnet": "blue"})));
    let policy = json!({"metadata": {"namespace": "shop", "name": "groups"}, "spec": {"egress": ["out"]}});
    world.apply(Resource::ProxyGroupPolicy, policy);
    assert_eq!(world.differences(stable(tags("tag:wrong"))), [""; 0]);
    let differences = world.differences(stable(tags("tag:a")));
    assert!(differences[0].starts_with("retag the device of peerrelay-edge-0 to tag:a"), "{differences:?}");

    let pods = world.pods();
    world.run(stable(tags("tag:a")));
    assert_eq!(Vec::from_iter(blue.borrow().devices.values()), [&["tag:k8s"], &["tag:a"]]);
    assert_eq!((world.pods(), world.has_notes()), (pods, false));
}

#[test]
fn a_canary_whose_default_is_corrected_retags_its_own_devices() {
    let mut world = World::under(canary(tags("tag:wrong")));
    world.add_each_kind();
    world.run(canary(tags("tag:a")));
    assert_eq!(world.device_tags(), ["tag:a"; 5]);
    assert_eq!(world.differences(stable(tags("tag:a"))), [""; 0]);
}

#[test]
fn a_canarys_default_is_undone_on_a_device_whose_own_tags_were_removed() {
    let mut world = World::new();
    world.apply(Resource::Service, service("web", json!({"expose": "true", "tags": "tag:own"})));
    world.run(canary(tags("tag:wrong")));
    world.apply(Resource::Service, service("web", json!({"tags": null})));
    assert_eq!(world.device_tags(), ["tag:wrong"]);
    world.run(stable(tags("tag:a")));
    assert_eq!(world.device_tags(), ["tag:a"]);
}

#[test]
fn neither_track_writes_to_a_secret_without_the_record() {
    let mut world = World::new();
    world.apply(Resource::Service, service("web", json!({"expose": "true"})));
    let annotations = json!({DEVICE_TAGS: null, TAGGED_BY: null});
    let metadata = json!({"namespace": NAMESPACE, "name": name(&world.only(Resource::Secret)), "annotations": annotations});
    let writes = world.cluster.writes.len();
    world.apply(Resource::Secret, json!({"metadata": metadata}));
    world.run(canary(tags("tag:wrong")));
    world.run(stable(tags("tag:a")));
    assert_eq!((world.cluster.writes.len(), world.tailnet.borrow().retags), (writes, 0));
}

#[test]
fn an_egress_group_gets_back_the_firewall_mode_that_it_had_or_would_have_had() {
    let mode = |name: &str| Args { proxy_firewall_mode: Some(name.into()), ..Args::default() };
    let in_use = |world: &World| {
        let env = world.container()["env"].take();
        env.as_array().unwrap().iter().find(|it| it["name"] == "TS_DEBUG_FIREWALL_MODE").unwrap()["value"]
            .clone()
    };
    for (maker, tried, expected) in [
        (canary(mode("iptables")), "iptables", "nftables"),
        (stable(mode("auto")), "iptables", "nftables"),
        (stable(mode("iptables")), "nftables", "auto"),
    ] {
        let mut world = World::under(maker);
        world.apply(Resource::ProxyGroup, custom("out", json!({"type": "egress", "replicas": 1})));
        world.run(canary(mode(tried)));
        assert_eq!(in_use(&world), tried);
        world.run(stable(mode("auto")));
        assert_eq!((in_use(&world), world.has_notes()), (json!(expected), false));
    }
}

#[test]
fn a_canarys_latest_image_and_login_server_are_not_kept() {
    let latest = Args { proxy_image: Some("tailscale/tailscale:latest".into()), ..Args::default() };
    let (wrong, usual) = (on_server("https://wrong", canary(latest)), stable(Args::default()));
    let state = |world: &World| {
        (world.container()["image"].take(), config(&world.only(Resource::Secret))["ServerURL"].take())
    };
    for (maker, server) in
        [(wrong.clone(), usual.login_server.as_str()), (on_server("https://a", usual.clone()), "https://a")]
    {
        let mut world = World::under(maker);
        world.apply(Resource::Service, service("web", json!({"expose": "true"})));
        world.run(wrong.clone());
        world.wait(30);
        assert_eq!(state(&world), (json!("tailscale/tailscale:latest"), json!("https://wrong")));
        world.run(usual.clone());
        world.wait(30);
        assert_eq!((state(&world), world.has_notes()), ((json!(usual.image.name), json!(server)), false));
    }
}

#[test]
fn a_tailscale_service_gets_stables_tags() {
    let mut world = World::under(canary(tags("tag:wrong")));
    world.apply(Resource::ProxyGroup, custom("in", json!({"type": "ingress", "replicas": 1})));
    world.apply(Resource::Service, service("web", json!({"expose": "true", "proxy-group": "in"})));
    world.rest();
    let described = "register svc:shop-web with the ports do-not-validate and the tags tag:a";
    assert_eq!(world.differences(stable(tags("tag:a"))), [described]);
    world.run(stable(tags("tag:a")));
    assert_eq!(world.tailnet.borrow().definitions["shop-web"]["tags"], json!(["tag:a"]));
}

#[test]
fn a_planned_key_shows_its_tags_and_is_the_same_on_both_tracks() {
    let mut world = World::new();
    let mut web = service("web", json!({"expose": "true"}));
    web["metadata"]["finalizers"] = json!(["tailscale.com/finalizer"]);
    world.cluster.apply(Resource::Service, web).unwrap();
    let [ours, theirs] = [stable(tags("tag:a")), canary(tags("tag:a"))].map(|settings| {
        let key = ObjectKey::new(Kind::Service, "shop", "web");
        let plan = Provisioner::offline(settings).plan(&key, &Scope::new(world.cluster.view(), NAMESPACE));
        plan.steps
            .into_iter()
            .find_map(|step| if let Step::Effect(it) = step { Some(it) } else { None })
            .unwrap()
    });
    assert_eq!(ours, theirs);
    let Some(Write::Create { target, manifest }) = ours.write() else { panic!("{ours:?}") };
    assert_eq!(ours.describe(), format!("mint an auth key for {} with the tags tag:a", target.key.name));
    assert_eq!(manifest["metadata"]["annotations"][DEVICE_TAGS], "tag:a");
    assert_eq!((&config(&manifest)["Hostname"], key_in(&manifest)), (&json!("shop-web"), None));
}

#[test]
fn a_devices_deletion_says_why() {
    let mut world = World::new();
    world.add_each_kind();
    let mut deleted = custom("exit", json!({}));
    deleted["metadata"]["deletionTimestamp"] = json!("2020-01-01T00:00:00Z");
    for (resource, change, reason) in [
        (Resource::ProxyGroup, custom("out", json!({"replicas": 1})), "(scaled down)"),
        (Resource::Service, service("web", json!({"expose": null})), "(parent no longer asks for a proxy)"),
        (Resource::Connector, deleted, "(parent deleted)"),
    ] {
        world.tailnet.borrow_mut().api_is_down = true;
        world.apply(resource, change);
        let planned = world.differences(stable(Args::default()));
        let deletions = Vec::from_iter(planned.iter().filter(|it| it.starts_with("delete the device of")));
        assert!(!deletions.is_empty() && deletions.iter().all(|it| it.ends_with(reason)), "{planned:?}");
        world.tailnet.borrow_mut().api_is_down = false;
        world.wait(60);
    }
}
