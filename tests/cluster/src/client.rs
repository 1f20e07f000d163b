//! A client that keeps connecting along one path. It runs in the peer's Pod, which is on both networks.
//!
//! Each connection waits for the last. Five loads on a fixed clock can swamp the peer on a small node.

use std::process::{Output, Stdio};

use anyhow::{Result, ensure};
use tokio::process::ChildStdin;
use tokio::task::JoinHandle;

use crate::{APPS, Probe, Site};

/// The port of the peer's own way into the tailnet.
const PEER_PROXY: &str = "1055";

pub enum Network {
    Cluster,
    Tailnet,
}

pub struct Client {
    target: String,
    /// The client stops when this closes.
    input: Option<ChildStdin>,
    output: JoinHandle<std::io::Result<Output>>,
}

impl Client {
    pub fn start(site: &Site<'_>, network: Network, target: &str, answerer: &Probe) -> Result<Self> {
        let mut command = site.cluster.kubectl()?;
        command.args(["-n", APPS, "exec", "--stdin", &site.peer.probe.name, "-c", "tailscale", "--"]);
        command.args(["sh", "-c", include_str!("client.sh"), "sh", &answerer.name]).args(target.split(':'));
        command.args(matches!(network, Network::Tailnet).then_some(PEER_PROXY));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
        let input = child.stdin.take();
        Ok(Self { target: target.to_owned(), input, output: tokio::spawn(child.wait_with_output()) })
    }

    /// Fails if any connection did, or if the client stopped early.
    pub async fn finish(self) -> Result<()> {
        let Self { target, input, output } = self;
        ensure!(!output.is_finished(), "the client of {target} broke off");
        drop(input);
        let text = String::from_utf8(output.await??.stdout)?;
        let (answered, failed): (Vec<_>, Vec<_>) = text.lines().partition(|line| *line == "ok");
        eprintln!("  {target}: {} answered, {} failed", answered.len(), failed.len());
        ensure!(!answered.is_empty() && failed.is_empty(), "connections to {target} failed at {failed:?}");
        Ok(())
    }
}
