//! Tailnets, Recorders, PeerRelays and ProxyGroupPolicies, and what the Tailscale operator makes for them.

use k8s_openapi::ByteString;
use serde_json::{Value, json};
use tailspan_normalize::{Resource, digest};
use tailspan_proto::{Kinded, Parent, ParentKind, Pod, Problem, ProxyGroupPolicy, ProxySecret, Tailnet};

use crate::{custom, fields, messages, one};

#[test]
fn a_login_url_is_kept_as_typed_or_refused_without_being_repeated() {
    let tailnet = |url: &str| -> Tailnet {
        one(
            Resource::Tailnet,
            custom("blue", json!({"loginUrl": url, "credentials": {"secretName": "blue"}})),
        )
    };
    for url in ["", "https://blue.test/", "http://127.0.0.1:8080/headscale", "http://[::1]:8080"] {
        assert_eq!((tailnet(url).login_url.as_str(), tailnet(url).errors), (url, vec![]));
    }
    let long = format!("https://blue.test/{}", "hush".repeat(600));
    for url in [
        "hush.test",
        "ftp://hush.test",
        "https://",
        "https://me:hush@blue.test",
        "https://blue.test?key=hush",
        "https://blue.test/$(hush)",
        "https://hush .test",
        &long,
    ] {
        let tailnet = tailnet(url);
        assert_eq!(fields(&tailnet.errors), ["spec.loginUrl"], "{url}");
        assert!(!format!("{tailnet:?}").contains("hush"));
    }
}

#[test]
fn a_name_is_refused_once_its_pods_could_not_be_made() {
    for (resource, longest) in [(Resource::Recorder, 52), (Resource::PeerRelay, 42)] {
        for (name, is_refused) in
            [("x".repeat(longest), false), ("x".repeat(longest + 1), true), ("a.b".into(), true)]
        {
            let parent = format!("{:?}", messages(resource, custom(&name, json!({}))));
            assert_eq!(parent.contains("metadata.name"), is_refused, "{parent}");
        }
    }
}

#[test]
fn unknown_fields_are_named_by_their_path_and_there_are_only_so_many() {
    let unknown = |resource, spec| messages(resource, custom("it", spec))[0].unknown_fields().to_vec();
    let aws = json!({"aws": {"elasticIPs": [{"allocationID": "eipalloc-0a", "subnetID": "subnet-0b", "zone": "a"}]}});
    assert_eq!(fields(&unknown(Resource::PeerRelay, aws)), ["spec.aws.elasticIPs[0].zone"]);
    let pod = json!({"statefulSet": {"pod": {"labels": {"any": "key"}, "hostNetwork": true}}});
    assert_eq!(fields(&unknown(Resource::Recorder, pod)), ["spec.statefulSet.pod.hostNetwork"]);
    let nameserver = json!({"nameserver": {"pod": {"imagePullSecrets": [{"name": "a"}], "later": 1}}});
    assert_eq!(fields(&unknown(Resource::DnsConfig, nameserver)), ["spec.nameserver.pod.later"]);

    let many: Value = (0..1000).map(|index| (format!("{index}\n{}", "x".repeat(1000)), 1)).collect();
    let message = Problem::join(&unknown(Resource::Connector, many));
    assert!((1000..4000).contains(&message.len()) && !message.contains('\n'), "{message}");
}

#[test]
fn an_unknown_field_within_a_type_of_kubernetes_is_named_too() {
    let pod = json!({"statefulSet": {"pod": {"securityContext": {"runAsUsr": 1}}}});
    let recorder = &messages(Resource::Recorder, custom("it", pod))[0];
    assert_eq!(fields(recorder.unknown_fields()), ["spec.statefulSet.pod.securityContext.runAsUsr"]);
}

#[test]
fn a_policy_with_too_many_groups_allows_fewer_and_says_so() {
    let groups = Vec::from_iter((0..201).map(|index| format!("group-{index}")));
    let policy: ProxyGroupPolicy = one(Resource::ProxyGroupPolicy, custom("it", json!({"egress": groups})));
    assert_eq!((&policy.egress[..], fields(&policy.errors)), (&groups[..200], vec!["spec.egress"]));
}

#[test]
fn a_recorders_pod_is_known_by_all_three_of_its_labels() {
    let labels = json!({
        "app.kubernetes.io/name": "recorder",
        "app.kubernetes.io/instance": "rec",
        "app.kubernetes.io/managed-by": "tailscale-operator",
    });
    let pod: Pod = one(Resource::Pod, json!({"metadata": {"labels": labels}}));
    assert_eq!(pod.meta().parent, Some(Parent::new(ParentKind::Recorder, "", "rec")));
    for key in labels.as_object().unwrap().keys() {
        let mut fewer = labels.clone();
        fewer.as_object_mut().unwrap().remove(key);
        assert_eq!(messages(Resource::Pod, json!({"metadata": {"labels": fewer}})), []);
    }
}

#[test]
fn a_recorders_key_becomes_a_digest_and_only_the_note_of_its_present_device_counts() {
    let files = [
        ("authkey", "SECRET"),
        ("_current-profile", "p"),
        ("p", r#"{"Config":{"NodeID":"n2"}}"#),
        ("_profiles", r#"{"1":{"Key":"p","NetworkProfile":{"MagicDNSName":"own.example"}}}"#),
    ];
    let data: Value =
        files.iter().map(|(key, text)| (*key, json!(ByteString(text.as_bytes().to_vec())))).collect();
    let labels = json!({
        "tailscale.com/managed": "true",
        "tailscale.com/parent-resource-type": "recorder",
        "tailscale.com/parent-resource": "rec",
    });
    let full = "rec-0.tail.ts.net";
    for (noted, given, name) in [("n2", full, full), ("n2", "rec-0", "rec-0.own.example"), ("n1", full, "")] {
        let note = json!({"id": noted, "name": given, "hostname": "rec-0", "addresses": []});
        let metadata = json!({"labels": labels, "annotations": {"tailspan.io/device": note.to_string()}});
        let secret: ProxySecret = one(Resource::Secret, json!({"metadata": metadata, "data": data}));
        assert_eq!((secret.device_id.as_str(), secret.device_fqdn.as_str()), ("n2", name));
        assert_eq!(secret.config_files["authkey"].auth_key_digest, digest(b"SECRET"));
        assert!(!format!("{secret:?}").contains("SECRET"));
    }
}

#[test]
fn a_renamed_tailscale_operator_is_recognised_and_our_provisioner_is_not_taken_for_one() {
    let is_operator = |app: &str, names: &[&str]| {
        let env = Vec::from_iter(names.iter().map(|name| json!({"name": name, "value": "x"})));
        let pod = json!({"metadata": {"labels": {"app": app}}, "spec": {"containers": [{"env": env}]}});
        messages(Resource::Pod, pod)
            .iter()
            .filter_map(Pod::from_object)
            .any(|pod| pod.runs_tailscale_operator)
    };
    assert!(is_operator("renamed", &["OPERATOR_SECRET", "PROXY_IMAGE"]));
    assert!(!is_operator("operator", &["OPERATOR_SECRET", "PROXY_IMAGE", "TAILSPAN_WATCHER"]));
    assert!(!is_operator("operator", &["OPERATOR_SECRET"]));
}
