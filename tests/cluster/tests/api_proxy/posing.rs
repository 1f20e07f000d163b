//! Each way by which a peer could have the API server proxy take it for another.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;
use tailspan_cluster_tests::{NAMESPACE, PATIENCE, Peer, Site, output};
use tailspan_sandbox::{Json, eventually_within};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::caller::{Caller, REVIEW, REVIEW_PATH};
use crate::tailnet::Tailnet;
use crate::{GROUP, HOSTNAME};

/// Those of k8s-proxy and of the forwarder.
const INNER_PORTS: [u16; 2] = [80, 8081];
const SILENCE: Duration = Duration::from_secs(5);

pub async fn fails(site: &Site<'_>, tailnet: &Tailnet, admin: &Caller<'_>) -> Result<()> {
    let outsider = site.cluster.join("outsider", &tailnet.server, &tailnet.outsider_key).await?;
    let caller = Caller::new(&outsider, HOSTNAME, tailnet)?;
    let victim = admin.peer;
    let headers = [
        ("X-Forwarded-For", &*victim.address),
        ("Impersonate-User", &victim.name),
        ("Impersonate-Group", "tag:admin"),
    ];

    let honest =
        eventually_within(PATIENCE, "the outsider's request", async || caller.who(&[]).await).await?;
    ensure!(honest["username"] == outsider.name.as_str(), "the outsider is taken for {honest}");
    ensure!(caller.who(&headers).await? == honest, "headers changed who the outsider is");
    by_an_inner_port(site, tailnet, &outsider, victim).await?;

    // k8s-proxy falls back to a header for a caller that its own device has never heard of.
    let devices = tailnet.devices().await?;
    let rules = json!([
        {"action": "accept", "src": ["tag:admin"], "dst": ["*:*"]},
        {"action": "accept", "src": ["tag:outsider"], "dst": [format!("{}:*", devices[HOSTNAME].str_at("/addresses/0"))]},
    ]);
    let before = tailnet.set_rules(rules).await?;
    eventually_within(PATIENCE, "the second device to forget the outsider", async || {
        let answer = format!("{:?}", caller.who(&[]).await);
        ensure!(answer.contains("failed to authenticate caller"), "the answer is {answer}");
        Ok(())
    })
    .await?;
    let answer = format!("{:?}", caller.who(&headers).await);
    ensure!(answer.contains("failed to authenticate caller"), "an unknown peer got {answer}");
    admin.who(&[]).await?;
    tailnet.set_rules(before).await?;

    site.cluster.kube.delete("Pod", &format!("{}/outsider", tailspan_cluster_tests::APPS)).await?;
    tailnet.delete(&devices["tailspan-test-outsider"]).await
}

/// Sends each inner port the request that it believes, first from within the Pod to show that it does.
async fn by_an_inner_port(site: &Site<'_>, tailnet: &Tailnet, outsider: &Peer, victim: &Peer) -> Result<()> {
    let devices = tailnet.devices().await?;
    let pod = format!("{GROUP}-device-0");
    let pod_address =
        site.cluster.kube.get("Pod", &format!("{NAMESPACE}/{pod}")).await?.str_at("/status/podIP").to_owned();
    for port in INNER_PORTS {
        let header = if port == 80 {
            format!("PROXY TCP4 {} 127.0.0.1 4000 80\r\n", victim.address)
        } else {
            String::new()
        };
        let request = format!(
            "{header}POST {REVIEW_PATH} HTTP/1.0\r\nX-Forwarded-For: {}\r\nContent-Type: application/json\r\n\
             Content-Length: {}\r\n\r\n{REVIEW}",
            victim.address,
            REVIEW.len()
        );
        let script = r#"nc 127.0.0.2 "$1" -e sh -c 'printf %s "$0"; cat >&2' "$2" 2>&1"#;
        let mut exec = site.cluster.kubectl()?;
        exec.args(["-n", NAMESPACE, "exec", &pod, "-c", "tailscaled", "--", "sh", "-c", script, "sh"]);
        let inside = output(exec.args([&port.to_string(), &request])).await?;
        ensure!(
            inside.contains(&victim.name),
            "port {port} does not believe the request, so it proves nothing: {inside}"
        );

        for device in [HOSTNAME.to_owned(), format!("{HOSTNAME}-proxy")] {
            for address in devices[&device].items_at("/addresses").iter().filter_map(|it| it.as_str()) {
                let target = std::net::SocketAddr::new(address.parse()?, port);
                let answer = exchange(&outsider.proxy_address(), Some(&target.to_string()), &request).await?;
                ensure!(!answer.contains("SelfSubjectReview"), "{target} answered a peer: {answer}");
            }
        }
        let from_the_cluster = exchange(&format!("{pod_address}:{port}"), None, &request).await;
        ensure!(from_the_cluster.is_err(), "port {port} is open to the cluster: {from_the_cluster:?}");
    }
    Ok(())
}

/// What comes back until the connection ends or falls silent. With `target`, `address` is an HTTP proxy.
async fn exchange(address: &str, target: Option<&str>, request: &str) -> Result<String> {
    let (mut stream, mut answer) = (TcpStream::connect(address).await?, Vec::new());
    let talk = async {
        if let Some(target) = target {
            stream
                .write_all(format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n\r\n").as_bytes())
                .await?;
            while !answer.ends_with(b"\r\n\r\n") {
                answer.push(stream.read_u8().await?);
            }
        }
        stream.write_all(request.as_bytes()).await?;
        stream.read_to_end(&mut answer).await
    };
    let _ = tokio::time::timeout(SILENCE, talk).await;
    Ok(String::from_utf8_lossy(&answer).into_owned())
}
