use opentelemetry::Context;
use opentelemetry::trace::{FutureExt, TraceContextExt};
use opentelemetry_sdk::trace::SdkTracerProvider;
use serde_json::json;
use tailspan_tailnet::{Device, ErrorKind, ExposeSecret, KeyRequest};
use tailspan_telemetry::trace;

use crate::script::{DELETE_DEVICE, Script, mint, request};

#[tokio::test]
async fn a_key_is_single_use_preauthorized_tagged_and_hidden_from_debug() {
    let script = Script::start().await;
    let tailnet = script.client();
    script.expect_key();
    script.expect("DELETE /api/v2/tailnet/-/keys/k1", 200, "");

    let description = format!("Service default/wéb.{}", "x".repeat(63));
    let tags = ["tag:a".into(), "tag:b".into()];
    let key = tailnet.create_key(KeyRequest { description: &description, ..request(&tags) }).await.unwrap();
    tailnet.revoke_key(&key).await.unwrap();

    let seen = script.finish();
    let create =
        json!({ "reusable": false, "ephemeral": false, "preauthorized": true, "tags": ["tag:a", "tag:b"] });
    let description = format!("Service-default-w-b-{}", "x".repeat(30));
    let capabilities = json!({ "devices": { "create": create } });
    assert_eq!(
        seen[1].body,
        json!({ "capabilities": capabilities, "expirySeconds": 86_400, "description": description })
    );
    assert_eq!((seen[1].bearer(), key.secret.expose_secret()), ("t1", "tskey-auth-k1"));
    assert_eq!(key.expires.to_string(), "2030-01-02T03:04:05Z");
    assert!(!format!("{key:?}").contains("tskey"));
    assert!(script.has_metric(r#"tailspan_tailnet_requests_total{operation="create_key",code="200"} 1"#));
}

#[tokio::test]
async fn a_device_is_read_and_retagged() {
    let script = Script::start().await;
    let tailnet = script.client();
    let device = json!({ "name": "Web-1.corp.example.", "hostname": "web", "addresses": ["100.64.0.1"], "tags": null });
    script.expect("GET /api/v2/device/n1", 200, device);
    script.expect("POST /api/v2/device/n1/tags", 200, "");

    let addresses = vec!["100.64.0.1".into()];
    let (name, hostname) = ("web-1.corp.example".into(), "web".into());
    let expected = Device { name, hostname, addresses, is_connected: true, ..Device::default() };
    assert_eq!(tailnet.device("n1").await, Ok(Some(expected)));
    tailnet.set_tags("n1", &["tag:web".into()]).await.unwrap();
    assert_eq!(script.finish()[2].body, json!({ "tags": ["tag:web"] }));
}

#[tokio::test]
async fn the_list_says_which_devices_are_connected_and_which_have_expired() {
    let script = Script::start().await;
    let tailnet = script.client();
    let past = "2020-01-01T00:00:00Z";
    let devices = json!([
        { "nodeId": "up", "machineKey": "mkey:1", "connectedToControl": true, "expires": "0001-01-01T00:00:00Z" },
        { "nodeId": "expired", "connectedToControl": false, "expires": past },
        { "nodeId": "exempt", "lastSeen": past, "expires": past, "keyExpiryDisabled": true },
        { "nodeId": "shared", "connectedToControl": true, "expires": "" },
    ]);
    script.expect("GET /api/v2/tailnet/-/devices", 200, json!({ "devices": devices }));

    let devices = tailnet.devices().await.unwrap();
    let states: Vec<_> = devices.iter().map(|it| (it.id.as_str(), it.is_connected, it.has_expired)).collect();
    assert_eq!(
        states,
        [("up", true, false), ("expired", false, true), ("exempt", false, false), ("shared", true, false)]
    );
    assert_eq!(devices[0].machine_key, "mkey:1");
}

#[tokio::test]
async fn a_refusal_is_about_tags_only_if_it_names_them_and_a_501_is_not_retried() {
    let script = Script::start().await;
    let tailnet = script.client();
    for (status, said, kind) in [
        (400, "requested tags [tag:k8s] are invalid or not permitted", ErrorKind::RefusedTag),
        (400, "keys are off in this staging tailnet", ErrorKind::Refused),
        (400, "too many tagged devices", ErrorKind::Refused),
        (501, "not implemented", ErrorKind::Unsupported),
    ] {
        script.expect("POST /api/v2/device/n1/tags", status, json!({ "message": said }));
        assert_eq!(tailnet.set_tags("n1", &["tag:k8s".into()]).await.unwrap_err().kind(), kind, "{said}");
    }
    script.finish();
}

#[tokio::test]
async fn a_device_is_gone_only_if_the_api_itself_says_so() {
    let script = Script::start().await;
    let tailnet = script.client();
    script.expect(DELETE_DEVICE, 404, json!({ "message": "not found" }));
    script.expect(DELETE_DEVICE, 404, "404 page not found");

    assert_eq!(tailnet.delete_device("n1").await, Ok(()));
    assert_eq!(tailnet.delete_device("n1").await.unwrap_err().kind(), ErrorKind::Refused);
    script.finish();
}

#[tokio::test]
async fn a_malformed_device_id_is_never_sent() {
    let script = Script::start().await;
    let tailnet = script.client();
    for id in ["", "..", "n1/key", "n1?x", "n 1"] {
        assert_eq!(tailnet.delete_device(id).await.unwrap_err().kind(), ErrorKind::Refused, "{id}");
    }
    script.finish();
}

#[tokio::test]
async fn a_request_carries_a_span_of_the_callers_trace() {
    opentelemetry::global::set_tracer_provider(SdkTracerProvider::builder().build());
    let script = Script::start().await;
    let tailnet = script.client();
    script.expect_key();

    let parent = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01";
    let context = Context::new().with_remote_span_context(trace::from_traceparent(parent).unwrap());
    mint(&tailnet).with_context(context).await.unwrap();

    for seen in script.finish() {
        let sent = seen.headers["traceparent"].to_str().unwrap();
        assert!(sent.starts_with(&parent[..36]) && sent != parent, "{}: {sent}", seen.line);
    }
}

#[tokio::test]
async fn an_ephemeral_key_is_asked_for_and_its_device_says_so() {
    let script = Script::start().await;
    let tailnet = script.client();
    script.expect_key();
    let (first, last) = ("2024-01-02T03:04:05Z", "2025-01-02T03:04:05.678+02:00");
    let devices = json!([
        { "nodeId": "brief", "isEphemeral": true, "created": first, "lastSeen": last },
        { "nodeId": "shared", "created": "", "lastSeen": "" },
        { "nodeId": "never", "created": "0001-01-01T00:00:00Z", "lastSeen": null },
    ]);
    script.expect("GET /api/v2/tailnet/-/devices", 200, json!({ "devices": devices }));

    tailnet.create_key(KeyRequest { is_ephemeral: true, ..request(&["tag:k8s".into()]) }).await.unwrap();
    let devices = tailnet.devices().await.unwrap();
    assert_eq!(script.finish()[1].body["capabilities"]["devices"]["create"]["ephemeral"], true);
    assert_eq!(
        Vec::from_iter(devices.iter().map(|it| (it.is_ephemeral, it.created, it.last_seen))),
        [(true, first.parse().ok(), last.parse().ok()), (false, None, None), (false, None, None)]
    );
}

#[tokio::test]
async fn a_name_is_spelled_out_only_to_a_server_that_refuses_an_empty_one() {
    const RENAME: &str = "POST /api/v2/device/n1/name";
    let script = Script::start().await;
    let tailnet = script.client();
    script.expect(RENAME, 200, "");
    assert_eq!(tailnet.name_after_hostname("n1", "web").await, Ok(()));

    for (status, outcome) in [(200, Ok(())), (400, Err(ErrorKind::Refused))] {
        script.expect(RENAME, 400, json!({ "detail": "the name is too short" }));
        script.expect(RENAME, status, json!({ "detail": "the name is taken" }));
        assert_eq!(tailnet.name_after_hostname("n1", "web").await.map_err(|it| it.kind()), outcome);
    }
    script.expect(RENAME, 403, json!({ "message": "forbidden" }));
    assert_eq!(tailnet.name_after_hostname("n1", "web").await.unwrap_err().kind(), ErrorKind::MissingScope);

    let names = Vec::from_iter(script.finish().into_iter().skip(1).map(|seen| seen.body["name"].clone()));
    assert_eq!(names, ["", "", "web", "", "web", ""]);
}
