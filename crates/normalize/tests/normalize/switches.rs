//! The annotations under `tailspan.io` that say how a proxy runs and how long its device lasts.

use serde_json::{Value, json};
use tailspan_normalize::Resource;
use tailspan_proto::{Connector, Ingress, PeerRelay, Pod, ProxyClass, ProxyGroup, Recorder, Service};
use tailspan_proto::{Problem, ProxyOptions};

use crate::{custom, fields, one};

const USERSPACE: &str = "tailspan.io/userspace";
const EPHEMERAL: &str = "tailspan.io/ephemeral";
const KEEP: &str = "tailspan.io/keep-device";
const AUTOSCALE: &str = "tailspan.io/autoscale";

const WITH_A_MODE: [&str; 5] = ["Service", "Ingress", "Connector", "egress", "ingress"];
const UNPRIVILEGED: [&str; 3] = ["kube-apiserver", "Recorder", "PeerRelay"];

#[derive(Debug)]
struct Read {
    options: ProxyOptions,
    errors: Vec<Problem>,
    warnings: Vec<Problem>,
}

/// `kind` is that of a parent, or the type of a group.
fn read_with(kind: &str, metadata: Value) -> Read {
    let object = |spec: Value| {
        let mut object = json!({"metadata": metadata, "spec": spec});
        object["metadata"]["name"] = json!("it");
        object
    };
    macro_rules! read {
        ($kind:ident, $spec:tt) => {{
            let $kind { options, errors, warnings, .. } = one(Resource::$kind, object(json!($spec)));
            Read { options: options.unwrap(), errors, warnings }
        }};
    }
    match kind {
        "Service" => read!(Service, {"type": "LoadBalancer", "loadBalancerClass": "tailscale"}),
        "Ingress" => read!(Ingress, {"ingressClassName": "tailscale"}),
        "Connector" => read!(Connector, {"exitNode": true}),
        "Recorder" => read!(Recorder, {"enableUI": true}),
        "PeerRelay" => read!(PeerRelay, {}),
        _ => read!(ProxyGroup, {"type": kind}),
    }
}

fn read(kind: &str, annotations: Value) -> Read {
    read_with(kind, json!({"annotations": annotations}))
}

fn all_kinds() -> impl Iterator<Item = &'static str> {
    WITH_A_MODE.into_iter().chain(UNPRIVILEGED)
}

#[test]
fn a_switch_with_one_meaning_is_repaired_with_a_warning() {
    for (typed, meant, warns) in [
        ("true", true, false),
        ("false", false, false),
        ("True", true, true),
        ("FALSE", false, true),
        ("true\n", true, true),
        (" False ", false, true),
    ] {
        for kind in all_kinds() {
            let has_a_mode = WITH_A_MODE.contains(&kind);
            for key in [EPHEMERAL, KEEP].into_iter().chain(has_a_mode.then_some(USERSPACE)) {
                let Read { options, errors, warnings } = read(kind, json!({key: typed}));
                let value = match key {
                    USERSPACE => options.userspace,
                    EPHEMERAL => options.ephemeral,
                    _ => Some(options.keep_device),
                };
                let found = (value, errors, fields(&warnings).contains(&key));
                assert_eq!(found, (Some(meant), vec![], warns), "{key}: {typed:?} on {kind}");
            }
        }
    }
}

#[test]
fn any_other_value_is_an_error_that_quotes_only_its_start() {
    let long = "é".repeat(100_000);
    for typed in ["", "yes", "1", "on", "ture", "\"true\"", "true,false", &long] {
        for kind in WITH_A_MODE {
            let Read { options, errors, .. } = read(kind, json!({USERSPACE: typed, EPHEMERAL: typed}));
            assert_eq!(fields(&errors), [USERSPACE, EPHEMERAL], "{kind}");
            assert!(errors.iter().all(|error| error.message.chars().count() < 200));
            assert_eq!((options.userspace, options.ephemeral), (None, None));
        }
    }
}

#[test]
fn a_mistyped_keep_device_is_an_error_and_keeps_the_device_meanwhile() {
    for kind in all_kinds() {
        let Read { options, errors, .. } = read(kind, json!({KEEP: "yes"}));
        assert_eq!((options.keep_device, fields(&errors)), (true, vec![KEEP]), "{kind}");
    }
}

#[test]
fn a_kept_device_is_never_ephemeral() {
    for kind in all_kinds() {
        assert_eq!(read(kind, json!({})).options.ephemeral, None);
        assert_eq!(read(kind, json!({KEEP: "true"})).options.ephemeral, Some(false), "{kind}");
        let Read { options, errors, .. } = read(kind, json!({KEEP: "true", EPHEMERAL: "true"}));
        assert_eq!((options.keep_device, options.ephemeral), (true, Some(false)));
        assert_eq!(fields(&errors), [EPHEMERAL]);
        for (keep, ephemeral) in [("false", "true"), ("true", "false")] {
            assert_eq!(read(kind, json!({KEEP: keep, EPHEMERAL: ephemeral})).errors, []);
        }
    }
}

