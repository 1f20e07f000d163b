//! What users type and proxies store, and what the stream makes of it.

use k8s_openapi::ByteString;
use serde_json::{Value, json};
use tailspan_normalize::{Resource, digest, normalize};
use tailspan_proto::{Kind, Kinded, Object, Problem, ProxySecret, Service};

use crate::{messages, one};

fn service(annotations: &[(&str, &str)]) -> Service {
    let annotations: Value =
        annotations.iter().map(|(key, value)| (format!("tailscale.com/{key}"), *value)).collect();
    let spec =
        json!({"type": "ExternalName", "ports": [{"port": 5432, "protocol": "TCP", "targetPort": 5432}]});
    one(Resource::Service, json!({"metadata": {"name": "db", "annotations": annotations}, "spec": spec}))
}

#[test]
fn an_unrelated_service_is_only_a_backend() {
    let plain =
        messages(Resource::Service, json!({"metadata": {"name": "db"}, "spec": {"clusterIP": "10.0.0.1"}}));
    assert_eq!(plain.iter().map(Object::kind).collect::<Vec<_>>(), [Kind::Backend]);
}

#[test]
fn targets_with_one_meaning_are_repaired() {
    for (key, typed, meant, warnings) in [
        ("tailnet-fqdn", "DB.Tail1.TS.net.", "db.tail1.ts.net", 0),
        ("tailnet-fqdn", "db.vpn.example.com", "db.vpn.example.com", 0),
        ("tailnet-fqdn", "db.tail1.ts.net\n", "db.tail1.ts.net", 1),
        ("tailnet-ip", "100.64.0.9/32", "100.64.0.9", 1),
        ("tailnet-ip", "FD7A:0::9/128", "fd7a::9", 1),
        ("ts-tailnet-target-ip", "192.168.0.9", "192.168.0.9", 0),
    ] {
        let service = service(&[(key, typed)]);
        let target = service.target.unwrap();
        assert_eq!(
            (target.ip + &target.fqdn, service.errors, service.warnings.len()),
            (meant.to_owned(), vec![], warnings)
        );
    }
}

#[test]
fn other_values_are_refused_by_key_and_cause() {
    let long = "x".repeat(200_000);
    for (key, typed, cause) in [
        ("tailnet-fqdn", "db", "such as db.tail1234.ts.net"),
        ("tailnet-fqdn", "db.ts.net", "no full MagicDNS name"),
        ("tailnet-fqdn", "<host>.tail1.ts.net", "no full MagicDNS name"),
        ("tailnet-fqdn", "100.64.0.9", "use tailscale.com/tailnet-ip"),
        ("tailnet-ip", "100.64.0.0/24", "is a range"),
        ("tailnet-ip", "fe80::1%eth0", "no IP address"),
        ("tailnet-ip", &long, "no IP address"),
        ("tags", "k8s", "is no tag"),
        ("tags", "", "names no tag"),
        ("hostname", "", "is no hostname"),
        ("proxy-group", "a/../b", "no object's name"),
    ] {
        let message = Problem::join(&service(&[(key, typed)]).errors);
        assert!(
            message.starts_with(&format!("tailscale.com/{key}: ")) && message.contains(cause),
            "{message}"
        );
        assert!(message.len() < 300);
    }
}

#[test]
fn nothing_is_ignored_in_silence() {
    for (key, typed) in [
        ("expose", "True"),
        ("exposed", "true"),
        ("tailnet-ip", ""),
        ("proxy-group", "out"),
        ("tags", "tag:a, tag:b,"),
    ] {
        let service = service(&[(key, typed)]);
        assert_eq!(service.warnings.len(), 1, "{key}");
        assert!(!service.expose && service.errors.is_empty());
    }
    assert_eq!(service(&[("expose", "false")]).warnings, []);
}

