use std::time::{Duration, Instant};

use futures::future::join_all;
use serde_json::json;
use tailspan_tailnet::{Args, ErrorKind};

use crate::script::{DELETE_DEVICE, KEYS, Script, TOKEN, mint};

#[tokio::test]
async fn a_refusal_names_its_cause_and_is_not_retried() {
    let script = Script::start().await;
    let tailnet = script.client();
    let cases = [
        (400, "requested tags [tag:k8s] are invalid or not permitted", ErrorKind::RefusedTag, "tagOwners"),
        (403, "token may not assign tag tag:k8s", ErrorKind::RefusedTag, "the tags tag:k8s;"),
        (403, "not enough permissions", ErrorKind::MissingScope, "the scope auth_keys"),
        (
            400,
            "too many\nkeys like tskey-auth-1",
            ErrorKind::Refused,
            "create key: too many keys like [redacted]",
        ),
    ];
    for (status, said, kind, expected) in cases {
        script.expect(KEYS, status, json!({ "message": said }));
        let error = mint(&tailnet).await.unwrap_err();
        assert_eq!(error.kind(), kind);
        assert!(error.to_string().contains(expected), "{error}");
    }
    script.finish();
}

#[tokio::test]
async fn a_server_error_is_retried_unless_that_could_mint_a_second_key() {
    let script = Script::start().await;
    let tailnet = script.client();
    script.expect(DELETE_DEVICE, 500, json!({ "message": "internal" }));
    script.expect(DELETE_DEVICE, 200, "");
    script.expect(KEYS, 500, json!({ "message": "internal" }));

    assert_eq!(tailnet.delete_device("n1").await, Ok(()));
    assert_eq!(mint(&tailnet).await.unwrap_err().kind(), ErrorKind::Outage);
    script.finish();
}

#[tokio::test]
async fn an_outage_reads_the_same_whatever_form_it_takes() {
    let script = Script::start().await;
    let tailnet = script.client();
    script.expect(KEYS, 500, json!({ "message": "request 4711 failed" }));
    script.expect(KEYS, 502, "<html>Bad Gateway</html>");
    let (first, second) = (mint(&tailnet).await.unwrap_err(), mint(&tailnet).await.unwrap_err());

    // Bound but not listening, so connections are refused.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let login_server = Some(format!("http://{}", socket.local_addr().unwrap()));
    let third = mint(&script.client_with(&Args { login_server, ..script.args() })).await.unwrap_err();
    assert!(first == second && second == third, "{first} / {second} / {third}");
}

#[tokio::test]
async fn a_short_retry_after_is_waited_out() {
    let script = Script::start().await;
    let tailnet = script.client();
    script.expect_with(KEYS, 429, &[("retry-after", "1")], "");
    script.expect_key();

    let started = Instant::now();
    mint(&tailnet).await.unwrap();
    assert!(started.elapsed() >= Duration::from_secs(1));
    script.finish();
}

#[tokio::test]
async fn a_long_retry_after_fails_every_call_at_once_and_sends_nothing() {
    let date = jiff::Timestamp::now() + Duration::from_secs(300);
    let date = jiff::fmt::rfc2822::DateTimePrinter::new().timestamp_to_rfc9110_string(&date).unwrap();
    for retry_after in ["300", &date] {
        let script = Script::start().await;
        let tailnet = script.client();
        script.expect_with(KEYS, 429, &[("retry-after", retry_after)], "");
        for error in [mint(&tailnet).await.unwrap_err(), tailnet.delete_device("n1").await.unwrap_err()] {
            assert_eq!(error.kind(), ErrorKind::RateLimited);
            assert!((200..=300).contains(&error.retry_after().unwrap().as_secs()));
        }
        script.finish();
    }
}

#[tokio::test(start_paused = true)]
async fn once_a_silent_server_has_timed_out_calls_do_not_wait_for_it() {
    let script = Script::start().await;
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let login_server = Some(format!("http://{}", silent.local_addr().unwrap()));
    let tailnet = script.client_with(&Args { login_server, ..script.args() });

    for outcome in join_all((0..10).map(|_| mint(&tailnet))).await {
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Outage);
    }
    assert!(script.has_metric(r#"tailspan_tailnet_requests_total{operation="get_token",code="none"} 1"#));
}

#[tokio::test]
async fn requests_keep_to_the_rate_limit() {
    let script = Script::start().await;
    script.expect_token("t1");
    (0..14).for_each(|_| script.expect_key());
    let started = Instant::now();
    let tailnet = script.client_with(&Args { tailnet_rate: Some("10".into()), ..script.args() });

    assert!(join_all((0..14).map(|_| mint(&tailnet))).await.iter().all(Result::is_ok));
    assert!(started.elapsed() >= Duration::from_millis(450), "ten at once, then five at ten a second");
}

#[tokio::test]
async fn a_server_without_the_api_is_reported_and_its_redirect_is_not_followed() {
    let script = Script::start().await;
    let tailnet = script.client_with(&script.args());
    script.expect(TOKEN, 404, "404 page not found");
    script.expect(TOKEN, 200, "<html></html>");
    script.expect_with(TOKEN, 307, &[("location", &format!("{}/elsewhere", script.url))], "");
    for _ in 0..3 {
        assert!(mint(&tailnet).await.unwrap_err().to_string().contains("TAILSPAN_HEADSCALE_API_KEY_FILE"));
    }
    script.finish();
}
