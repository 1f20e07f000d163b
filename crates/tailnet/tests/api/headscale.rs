use serde_json::json;
use tailspan_tailnet::{Args, ErrorKind, KeyRequest, Tailnet};

use crate::script::{DAY, Script, mint, request};

const KEYS: &str = "POST /api/v1/preauthkey";
const EXPIRE: &str = "POST /api/v1/preauthkey/expire";
const DELETE_NODE: &str = "DELETE /api/v1/node/4";

fn client(script: &Script, user: &str) -> Tailnet {
    let headscale_api_key_file = script.write("api_key", "admin-key\n");
    script.client_with(&Args { headscale_api_key_file, headscale_user: Some(user.into()), ..script.args() })
}

#[tokio::test]
async fn from_0_28_a_key_needs_no_user_and_is_expired_by_id() {
    let script = Script::start().await;
    let tailnet = client(&script, "");
    script.expect(KEYS, 200, json!({ "preAuthKey": { "id": "7", "key": "hskey-auth-a-b" } }));
    script.expect(EXPIRE, 200, "{}");

    let earliest = jiff::Timestamp::now() + DAY;
    let key = mint(&tailnet).await.unwrap();
    tailnet.revoke_key(&key).await.unwrap();

    let seen = script.finish();
    assert!(key.expires >= earliest);
    let body =
        json!({ "reusable": false, "ephemeral": false, "expiration": key.expires, "aclTags": ["tag:k8s"] });
    assert_eq!((&seen[0].body, seen[0].bearer()), (&body, "admin-key"));
    assert_eq!(seen[1].body, json!({ "id": "7" }));
}

#[tokio::test]
async fn before_0_28_a_key_has_a_user_and_is_expired_by_value() {
    let script = Script::start().await;
    let tailnet = client(&script, "1");
    script.expect(KEYS, 200, json!({ "preAuthKey": { "id": "7", "key": "0a1b2c" } }));
    script.expect(EXPIRE, 200, "{}");

    tailnet.revoke_key(&mint(&tailnet).await.unwrap()).await.unwrap();
    let seen = script.finish();
    assert_eq!(
        (&seen[0].body["user"], &seen[1].body),
        (&json!("1"), &json!({ "user": "1", "key": "0a1b2c" }))
    );
}

#[tokio::test]
async fn an_unknown_user_points_to_the_setting() {
    let script = Script::start().await;
    script.expect(KEYS, 500, json!({ "code": 2, "message": "user not found" }));
    let message = mint(&client(&script, "nobody")).await.unwrap_err().to_string();
    assert!(message.contains("user not found; TAILSPAN_HEADSCALE_USER"), "{message}");
}

#[tokio::test]
async fn a_node_that_fails_to_delete_is_gone_only_if_it_is_not_listed() {
    let script = Script::start().await;
    let tailnet = client(&script, "1");
    script.expect(DELETE_NODE, 404, json!({ "code": 5, "message": "node not found" }));
    assert_eq!(tailnet.delete_device("4").await, Ok(()));

    for (listed, is_gone) in [("5", true), ("4", false)] {
        script.expect(DELETE_NODE, 500, json!({ "code": 2, "message": "record not found" }));
        script.expect("GET /api/v1/node", 200, json!({ "nodes": [{ "id": listed }] }));
        assert_eq!(tailnet.delete_device("4").await.is_ok(), is_gone);
    }
    script.finish();
}

#[tokio::test]
async fn a_nodes_tags_are_read_in_the_old_form_and_the_new() {
    let script = Script::start().await;
    let tailnet = client(&script, "1");
    for field in ["forcedTags", "validTags", "tags"] {
        let node = json!({ "id": "4", "name": "web", "givenName": "web-x", field: ["tag:k8s"] });
        script.expect("GET /api/v1/node/4", 200, json!({ "node": node }));
        let device = tailnet.device("4").await.unwrap().unwrap();
        assert_eq!((device.name.as_str(), device.tags), ("web-x", vec!["tag:k8s".to_owned()]));
    }
}

#[tokio::test]
async fn a_wrong_key_is_a_bad_credential_whichever_status_it_gets() {
    let script = Script::start().await;
    let tailnet = client(&script, "1");
    for status in [401, 500] {
        (0..2).for_each(|_| script.expect("GET /api/v1/user", status, "Unauthorized"));
        assert_eq!(tailnet.check().await.unwrap_err().kind(), ErrorKind::BadCredential);
    }
    script.finish();
}

#[tokio::test]
async fn a_node_is_ephemeral_if_its_key_was() {
    let script = Script::start().await;
    let tailnet = client(&script, "1");
    script.expect(KEYS, 200, json!({ "preAuthKey": { "id": "7", "key": "hskey-auth-a-b" } }));
    let (first, last) = ("2024-01-02T03:04:05.123456789Z", "2025-01-02T03:04:05Z");
    let nodes = json!([
        { "id": "1", "preAuthKey": { "id": "7", "ephemeral": true }, "createdAt": first, "lastSeen": last },
        { "id": "2", "preAuthKey": null, "createdAt": "0001-01-01T00:00:00Z", "lastSeen": null },
    ]);
    script.expect("GET /api/v1/node", 200, json!({ "nodes": nodes }));

    tailnet.create_key(KeyRequest { is_ephemeral: true, ..request(&["tag:k8s".into()]) }).await.unwrap();
    let devices = tailnet.devices().await.unwrap();
    assert_eq!(script.finish()[0].body["ephemeral"], true);
    assert_eq!(
        Vec::from_iter(devices.iter().map(|it| (it.is_ephemeral, it.created, it.last_seen))),
        [(true, first.parse().ok(), last.parse().ok()), (false, None, None)]
    );
}

#[tokio::test]
async fn a_node_is_renamed_through_the_path_which_only_a_name_can_enter() {
    const RENAME: &str = "POST /api/v1/node/4/rename/shop-web";
    let script = Script::start().await;
    let tailnet = client(&script, "1");
    script.expect(RENAME, 200, json!({ "node": { "id": "4" } }));
    assert_eq!(tailnet.name_after_hostname("4", "shop-web").await, Ok(()));

    script.expect(RENAME, 500, json!({ "code": 2, "message": "name is not unique" }));
    for name in ["shop-web", "", "..", "a/b", "a?b", "{id}"] {
        let refusal = tailnet.name_after_hostname("4", name).await.unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::Refused, "{name}");
    }
    script.finish();
}