#[test]
fn what_an_egress_group_does_not_use_is_named() {
    let warned = |metadata: Value, port: Value| {
        let mut service = json!({"metadata": metadata, "spec": {"type": "ExternalName", "ports": [port]}});
        service["metadata"]["annotations"]["tailscale.com/proxy-group"] = json!("out");
        service["metadata"]["annotations"]["tailscale.com/tailnet-ip"] = json!("100.64.0.9");
        let service: Service = one(Resource::Service, service);
        assert_eq!(service.errors, []);
        service.warnings.into_iter().map(|warning| warning.field).collect::<Vec<_>>()
    };
    let plain = json!({"port": 80, "targetPort": 80});
    assert!(warned(json!({"labels": {"tailscale.com/proxy-group": "out"}}), plain.clone()).is_empty());
    for (part, key, value) in [
        ("annotations", "tailscale.com/tags", "tag:a"),
        ("annotations", "tailscale.com/hostname", "db"),
        ("annotations", "tailscale.com/proxy-class", "big"),
        ("labels", "tailscale.com/proxy-class", "big"),
        ("labels", "tailspan.io/track", "canary"),
    ] {
        assert_eq!(warned(json!({part: {key: value}}), plain.clone()), [key]);
    }
    for target_port in [json!(8080), json!("http")] {
        assert_eq!(warned(json!({}), json!({"port": 80, "targetPort": target_port})), ["spec.ports"]);
    }
}

#[test]
fn an_annotation_given_as_a_label_is_named_and_does_nothing() {
    for key in ["tailscale.com/expose", "tailscale.com/proxy-group"] {
        let service: Service = one(Resource::Service, json!({"metadata": {"labels": {key: "true"}}}));
        assert!(Problem::join(&service.warnings).starts_with(&format!("{key}: has no effect as a label")));
        assert!(!service.expose && service.proxy_group.is_empty());
    }
}

#[test]
fn the_config_hash_is_of_the_ports_the_typed_target_and_the_group() {
    use sha2::{Digest, Sha256};
    let hashed = r#"{"ports":[{"protocol":"TCP","port":5432,"targetPort":5432}],"tailnetTarget":{"ip":"","fqdn":"DB.tail1.ts.net."},"proxyGroup":"out"}"#;
    let service = service(&[("proxy-group", "out"), ("tailnet-fqdn", "DB.tail1.ts.net.")]);
    assert_eq!(service.config_hash, hex::encode(Sha256::digest(hashed)));
}

#[test]
fn no_secret_material_gets_through() {
    let files = [
        ("cap-107.hujson", r#"{"Hostname":"web","authkey":"SECRET-1"}"#),
        ("cap-95.hujson", r#"{"AuthKey":"SECRET-1", broken"#),
        ("_current-profile", "profile-a"),
        ("profile-a", r#"{"Config":{"NodeID":"n1","PrivateNodeKey":"SECRET-2"}}"#),
        ("reissue_authkey", "SECRET-1"),
        ("web.tail1.ts.net.key", "SECRET-3"),
    ];
    let data: Value =
        files.iter().map(|(key, text)| (*key, json!(ByteString(text.as_bytes().to_vec())))).collect();
    let metadata =
        json!({"labels": {"tailscale.com/managed": "true"}, "annotations": {"backup/original": "SECRET-4"}});
    let messages = messages(Resource::Secret, json!({"metadata": metadata, "data": data}));
    assert!(!format!("{messages:?}").contains("SECRET"));

    let secret = messages.iter().find_map(ProxySecret::from_object).unwrap();
    assert_eq!(secret.profile_node_id, "n1");
    assert_eq!(secret.config_files["cap-107.hujson"].auth_key_digest, digest(b"SECRET-1"));
    assert_eq!(secret.failed_key_digest, Some(digest(b"SECRET-1")));
}

#[test]
fn a_part_of_the_wrong_shape_is_an_error_that_names_it() {
    let object =
        serde_json::from_value(json!({"metadata": {}, "spec": {"type": "egress", "replicas": "two"}}))
            .unwrap();
    assert!(
        normalize(Resource::ProxyGroup, &object, "tailscale").unwrap_err().to_string().starts_with("spec: ")
    );
}
