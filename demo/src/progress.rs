//! Applies objects, and prints each change of their state until they are ready.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::Value;
use tailspan_sandbox::{Json, Sandbox, egress};

pub struct Progress<'a> {
    sandbox: &'a Sandbox,
    timeout: Duration,
    started: Instant,
    printed: BTreeMap<String, String>,
}

#[derive(Default)]
pub struct Outcome {
    pub ready: Vec<Value>,
    /// A line for each object, with the cause.
    pub unready: Vec<String>,
}

struct State {
    ready: bool,
    reason: String,
}

impl<'a> Progress<'a> {
    pub fn new(sandbox: &'a Sandbox, timeout: Duration) -> Self {
        Self { sandbox, timeout, started: Instant::now(), printed: BTreeMap::new() }
    }

    pub async fn apply(&mut self, objects: &[Value]) -> Result<Outcome> {
        let mut waiting = Vec::new();
        for object in objects {
            let applied = self.sandbox.kube.apply_json(object).await.with_context(|| title(object))?;
            self.print(&applied, "applied");
            waiting.extend(state(&applied).map(|_| applied));
        }
        let deadline = Instant::now() + self.timeout;
        let mut outcome = Outcome::default();
        while !waiting.is_empty() {
            tokio::time::sleep(Duration::from_millis(50)).await;
            for object in std::mem::take(&mut waiting) {
                let object = self.sandbox.kube.get(object.str_at("/kind"), &object.id()).await?;
                let Some(state) = state(&object) else { continue };
                self.print(&object, &state.reason);
                if state.ready {
                    outcome.ready.push(object);
                } else if Instant::now() < deadline {
                    waiting.push(object);
                } else {
                    outcome.unready.push(format!("{}: {}", title(&object), self.cause(&object).await?));
                }
            }
        }
        Ok(outcome)
    }

    fn print(&mut self, object: &Value, text: &str) {
        if !text.is_empty() && self.printed.insert(title(object), text.to_owned()).as_deref() != Some(text) {
            println!("{:>6.1} s  {:<32} {text}", self.started.elapsed().as_secs_f64(), title(object));
        }
    }

    /// The message of the first condition that is not True, else that of the last Event.
    async fn cause(&self, object: &Value) -> Result<String> {
        let events = self.sandbox.kube.events(object.str_at("/kind"), &object.id()).await?;
        let failing = object.items_at("/status/conditions").iter().find(|c| c["status"] != "True");
        Ok(failing.or(events.last()).map_or("nothing has acted on it", |c| c.str_at("/message")).to_owned())
    }
}

pub fn title(object: &Value) -> String {
    format!("{} {}", object.str_at("/kind"), object.id())
}

/// `None` for an object that is not Tailspan's to act on.
fn state(object: &Value) -> Option<State> {
    let asks = |key: &str| !object.annotation(&format!("tailscale.com/{key}")).is_empty();
    let exposed = object.annotation("tailscale.com/expose") == "true";
    let condition = match object.str_at("/kind") {
        "ProxyGroup" => "ProxyGroupReady",
        "ProxyClass" => "ProxyClassReady",
        "Connector" => "ConnectorReady",
        "DNSConfig" => "NameserverReady",
        "Service" if asks("proxy-group") => egress::READY,
        "Service" if exposed || object["spec"]["loadBalancerClass"] == "tailscale" => "TailscaleProxyReady",
        "Service" if ["tailnet-ip", "tailnet-fqdn", "ts-tailnet-target-ip"].into_iter().any(asks) => {
            "TailscaleProxyReady"
        }
        "Ingress" if object["spec"]["ingressClassName"] == "tailscale" => {
            let hostname = object.str_at("/status/loadBalancer/ingress/0/hostname");
            return Some(State { ready: !hostname.is_empty(), reason: hostname.to_owned() });
        }
        _ => return None,
    };
    let reason = object.condition(condition).str_at("/reason").to_owned();
    let ready = object.condition(condition)["status"] == "True" && reason != "PartiallyReadyToRouteTraffic";
    Some(State { ready, reason })
}
