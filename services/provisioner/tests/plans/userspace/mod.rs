//! Proxies without privileges: who decides, what the Pod is, and the way there and back.

mod forwarding;
mod refusals;

use serde_json::{Value, json};
use tailspan_provisioner::Args;
use tailspan_reconcile::Resource;
use tailspan_reconcile::simulation::NAMESPACE;

use crate::parents::{merged, own};
use crate::proxies::variable;
use crate::shapes::{Shape, class, pod_class, serving, some};
use crate::world::{World, name};

const SWITCHED: [Shape; 3] = [Shape::Exposed, Shape::Ingress, Shape::Connector];

fn on() -> Value {
    json!({"userspace": "true"})
}

fn everywhere() -> Args {
    Args { proxy_userspace: some("true"), ..Args::default() }
}

/// The controls of the Pod Security profile `restricted` that a template fails.
fn violations(template: &Value) -> Vec<&'static str> {
    let spec = &template["spec"];
    let all = |list: &str| spec[list].as_array().into_iter().flatten();
    let (pod, mut found) = (&spec["securityContext"], Vec::new());
    for own in all("containers").chain(all("initContainers")).map(|container| &container["securityContext"]) {
        let effective = |field: &str| if own[field].is_null() { &pod[field] } else { &own[field] };
        let either = |is_wrong: &dyn Fn(&Value) -> bool| is_wrong(pod) || is_wrong(own);
        let is_unconfined = |profile: &Value| profile["type"] == "Unconfined";
        let has_a_wrong_label = |it: &Value| {
            let label = &it["seLinuxOptions"];
            label["type"].as_str().is_some_and(|kind| !kind.starts_with("container_"))
                || label["user"].is_string()
                || label["role"].is_string()
        };
        let controls = [
            ("privileged", own["privileged"] == true),
            ("escalation", own["allowPrivilegeEscalation"] != false),
            ("capabilities", own["capabilities"] != json!({"drop": ["ALL"]})),
            ("non-root", *effective("runAsNonRoot") != true || either(&|it| it["runAsNonRoot"] == false)),
            ("user", either(&|it| it["runAsUser"] == 0)),
            (
                "seccomp",
                effective("seccompProfile").is_null() || either(&|it| is_unconfined(&it["seccompProfile"])),
            ),
            ("AppArmor", either(&|it| is_unconfined(&it["appArmorProfile"]))),
            ("SELinux", either(&has_a_wrong_label)),
            ("/proc", own["procMount"] == "Unmasked"),
            ("sysctls", pod["sysctls"].to_string().contains("forward")),
        ];
        found.extend(controls.into_iter().filter(|(_, fails)| *fails).map(|(control, _)| control));
    }
    found
}

impl World {
    fn is_restricted(&self) -> bool {
        let template = self.only_template();
        violations(&template).is_empty() && variable(&template, "TS_USERSPACE").unwrap() == "true"
    }
}

#[test]
fn the_object_decides_before_its_class_and_that_before_the_setting() {
    for shape in SWITCHED {
        for (setting, of_class, of_object, expected) in [
            ("", None, None, false),
            ("true", None, None, true),
            ("true", Some("false"), None, false),
            ("true", None, Some("false"), false),
            ("false", Some("true"), None, true),
            ("true", Some("true"), Some("false"), false),
            ("false", Some("false"), Some("true"), true),
        ] {
            let mut world = World::with(&Args { proxy_userspace: some(setting), ..Args::default() });
            world
                .cluster
                .apply(Resource::ProxyClass, class(json!({"userspace": of_class}), json!({})))
                .unwrap();
            world.create(shape, merged(shape.with(json!({"userspace": of_object})), shape.classed()));
            assert_eq!(world.is_restricted(), expected, "{shape:?}: {setting} {of_class:?} {of_object:?}");
        }
    }
}

#[test]
fn the_default_class_switches_what_it_applies_to_and_a_mistyped_class_switches_nothing() {
    for (shape, expected) in [(Shape::Exposed, true), (Shape::Connector, false)] {
        let mut world = World::with(&Args { proxy_default_class: some("class"), ..Args::default() });
        world.cluster.apply(Resource::ProxyClass, class(on(), json!({}))).unwrap();
        world.create(shape, shape.manifest());
        assert_eq!(world.is_restricted(), expected);

        let pods = world.pods();
        world.apply(Resource::ProxyClass, class(json!({"userspace": "yes"}), json!({})));
        world.expect_unready(Resource::ProxyClass, "class", "ProxyClassInvalid", "tailspan.io/userspace");
        assert_eq!(world.pods(), pods);
    }
}

