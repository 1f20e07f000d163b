//! The client of a Tailnet resource, whose credentials come from a Secret.

use serde_json::json;
use tailspan_tailnet::{Args, ErrorKind, Supplied, Tailnet};

use crate::script::{KEYS, Script, TOKEN, mint};

const OAUTH: [(&str, &str); 2] = [("client_id", "blue-id"), ("client_secret", "tskey-client-blue")];

/// The Tailnet `blue` on the server `own`.
fn blue(default: &Tailnet, own: &Script, secret: &[(&str, &str)]) -> Tailnet {
    let secret = Supplied::new("Secret tailscale/blue", secret.iter().copied());
    default.further("blue", &Args::for_secret(&format!("{}/", own.url), secret, None)).unwrap()
}

#[tokio::test]
async fn each_tailnet_gets_only_its_own_credentials_and_is_counted_by_name() {
    let (home, away) = (Script::start().await, Script::start().await);
    let default = home.client();
    let blue = blue(&default, &away, &OAUTH);
    away.expect_token("blue-token");
    for (script, tailnet) in [(&home, &default), (&away, &blue)] {
        script.expect_key();
        mint(tailnet).await.unwrap();
    }
    let (at_home, seen) = (home.finish(), away.finish());
    let form = json!({ "grant_type": "client_credentials", "client_id": "blue-id", "client_secret": "tskey-client-blue" });
    assert_eq!((&seen[0].body, seen[1].bearer(), at_home[1].bearer()), (&form, "blue-token", "t1"));
    for label in ["", r#",tailnet="blue""#] {
        assert!(home.has_metric(&format!(
            r#"tailspan_tailnet_requests_total{{operation="create_key",code="200"{label}}} 1"#
        )));
    }
}

#[tokio::test]
async fn a_secret_without_a_key_is_not_completed_from_the_default_tailnets_files() {
    let (home, away) = (Script::start().await, Script::start().await);
    let blue = blue(&home.client_with(&home.args()), &away, &OAUTH[..1]);
    let error = mint(&blue).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::BadCredential);
    assert!(error.to_string().contains("Secret tailscale/blue"), "{error}");
    assert!(home.finish().is_empty() && away.finish().is_empty());
}

#[tokio::test]
async fn a_token_is_exchanged_in_preference_to_a_client_secret() {
    let (home, away) = (Script::start().await, Script::start().await);
    let blue =
        blue(&home.client_with(&home.args()), &away, &[OAUTH[0], OAUTH[1], (Args::IDENTITY_TOKEN, "a.b.c")]);
    away.expect("POST /api/v2/oauth/token-exchange", 200, json!({ "access_token": "t", "expires_in": 3600 }));
    blue.check().await.unwrap();
    assert_eq!(away.finish()[0].body, json!({ "client_id": "blue-id", "jwt": "a.b.c" }));
}

#[tokio::test]
async fn an_api_key_chooses_headscale_whatever_the_default_tailnet_is() {
    let (home, away) = (Script::start().await, Script::start().await);
    let blue = blue(&home.client_with(&home.args()), &away, &[("api_key", "admin-key"), ("user", "7")]);
    away.expect("POST /api/v1/preauthkey", 200, json!({ "preAuthKey": { "id": "1", "key": "0a1b2c" } }));
    mint(&blue).await.unwrap();
    let seen = away.finish();
    assert_eq!((seen[0].bearer(), &seen[0].body["user"]), ("admin-key", &json!("7")));
}

#[tokio::test]
async fn a_pause_that_one_tailnet_asks_for_holds_up_no_other() {
    let (home, away) = (Script::start().await, Script::start().await);
    let default = home.client();
    let blue = blue(&default, &away, &OAUTH);
    away.expect_token("t");
    away.expect_with(KEYS, 429, &[("retry-after", "300")], "{}");
    for _ in 0..2 {
        assert!(mint(&blue).await.unwrap_err().retry_after().is_some());
    }
    home.expect_key();
    mint(&default).await.unwrap();
    assert_eq!((home.finish().len(), away.finish().len()), (2, 2));
}

#[tokio::test]
async fn a_bad_credential_is_measured_for_its_tailnet_until_that_has_gone() {
    let (home, away) = (Script::start().await, Script::start().await);
    let default = home.client_with(&home.args());
    let blue = blue(&default, &away, &OAUTH);
    away.expect(TOKEN, 401, json!({ "message": "invalid client" }));
    assert_eq!(blue.check().await.unwrap_err().kind(), ErrorKind::BadCredential);
    let sample = r#"tailspan_tailnet_bad_credential{tailnet="blue"} 1"#;
    assert!(home.has_metric(sample) && home.has_metric("tailspan_tailnet_bad_credential 0"));
    drop(blue);
    assert!(!home.has_metric(sample) && home.has_metric("tailspan_tailnet_bad_credential 0"));
}