#[test]
fn a_switch_that_can_do_nothing_only_warns() {
    for kind in ["Service", "Ingress"] {
        let member =
            json!({"tailscale.com/proxy-group": "in", USERSPACE: "true", EPHEMERAL: "maybe", KEEP: "true"});
        let Read { options, errors, warnings } = read(kind, member);
        assert_eq!((errors, fields(&warnings)), (vec![], vec![USERSPACE, EPHEMERAL, KEEP]), "{kind}");
        assert_eq!((options.userspace, options.ephemeral, options.keep_device), (None, None, false));
    }
    for kind in UNPRIVILEGED {
        let Read { options, errors, warnings } = read(kind, json!({USERSPACE: "true"}));
        assert_eq!((options.userspace, errors, fields(&warnings)), (None, vec![], vec![USERSPACE]), "{kind}");
    }
}

#[test]
fn a_mistyped_key_and_a_switch_given_as_a_label_are_named() {
    for kind in all_kinds() {
        let mistyped = read(kind, json!({"tailspan.io/keepdevice": "true"}));
        assert_eq!(fields(&mistyped.warnings), ["tailspan.io/keepdevice"], "{kind}");
        let labelled = read_with(kind, json!({"labels": {KEEP: "true"}}));
        assert_eq!((labelled.options.keep_device, fields(&labelled.warnings)), (false, vec![KEEP]), "{kind}");
    }
    for (kind, typed, meant) in [
        ("Service", "tailspan.io/proxy-protocol", "tailscale.com/proxy-protocol"),
        ("Ingress", "tailscale.com/userspace", USERSPACE),
        ("Connector", "tailscale.com/keep-device", KEEP),
    ] {
        let warnings = read(kind, json!({typed: "true"})).warnings;
        assert!(fields(&warnings) == [typed] && warnings[0].message.ends_with(meant), "{warnings:?}");
    }
    assert_eq!(read("Connector", json!({"tailscale.com/not-yet-invented": "true"})).warnings, []);
}

#[test]
fn only_a_parent_that_can_have_several_replicas_is_autoscaled() {
    for kind in all_kinds() {
        let scales = !["Service", "Ingress", "Recorder", "PeerRelay"].contains(&kind);
        let Read { options, warnings, .. } = read(kind, json!({AUTOSCALE: "true"}));
        assert_eq!((options.autoscale, warnings.is_empty()), (scales, scales), "{kind}");
    }
    let mut named = custom("it", json!({"exitNode": true, "hostname": "only"}));
    named["metadata"]["annotations"] = json!({AUTOSCALE: "true"});
    let Connector { options, warnings, .. } = one(Resource::Connector, named);
    assert_eq!((options.unwrap().autoscale, fields(&warnings)), (false, vec![AUTOSCALE]));
}

#[test]
fn a_class_has_two_of_the_switches() {
    let class = |annotations: Value| -> ProxyClass {
        one(Resource::ProxyClass, json!({"metadata": {"name": "it", "annotations": annotations}, "spec": {}}))
    };
    let plain = class(json!({}));
    assert_eq!((plain.userspace, plain.ephemeral), (None, None));
    let set = class(json!({USERSPACE: "True", EPHEMERAL: "false", KEEP: "true"}));
    assert_eq!((set.userspace, set.ephemeral), (Some(true), Some(false)));
    assert_eq!((fields(&set.errors), fields(&set.warnings)), (vec![], vec![USERSPACE, KEEP]));
    assert_eq!(fields(&class(json!({USERSPACE: "yes"})).errors), [USERSPACE]);

    let set = json!({"annotations": {USERSPACE: "true"}, "pod": {"annotations": {EPHEMERAL: "true"}}});
    let misplaced: ProxyClass = one(Resource::ProxyClass, custom("it", json!({"statefulSet": set})));
    assert_eq!((misplaced.userspace, fields(&misplaced.warnings)), (None, vec![USERSPACE, EPHEMERAL]));
}

#[test]
fn containers_that_keep_running_beside_a_userspace_proxy_are_listed() {
    let injected = |userspace: &str| {
        let labels = json!({"tailscale.com/managed": "true", "tailscale.com/parent-resource": "it", "tailscale.com/parent-resource-type": "connector"});
        let spec = json!({
            "containers": [{"name": "mesh"}, {"name": "tailscale", "env": [{"name": "TS_USERSPACE", "value": userspace}]}],
            "initContainers": [{"name": "once"}, {"name": "agent", "restartPolicy": "Always"}],
        });
        one::<Pod>(Resource::Pod, json!({"metadata": {"name": "it-0", "labels": labels}, "spec": spec}))
            .injected_containers
    };
    assert_eq!(injected("true"), ["mesh", "agent"]);
    assert!(injected("false").is_empty());
}