#[test]
fn a_setting_that_cannot_be_read_stops_the_start() {
    for (args, setting) in [
        (Args { proxy_userspace: some("yes"), ..Args::default() }, "TAILSPAN_PROXY_USERSPACE"),
        (Args { proxy_ephemeral: some("1"), ..Args::default() }, "TAILSPAN_PROXY_EPHEMERAL"),
        (Args { installation_tag: some("tag:a,tag:b"), ..Args::default() }, "TAILSPAN_INSTALLATION_TAG"),
        (Args { predecessors: some("tag:a,old"), ..Args::default() }, "TAILSPAN_PREDECESSORS"),
    ] {
        let error = args.resolve(NAMESPACE, "cluster.local", None).unwrap_err().to_string();
        assert!(error.starts_with(setting), "{error}");
    }
}

#[test]
fn either_switch_restarts_the_pod_once_and_keeps_the_device() {
    for shape in SWITCHED {
        let mut world = World::having(shape, json!({}));
        let devices = world.tailnet.device_ids();
        for (value, expected) in [("true", true), ("false", false), ("True ", true)] {
            let pods = world.pods();
            world.cluster.writes.clear();
            world.annotate(shape, json!({"userspace": value}));
            let rollouts =
                world.cluster.writes.iter().filter(|it| it.to_string().starts_with("patch StatefulSet"));
            assert_eq!((world.is_restricted(), rollouts.count()), (expected, 1), "{shape:?}");
            assert_ne!(world.pods(), pods);
        }
        assert_eq!((world.tailnet.device_ids(), world.tailnet.borrow().minted), (devices, 1));
        assert!(world.events("CheckAnnotation").contains("read as \"true\""), "{shape:?}");
    }
}

#[test]
fn back_in_kernel_mode_an_empty_serve_config_replaces_the_one_that_the_device_has_stored() {
    let mut world = World::having(Shape::Exposed, json!({}));
    assert_eq!((world.served(), variable(&world.only_template(), "TS_SERVE_CONFIG")), (Value::Null, None));
    world.annotate(Shape::Exposed, on());
    assert_eq!(variable(&world.only_template(), "TS_DEST_IP"), None);

    world.annotate(Shape::Exposed, json!({"userspace": null}));
    let template = world.only_template();
    assert_eq!(variable(&template, "TS_DEST_IP"), Some(&world.it(Shape::Exposed)["spec"]["clusterIP"]));
    assert_eq!(
        (world.served(), variable(&template, "TS_SERVE_CONFIG").is_some()),
        (serving(json!({})), true)
    );
}

#[test]
fn an_adopted_proxy_stays_as_it_is_until_its_user_asks() {
    for shape in SWITCHED {
        let mut world = World::having(shape, json!({}));
        let mut set = world.only(Resource::StatefulSet);
        let env = set["spec"]["template"]["spec"]["containers"][0]["env"].as_array_mut().unwrap();
        env.push(json!({"name": "TS_NOT_YET_INVENTED", "value": "1"}));
        world.cluster.apply(Resource::StatefulSet, set.clone()).unwrap();
        let unseen = json!({"namespace": NAMESPACE, "name": world.first_replica(), "annotations": null});
        world.cluster.apply(Resource::Secret, json!({"metadata": unseen})).unwrap();
        world.restart(&Args { proxy_ephemeral: some("true"), ..Args::default() });
        world.annotate(shape, json!({"userspace": "false", "keep-device": "true"}));
        assert_eq!(world.only_template(), set["spec"]["template"], "{shape:?}");

        world.annotate(shape, on());
        assert!(world.is_restricted(), "{shape:?}");
        assert_eq!(world.tailnet.borrow().minted, 1);
    }
}

#[test]
fn the_setting_leaves_alone_what_has_no_privileges_already() {
    for shape in [Shape::ApiGroup, Shape::Recorder, Shape::Relay] {
        let mut world = World::having(shape, json!({}));
        let pods = world.pods();
        world.restart(&everywhere());
        assert_eq!((world.pods(), world.events("UserspaceUnsupported")), (pods, String::new()), "{shape:?}");
    }
}

fn with_class(shape: Shape, class: Value) -> World {
    let mut world = World::with(&everywhere());
    world.cluster.apply(Resource::ProxyClass, class).unwrap();
    world.create(shape, merged(shape.manifest(), shape.classed()));
    world
}

