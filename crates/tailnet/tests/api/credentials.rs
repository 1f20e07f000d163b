use futures::future::join_all;
use serde_json::json;
use tailspan_tailnet::{Args, ErrorKind, Scope, Tailnet};

use crate::script::{KEYS, Script, TOKEN, mint};

#[tokio::test]
async fn files_as_editors_save_them_give_the_bare_values() {
    let script = Script::start().await;
    let tailnet = script.client();
    script.write("client_id", "\u{feff}id\r\n");
    script.write("client_secret", "  tskey-client-a+b&c\n\n");

    tailnet.check().await.unwrap();
    let form = json!({ "grant_type": "client_credentials", "client_id": "id", "client_secret": "tskey-client-a+b&c" });
    assert_eq!(script.finish()[0].body, form);
}

#[tokio::test]
async fn an_unusable_file_is_named_with_its_fault_and_nothing_is_sent() {
    let script = Script::start().await;
    let tailnet = script.client_with(&script.args());
    let faults: [(&[u8], &str); 6] = [
        (b" \n", "is empty"),
        (b"\xff\xfeh\0u\0s\0h\0", "is not UTF-8"),
        (b"\"hush\"", "without quotes"),
        (b"id\nhush", "further lines"),
        (b"tskey-auth-hush", "holds an auth key"),
        (&[b'x'; 70_000], "larger than 64 KiB"),
    ];
    for (content, fault) in faults {
        script.write("client_secret", content);
        let error = mint(&tailnet).await.unwrap_err();
        let message = error.to_string();
        assert_eq!(error.kind(), ErrorKind::BadCredential);
        assert!(
            message.contains("client_secret (CLIENT_SECRET_FILE)") && message.contains(fault),
            "{message}"
        );
        assert!(!message.contains("hush"));
    }
    script.finish();
}

#[tokio::test]
async fn credentials_may_arrive_late_and_be_rotated() {
    let script = Script::start().await;
    let tailnet = script.client_with(&Args { client_secret_file: script.path("late"), ..script.args() });
    assert!(mint(&tailnet).await.unwrap_err().to_string().ends_with("does not exist yet"));
    assert!(script.has_metric("tailspan_tailnet_bad_credential 1"));

    for (secret, token) in [("first", "t1"), ("second", "t2")] {
        script.write("late", secret);
        script.expect_token(token);
        script.expect_key();
        mint(&tailnet).await.unwrap();
    }
    let seen = script.finish();
    assert_eq!((&seen[2].body["client_secret"], seen[3].bearer()), (&json!("second"), "t2"));
    assert!(script.has_metric("tailspan_tailnet_bad_credential 0"));
}

#[tokio::test]
async fn concurrent_calls_share_one_token() {
    let script = Script::start().await;
    let tailnet = script.client();
    (0..20).for_each(|_| script.expect_key());
    assert!(join_all((0..20).map(|_| mint(&tailnet))).await.iter().all(Result::is_ok));
    script.finish();
}

#[tokio::test]
async fn concurrent_calls_share_one_refusal_that_does_not_repeat_the_server() {
    let script = Script::start().await;
    let tailnet = script.client_with(&script.args());
    script.expect(TOKEN, 401, json!({ "message": "no client has the secret hush" }));
    for outcome in join_all((0..20).map(|_| mint(&tailnet))).await {
        let error = outcome.unwrap_err();
        assert_eq!(error.reason(), "BadCredential");
        assert!(!error.to_string().contains("hush"));
    }
    script.finish();
}

#[tokio::test]
async fn an_expired_or_revoked_token_is_replaced() {
    let script = Script::start().await;
    let tailnet = script.client_with(&script.args());
    script.expect(TOKEN, 200, json!({ "access_token": "expired", "expires_in": 0 }));
    script.expect_token("revoked");
    script.expect(KEYS, 401, json!({ "message": "API token invalid" }));
    script.expect_token("fresh");
    script.expect_key();

    tailnet.check().await.unwrap();
    mint(&tailnet).await.unwrap();
    assert_eq!(script.finish()[4].bearer(), "fresh");
}

#[tokio::test]
async fn workload_identity_exchanges_the_pods_token() {
    let script = Script::start().await;
    let identity_token_file = script.write("token", "a.b.c\n");
    let tailnet =
        script.client_with(&Args { client_id: Some("wif".into()), identity_token_file, ..script.args() });
    script.expect(
        "POST /api/v2/oauth/token-exchange",
        200,
        json!({ "access_token": "t1", "expires_in": 3600 }),
    );
    script.expect_key();

    mint(&tailnet).await.unwrap();
    let seen = script.finish();
    assert_eq!((&seen[0].body, seen[1].bearer()), (&json!({ "client_id": "wif", "jwt": "a.b.c" }), "t1"));
}

#[tokio::test]
async fn wrong_settings_are_refused_by_name() {
    let script = Script::start().await;
    let set = |value: &str| Some(value.to_owned());
    let cases = [
        (
            Args { login_server: set("localhost:8080"), ..script.args() },
            "OPERATOR_LOGIN_SERVER must be a URL",
        ),
        (Args { login_server: set("http://me:pw@localhost"), ..script.args() }, "no user, password"),
        (
            Args { login_server: set(""), headscale_api_key_file: set("key"), ..script.args() },
            "name the Headscale",
        ),
        (Args { tailnet_rate: set("0"), ..script.args() }, "TAILSPAN_TAILNET_RATE"),
    ];
    for (args, expected) in cases {
        let message = Tailnet::new(&args, &script.metrics).err().unwrap().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[tokio::test]
async fn scopes_are_taken_from_the_token_and_else_tried_by_reading() {
    const LIST_DEVICES: &str = "GET /api/v2/tailnet/-/devices";
    let script = Script::start().await;
    let tailnet = script.client_with(&script.args());
    for (granted, list_status, is_enough) in [
        (json!("auth_keys devices:core"), None, true),
        (json!("all"), None, true),
        (json!("devices"), None, true),
        (json!("auth_keys:read devices:core"), None, false),
        (json!("all:read"), None, false),
        (json!("devices:core"), None, false),
        (json!("auth_keys devices:core:read"), None, false),
        (json!("auth_keys"), Some(403), false),
        (json!("dns"), Some(403), false),
        (json!(null), Some(200), true),
        (json!(["odd"]), Some(404), true),
    ] {
        script.expect(TOKEN, 200, json!({ "access_token": "t1", "scope": granted }));
        list_status
            .into_iter()
            .for_each(|status| script.expect(LIST_DEVICES, status, json!({ "message": "m" })));
        tailnet.forget_token().await;
        let failure =
            tailnet.check_scopes(&[Scope::AuthKeys, Scope::Devices]).await.err().map(|error| error.kind());
        assert_eq!(failure, (!is_enough).then_some(ErrorKind::MissingScope), "{granted}");
    }
    script.finish();
}
