//! A peer that calls the Kubernetes API through the tailnet, with one kubeconfig throughout.

use std::cell::Cell;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use reqwest::{Certificate, Client, Proxy};
use serde_json::{Value, json};
use tailspan_cluster_tests::{APPS, PATIENCE, Peer, output};
use tailspan_sandbox::{Json, eventually_within, program};
use tempfile::NamedTempFile;
use tokio::process::Command;

use crate::tailnet::Tailnet;

pub const REVIEW_PATH: &str = "/apis/authentication.k8s.io/v1/selfsubjectreviews";
pub const REVIEW: &str = r#"{"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"}"#;
/// These two are how finely a gap is measured.
const PROBE_DEADLINE: Duration = Duration::from_secs(1);
const PROBE_PAUSE: Duration = Duration::from_millis(100);

pub struct Caller<'a> {
    pub peer: &'a Peer,
    pub url: String,
    kubeconfig: NamedTempFile,
    client: Client,
}

impl<'a> Caller<'a> {
    pub fn new(peer: &'a Peer, hostname: &str, tailnet: &Tailnet) -> Result<Self> {
        let (url, proxy) =
            (format!("https://{hostname}.{}", peer.zone), format!("http://{}", peer.proxy_address()));
        let kubeconfig = NamedTempFile::new()?;
        // As `tailscale configure kubeconfig` writes it, but for the proxy and the authority.
        let config = json!({
            "clusters": [{"name": "c", "cluster": {"server": url, "proxy-url": proxy, "certificate-authority": tailnet.ca_file}}],
            "users": [{"name": "u", "user": {"token": "unused"}}],
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "current-context": "c",
        });
        std::fs::write(&kubeconfig, config.to_string())?;
        let client = Client::builder()
            .proxy(Proxy::all(proxy)?)
            .tls_certs_only([Certificate::from_pem(&std::fs::read(&tailnet.ca_file)?)?])
            .pool_max_idle_per_host(0)
            .timeout(Duration::from_secs(20))
            .build()?;
        Ok(Self { peer, url, kubeconfig, client })
    }

    pub async fn kubectl(&self, args: &[&str]) -> Result<String> {
        output(Command::new(program("kubectl")?).env("KUBECONFIG", self.kubeconfig.path()).args(args)).await
    }

    /// Tries a plain request, a watch and both kinds of upgraded connection. Gives the server's certificate.
    pub async fn uses_kubectl(&self) -> Result<String> {
        let user = eventually_within(PATIENCE, &self.url, async || self.who(&[]).await).await?;
        ensure!(user["username"] == self.peer.name.as_str(), "the API server sees {user}");
        let review: Value = serde_json::from_str(&self.kubectl(&["auth", "whoami", "-o", "json"]).await?)?;
        ensure!(review["status"]["userInfo"] == user, "kubectl is {review}");

        let mut watch = self
            .client
            .get(format!("{}/api/v1/namespaces?watch=true&resourceVersion=0", self.url))
            .send()
            .await?;
        let mut events = String::new();
        while !events.contains(r#""ADDED""#) {
            let chunk = watch.chunk().await?.with_context(|| format!("a watch ended with {events}"))?;
            events += &String::from_utf8_lossy(&chunk);
        }
        for uses_websockets in ["true", "false"] {
            let mut exec = Command::new(program("kubectl")?);
            exec.env("KUBECONFIG", self.kubeconfig.path())
                .env("KUBECTL_REMOTE_COMMAND_WEBSOCKETS", uses_websockets);
            let said =
                output(exec.args(["-n", APPS, "exec", "peer", "-c", "tailscale", "--", "echo", "hello"]))
                    .await?;
            ensure!(said == "hello\n", "exec printed {said:?}");
        }
        self.certificate().await
    }

    async fn certificate(&self) -> Result<String> {
        let (proxy, server) =
            (self.peer.proxy_address(), format!("{}:443", self.url.trim_start_matches("https://")));
        let mut openssl = Command::new("openssl");
        let shown =
            output(openssl.args(["s_client", "-proxy", &proxy, "-connect", &server]).stdin(Stdio::null()))
                .await?;
        let pem =
            shown.split_once("-----BEGIN CERTIFICATE-----").and_then(|(_, rest)| rest.split_once("-----END"));
        Ok(pem.context("the server sent no certificate")?.0.to_owned())
    }

    /// Who the API server takes this peer for, when it sends these headers.
    pub async fn who(&self, headers: &[(&str, &str)]) -> Result<Value> {
        let mut request = self.client.post(format!("{}{REVIEW_PATH}", self.url)).body(REVIEW);
        for (name, value) in headers.iter().chain(&[("Content-Type", "application/json")]) {
            request = request.header(*name, *value);
        }
        let response = request.send().await?;
        let (status, text) = (response.status(), response.text().await?);
        ensure!(status.is_success(), "{status}: {text}");
        let review: Value = serde_json::from_str(&text)?;
        ensure!(!review.str_at("/status/userInfo/username").is_empty(), "the answer is {review}");
        Ok(review["status"]["userInfo"].clone())
    }

    /// Prints the longest time without an answer, from the start of `change` until the first answer after it.
    pub async fn time_the_gap(&self, what: &str, change: impl Future<Output = Result<()>>) -> Result<()> {
        let is_done = Cell::new(false);
        let probe = async {
            let (mut answered, mut longest) = (Instant::now(), Duration::ZERO);
            loop {
                let is_last = is_done.get();
                if let Ok(Ok(_)) = tokio::time::timeout(PROBE_DEADLINE, self.who(&[])).await {
                    (longest, answered) = (longest.max(answered.elapsed()), Instant::now());
                    if is_last {
                        return Ok(longest);
                    }
                }
                ensure!(answered.elapsed() < PATIENCE, "{} has not answered since {what}", self.url);
                tokio::time::sleep(PROBE_PAUSE).await;
            }
        };
        let (gap, ()) = tokio::try_join!(probe, async { change.await.map(|()| is_done.set(true)) })?;
        eprintln!("  the gap in {what}: {:.1} s", gap.as_secs_f64());
        Ok(())
    }
}
