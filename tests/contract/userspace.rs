//! What a proxy in userspace mode refuses, and what it remembers from one run to the next.

use anyhow::Result;
use serde_json::{Value, json};
use tailspan_sandbox::Json;

use crate::claims::settled;
use crate::proxy::Proxy;
use crate::subject::Subject;

const SERVE: (&str, &str) = ("TS_SERVE_CONFIG", "config/serve");
/// Nothing is ever sent there.
const BACKEND: &str = "127.0.0.1:9";

pub async fn claims(subject: &Subject) -> Result<()> {
    let (mut proxy, _) = settled(subject, &subject.control.api().await?, "plain").await?;
    proxy.refuses(("TS_DEST_IP", "127.0.0.1")).await?;
    proxy.refuses(("TS_EXPERIMENTAL_ENABLE_FORWARDING_OPTIMIZATIONS", "true")).await?;
    proxy.variables =
        vec![("TS_SOCKS5_SERVER", "[127.0.0.1]:0"), ("TS_OUTBOUND_HTTP_PROXY_LISTEN", "[127.0.0.1]:0")];
    proxy.logs_in_again().await?;
    a_serve_config_stays_until_another_replaces_it(&mut proxy).await?;
    shields_stay_up_until_they_are_lowered(&mut proxy).await?;
    proxy.stop().await
}

fn profile_key(state: &Value) -> String {
    state.data("_current-profile").unwrap_or_default()
}

fn served(state: &Value) -> Value {
    state.json_data(&profile_key(state).replace("profile-", "_serve_"))
}

async fn a_serve_config_stays_until_another_replaces_it(proxy: &mut Proxy<'_>) -> Result<()> {
    let mut config = json!({"TCP": {"80": {"TCPForward": BACKEND}}});
    proxy.write("serve", &config).await?;
    proxy.variables = vec![SERVE];
    proxy.restart().await?;
    proxy.wait_state("its port", |state| served(state) == config).await?;

    config["TCP"]["81"] = json!({"TCPForward": BACKEND, "ProxyProtocol": 2});
    proxy.write("serve", &config).await?;
    proxy.wait_state("a second port", |state| served(state) == config).await?;

    // This change alone needs a new run.
    config["TCP"]["80"]["TerminateTLS"] = json!("plain.example");
    proxy.write("serve", &config).await?;
    proxy.exits().await?;
    proxy.wait_state("a port with TLS", |state| served(state) == config).await?;

    proxy.variables.clear();
    proxy.logs_in_again().await?;
    assert_eq!(served(&proxy.state().await?), config);

    proxy.write("serve", &json!({})).await?;
    proxy.variables = vec![SERVE];
    proxy.restart().await?;
    proxy.wait_state("no ports", |state| served(state) == json!({})).await.map(drop)
}

async fn shields_stay_up_until_they_are_lowered(proxy: &mut Proxy<'_>) -> Result<()> {
    for (field, is_up) in [(json!(true), true), (Value::Null, true), (json!(false), false)] {
        proxy.set("ShieldsUp", field).await?;
        proxy.logs_in_again().await?;
        proxy
            .wait_state("its shields", |state| state.json_data(&profile_key(state))["ShieldsUp"] == is_up)
            .await?;
    }
    Ok(())
}
