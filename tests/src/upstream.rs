//! Runs Tailscale's operator, with its defaults, in a sandbox.

use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tailspan_sandbox::{NAMESPACE, Port, Process, Sandbox, eventually};
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::task::AbortOnDropHandle;

#[derive(clap::Args)]
#[group(id = "operator", requires_all = ["binary", "crds", "control"])]
pub struct Args {
    /// Tailscale's operator. It is run only where the network is loopback alone
    #[arg(long = "upstream", value_name = "FILE", required = false)]
    binary: PathBuf,
    /// The folder with its CRDs
    #[arg(long = "upstream-crds", value_name = "FOLDER", required = false)]
    crds: PathBuf,
    /// A control server that lets any key in: the operator joins a tailnet before it does anything
    #[arg(long = "upstream-control", value_name = "ADDRESS", required = false)]
    control: SocketAddr,
}

pub struct Upstream {
    process: Process,
    command: Command,
    log: PathBuf,
    _front: (Port, AbortOnDropHandle<()>),
}

/// The operator has hosts of Tailscale's built in, which it must not reach.
pub fn check_seal() -> Result<()> {
    let ipv4 = fs::read_to_string("/proc/net/route")?;
    let ipv6 = fs::read_to_string("/proc/net/ipv6_route").unwrap_or_default();
    let is_sealed = ipv4.lines().count() <= 1 && ipv6.lines().all(|route| route.ends_with(" lo"));
    ensure!(is_sealed, "--upstream needs a network namespace with only loopback in it; see unshare --net");
    Ok(())
}

impl Upstream {
    pub async fn start(args: &Args, sandbox: &Sandbox) -> Result<Self> {
        for file in fs::read_dir(&args.crds).context("--upstream-crds")? {
            for crd in sandbox.kube.apply(&fs::read_to_string(file?.path())?).await? {
                let name = crd["metadata"]["name"].as_str().unwrap_or_default();
                sandbox.kube.wait_condition("crd", name, "Established", "True").await?;
            }
        }
        // Its chart makes this account for standalone proxies.
        sandbox.kube.apply(&format!("{{apiVersion: v1, kind: ServiceAccount, metadata: {{name: proxies, namespace: {NAMESPACE}}}}}")).await?;
        sandbox.control_plane.restart_controllers()?;
        sandbox.tailnet.allow_tag("tag:k8s-operator");

        let port = Port::reserve()?;
        let api = sandbox.tailnet.url().trim_start_matches("http://").parse()?;
        let front = tokio::spawn(route(TcpListener::bind(port.address()).await?, api, args.control));
        let mut command = Command::new(&args.binary);
        command
            .env_clear()
            .env("HOME", sandbox.path(""))
            .env("KUBECONFIG", sandbox.kubeconfig())
            .env("OPERATOR_NAMESPACE", NAMESPACE)
            .env("OPERATOR_LOGIN_SERVER", format!("http://{port}"))
            .env("CLIENT_ID_FILE", sandbox.path("client_id"))
            .env("CLIENT_SECRET_FILE", sandbox.path("client_secret"))
            .env("TS_NO_LOGS_NO_SUPPORT", "true")
            // Its device would otherwise wait for an interface besides loopback.
            .env("TS_ASSUME_NETWORK_UP_FOR_TEST", "true");
        let log = sandbox.logs().join("upstream.log");
        let process = spawn(&mut command, &log).await?;
        Ok(Self { process, command, log, _front: (port, AbortOnDropHandle::new(front)) })
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    pub async fn restart(&mut self) -> Result<()> {
        self.process.signal(nix::sys::signal::SIGKILL)?;
        eventually("upstream to end", async || self.process.exit_status().context("it runs")).await?;
        self.process = spawn(&mut self.command, &self.log).await?;
        Ok(())
    }
}

async fn spawn(command: &mut Command, log: &std::path::Path) -> Result<Process> {
    fs::write(log, "")?;
    let process = Process::spawn(command, log)?;
    eventually("upstream's controllers", async || {
        ensure!(fs::read_to_string(log)?.contains("Starting workers"), "see {}", log.display());
        Ok(())
    })
    .await?;
    Ok(process)
}

/// The operator has one URL for the API and the control server, and a connection of its own to each.
async fn route(listener: TcpListener, api: SocketAddr, control: SocketAddr) {
    while let Ok((mut client, _)) = listener.accept().await {
        tokio::spawn(async move {
            let mut start = [0; 16];
            client.peek(&mut start).await?;
            let is_for_api = start.windows(6).any(|window| window == b" /api/");
            let mut server = TcpStream::connect(if is_for_api { api } else { control }).await?;
            client.set_nodelay(true).and(server.set_nodelay(true))?;
            copy_bidirectional(&mut client, &mut server).await
        });
    }
}
