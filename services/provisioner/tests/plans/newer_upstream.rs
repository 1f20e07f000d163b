//! What a Tailscale operator after v1.102 leaves behind: other templates, a shared ACME account and further fields.

use serde_json::{Value, json};
use tailspan_provisioner::Args;
use tailspan_reconcile::Resource;

use crate::parents::merged;
use crate::proxies::variable;
use crate::upstream::plain;
use crate::world::{World, custom, data};

const ACCOUNTS: &str = "tailscale-acme-accounts";
const FIELD: &str = "TS_ACME_ACCOUNT_FIELD";
const FORCE_RENEWAL: &str = "TS_DEBUG_ACME_FORCE_RENEWAL";

fn sharing(is_on: bool) -> Args {
    Args { shared_acme_account_key: Some(is_on.to_string()), ..Args::default() }
}

fn ingress_group(name: &str, shares: Option<&str>, tailnet: Option<&str>) -> Value {
    let metadata = json!({"metadata": {"annotations": {"tailscale.com/share-acme-account": shares}}});
    merged(custom(name, json!({"type": "ingress", "replicas": 1, "tailnet": tailnet})), metadata)
}

fn may_use_the_accounts(world: &World, group: &str) -> bool {
    world.child(Resource::Role, group).to_string().contains(ACCOUNTS)
}

#[test]
fn the_annotation_overrides_the_setting_and_each_tailnet_has_its_own_account() {
    for is_on in [false, true] {
        let mut world = World::with(&sharing(is_on));
        world.add_tailnet("blue");
        world.apply(Resource::ProxyGroup, custom("out", json!({"type": "egress", "replicas": 1})));
        assert!(world.child(Resource::Secret, ACCOUNTS).is_null() && !may_use_the_accounts(&world, "out"));
        for (name, shares, tailnet, account) in [
            ("plain", None, None, is_on.then_some("_default")),
            ("on", Some("true"), Some("blue"), Some("blue")),
            ("off", Some("false"), None, None),
        ] {
            world.apply(Resource::ProxyGroup, ingress_group(name, shares, tailnet));
            let (template, field) =
                (world.template(name), account.map(|it| json!(format!("{it}.acme-account.key.pem"))));
            assert_eq!(variable(&template, FIELD), field.as_ref());
            assert_eq!(variable(&template, FORCE_RENEWAL).is_none(), account.is_some());
            assert_eq!(may_use_the_accounts(&world, name), account.is_some());
        }
        ["out", "plain", "on", "off"].into_iter().for_each(|name| world.remove(Resource::ProxyGroup, name));
        assert_eq!(world.leftovers(), [format!("Secret {ACCOUNTS}")]);
    }
}

#[test]
fn accounts_that_a_user_has_restored_are_used() {
    let mut world = World::with(&sharing(true));
    world.write_state(ACCOUNTS, json!({"_default.acme-account.key.pem": "restored"}));
    world.apply(Resource::ProxyGroup, ingress_group("in", None, None));
    world.expect_ready(Resource::ProxyGroup, "in");
    assert_eq!(
        data(&world.child(Resource::Secret, ACCOUNTS), "_default.acme-account.key.pem").unwrap(),
        "restored"
    );
}

#[test]
fn taking_over_restarts_no_group_whether_or_not_the_setting_came_along() {
    for (shared_before, is_on) in [(true, true), (true, false), (false, true), (false, false)] {
        let mut world = World::new();
        let mut env = vec![plain("TS_EXPERIMENTAL_CERT_SHARE", "true")];
        env.extend(match shared_before {
            true => vec![
                plain("TS_ACME_ACCOUNT_SECRET_NAME", ACCOUNTS),
                plain(FIELD, "_default.acme-account.key.pem"),
            ],
            false => vec![plain(FORCE_RENEWAL, "true")],
        });
        world.leave_group("in", json!({"type": "ingress"}), &env);
        world.leave_group("out", json!({"type": "egress"}), &[]);
        let pods = world.hand_over(&sharing(is_on));
        world.settle();
        world.restart(&sharing(is_on));
        assert_eq!((world.pods(), world.false_conditions()), (pods, vec![]));
        assert_eq!(may_use_the_accounts(&world, "in"), shared_before || is_on);

        // The image stays through an edit, and it may lack `sysctl`.
        world.apply(Resource::ProxyGroup, custom("in", json!({"replicas": 2})));
        let template = world.template("in");
        assert_eq!(variable(&template, FIELD).is_some(), is_on);
        assert_eq!(
            template["spec"]["initContainers"][0]["args"],
            json!(["echo 1 > /proc/sys/net/ipv4/ip_forward"])
        );
        assert_eq!(template["spec"]["containers"][0]["image"], "tailscale/tailscale:unstable-v1.103.9");
    }
}

#[test]
fn an_unknown_field_holds_up_a_new_parent_and_is_only_reported_on_one_that_runs() {
    for (resource, spec) in [
        (Resource::Connector, json!({"exitNode": true})),
        (Resource::ProxyGroup, json!({"type": "egress", "replicas": 1})),
        (Resource::ProxyGroup, json!({"type": "ingress", "replicas": 1})),
        (Resource::Recorder, json!({"enableUI": true})),
        (Resource::PeerRelay, json!({})),
    ] {
        let mut world = World::new();
        world.apply(resource, custom("it", merged(spec, json!({"replica": 2}))));
        world.expect_unready(resource, "it", &format!("{}Invalid", resource.kind()), "spec.replica: ");
        assert_eq!(world.tailnet.borrow().minted, 0);

        world.apply(resource, custom("it", json!({"replica": null})));
        world.apply(resource, custom("it", json!({"later": {"on": true}, "tags": ["tag:new"]})));
        assert!(world.said("spec.later: Tailspan has no such field"));
        assert_eq!(Vec::from_iter(world.tailnet.borrow().devices.values()), [&["tag:new"]]);
        assert_eq!(world.global(resource, "it")["spec"]["later"]["on"], true);
    }
}

#[test]
fn an_unknown_field_of_a_kind_without_pods_is_reported_and_holds_nothing_up() {
    let mut world = World::new();
    world.add_tailnet("blue");
    world.apply(Resource::Tailnet, custom("blue", json!({"credentials": {"later": 1}})));
    world.apply(Resource::ProxyClass, custom("class", json!({"statefulSet": {"pod": {"later": 1}}})));
    let policy = json!({"metadata": {"namespace": "shop", "name": "it"}, "spec": {"later": 1}});
    world.apply(Resource::ProxyGroupPolicy, policy);
    for field in ["spec.credentials.later", "spec.statefulSet.pod.later", "spec.later"] {
        assert!(world.said(&format!("{field}: ")), "{field}");
    }
    assert_eq!((world.false_conditions(), world.cluster.list(Resource::AdmissionBinding).len()), (vec![], 2));
}