#[test]
fn a_class_that_is_shared_with_privileged_proxies_loses_its_privileges() {
    let unconfined = json!({"type": "Unconfined"});
    let shared = json!({
        "runAsUser": 0, "runAsNonRoot": false, "seccompProfile": unconfined, "appArmorProfile": unconfined,
        "seLinuxOptions": {"type": "spc_t"},
    });
    let powers = json!({"privileged": true, "allowPrivilegeEscalation": true, "capabilities": {"add": ["NET_ADMIN"]}, "procMount": "Unmasked"});
    let container = json!({"securityContext": merged(shared.clone(), powers)});
    let pod = json!({
        "securityContext": merged(shared, json!({"sysctls": [{"name": "net.ipv4.ip_forward", "value": "1"}]})),
        "tailscaleContainer": container,
        "tailscaleInitContainer": container,
        "labels": {"sidecar.istio.io/inject": "true"},
        "annotations": {"linkerd.io/inject": "enabled"},
    });
    for shape in SWITCHED.into_iter().chain([Shape::Outbound]) {
        let template = with_class(shape, pod_class(pod.clone())).only_template();
        assert_eq!(template["metadata"]["labels"]["sidecar.istio.io/inject"], "false");
        assert_eq!(template["metadata"]["annotations"]["linkerd.io/inject"], "disabled");
        assert_eq!(template["spec"]["securityContext"]["runAsUser"], 65532);
        assert_eq!(violations(&template), [""; 0], "{shape:?}");
    }
}

#[test]
fn a_class_keeps_its_user_or_leaves_that_to_the_platform_and_a_read_only_root_gets_a_tmp() {
    let read_only = json!({"securityContext": {"readOnlyRootFilesystem": true}});
    for (pod, user, has_tmp) in [
        (json!({}), json!(65532), false),
        (json!({"securityContext": {"runAsUser": 1000}}), json!(1000), false),
        (json!({"securityContext": {"runAsNonRoot": true}}), Value::Null, false),
        (json!({"tailscaleContainer": read_only}), json!(65532), true),
    ] {
        let world = with_class(Shape::Exposed, pod_class(pod));
        let spec = world.only_template()["spec"].take();
        let mounts = spec["containers"][0]["volumeMounts"].to_string();
        assert_eq!((&spec["securityContext"]["runAsUser"], mounts.contains("\"/tmp\"")), (&user, has_tmp));
        assert!(world.is_restricted());
    }
}

#[test]
fn every_listener_of_ours_is_on_the_pods_own_address() {
    for shape in SWITCHED.into_iter().chain([Shape::Outbound]) {
        for metrics in [false, true] {
            let template =
                with_class(shape, class(json!({}), json!({"metrics": {"enable": metrics}}))).only_template();
            assert_eq!(variable(&template, "TS_LOCAL_ADDR_PORT").unwrap(), "$(POD_IP):9002");
            let env = template["spec"]["containers"][0]["env"].as_array().unwrap();
            let has_a_port = |it: &&Value| it["value"].as_str().is_some_and(|value| value.contains(':'));
            for listener in env.iter().filter(has_a_port) {
                assert!(listener["value"].as_str().unwrap().contains("$(POD_IP)"), "{shape:?}: {listener}");
            }
        }
    }
}

#[test]
fn a_container_that_is_injected_all_the_same_is_named_where_peers_can_reach_it() {
    for (shape, annotations, is_named) in [
        (Shape::Exposed, on(), true),
        (Shape::Exposed, json!({}), false),
        (Shape::Outbound, json!({}), false),
    ] {
        let mut world = World::having(shape, annotations);
        let mut pod = world.only(Resource::Pod);
        pod["spec"]["containers"].as_array_mut().unwrap().push(json!({"name": "vault-agent"}));
        world.apply(Resource::Pod, pod);
        assert_eq!(world.events("SidecarExposed").contains("vault-agent"), is_named, "{shape:?}");
    }
}

#[test]
fn a_pod_that_pod_security_refuses_names_the_way_without_privileges() {
    for (shape, way) in [
        (Shape::Exposed, "tailspan.io/userspace"),
        (Shape::Connector, "proxyConfig.userspace"),
        (Shape::Egress, "tailspan.io/outbound-proxy"),
        (Shape::EgressGroup, "tailspan.io/outbound-proxy"),
    ] {
        let mut world = World::new();
        world.cluster.apply(shape.resource(), shape.manifest()).unwrap();
        world.cluster.settle().unwrap();
        let set = world.only(Resource::StatefulSet);
        let refusal = json!({
            "metadata": own("refusal"),
            "reason": "FailedCreate",
            "message": "it violates PodSecurity \"restricted:latest\"",
            "involvedObject": {"kind": "StatefulSet", "name": name(&set), "uid": set["metadata"]["uid"]},
        });
        world.cluster.apply(Resource::Event, refusal).unwrap();
        world.cluster.advance(std::time::Duration::from_secs(10)).unwrap();
        assert!(world.verdict(shape).1.contains(way), "{shape:?}: {:?}", world.verdict(shape));
    }
}
