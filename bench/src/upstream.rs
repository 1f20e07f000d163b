//! Runs Tailscale's operator, with its defaults, for the benchmarks to compare with.

use std::fs;
use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tailspan_sandbox::{Json, Kube, Process, eventually};
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::task::AbortOnDropHandle;

const PROXIES: &str = r#"
{apiVersion: v1, kind: ServiceAccount, metadata: {name: proxies, namespace: NAMESPACE}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: proxies, namespace: NAMESPACE}
rules: [{apiGroups: [""], resources: [secrets, events], verbs: [create, get, patch, update]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: proxies, namespace: NAMESPACE}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: proxies}
subjects: [{kind: ServiceAccount, name: proxies, namespace: NAMESPACE}]
"#;

#[derive(clap::Args)]
#[group(id = "operator", requires_all = ["binary", "crds", "control"])]
pub struct Args {
    /// Tailscale's operator. It is run only in a network namespace that has no way out
    #[arg(long = "upstream", value_name = "FILE", required = false)]
    binary: PathBuf,
    /// The folder with its CRDs
    #[arg(long = "upstream-crds", value_name = "FOLDER", required = false)]
    crds: PathBuf,
    /// A control server that lets any key in: the operator joins a tailnet before it does anything
    #[arg(long = "upstream-control", value_name = "ADDRESS", required = false)]
    control: SocketAddr,
}

/// What the operator works on.
pub struct Site<'a> {
    pub kubeconfig: &'a Path,
    pub namespace: &'a str,
    /// Its home, which holds `client_id` and `client_secret`.
    pub folder: &'a Path,
    pub log: PathBuf,
    /// A stand-in for the tailnet's API.
    pub api: SocketAddr,
    /// An address of this machine that the proxies can reach.
    pub host: IpAddr,
    pub proxy_image: Option<&'a str>,
}

pub struct Upstream {
    /// What it tells its proxies.
    pub login_server: String,
    process: Process,
    _router: AbortOnDropHandle<()>,
}

impl Args {
    /// Installs what its chart would: the CRDs, and the account of standalone proxies.
    pub async fn install(&self, kube: &Kube, namespace: &str) -> Result<()> {
        for file in fs::read_dir(&self.crds).context("--upstream-crds")? {
            for crd in kube.apply(&fs::read_to_string(file?.path())?).await? {
                kube.wait_condition("crd", crd.name(), "Established", "True").await?;
            }
        }
        kube.apply(&PROXIES.replace("NAMESPACE", namespace)).await.map(drop)
    }
}

impl Upstream {
    pub async fn start(args: &Args, site: Site<'_>) -> Result<Self> {
        check_seal()?;
        let listener = TcpListener::bind((site.host, 0)).await?;
        let login_server = format!("http://{}", listener.local_addr()?);
        let mut command = Command::new(&args.binary);
        command
            .env_clear()
            .env("HOME", site.folder)
            .env("KUBECONFIG", site.kubeconfig)
            .env("OPERATOR_NAMESPACE", site.namespace)
            .env("OPERATOR_LOGIN_SERVER", &login_server)
            .env("CLIENT_ID_FILE", site.folder.join("client_id"))
            .env("CLIENT_SECRET_FILE", site.folder.join("client_secret"))
            .envs(site.proxy_image.map(|image| ("PROXY_IMAGE", image)))
            .env("TS_NO_LOGS_NO_SUPPORT", "true")
            // Its device would otherwise wait for an interface besides loopback.
            .env("TS_ASSUME_NETWORK_UP_FOR_TEST", "true");
        let router = AbortOnDropHandle::new(tokio::spawn(route(listener, site.api, args.control)));
        let process = spawn(&mut command, &site.log).await?;
        Ok(Self { login_server, process, _router: router })
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }
}

/// The operator has hosts of Tailscale's built in, which it must not reach.
pub fn check_seal() -> Result<()> {
    let is_zero = |field: &str| field.bytes().all(|digit| digit == b'0');
    let (ipv4, ipv6) = (routes("route")?, routes("ipv6_route").unwrap_or_default());
    let is_local = |destination: &str, gateway: &str| !is_zero(destination) && is_zero(gateway);
    let is_sealed = ipv4.iter().skip(1).all(|route| is_local(&route[1], &route[2]))
        && ipv6.iter().all(|route| route[9] == "lo" || is_local(&route[0], &route[4]));
    ensure!(is_sealed, "--upstream needs a network namespace with no gateway or default route; see unshare");
    Ok(())
}

fn routes(table: &str) -> Result<Vec<Vec<String>>> {
    let text = fs::read_to_string(Path::new("/proc/net").join(table))?;
    Ok(text.lines().map(|line| line.split_whitespace().map(str::to_owned).collect()).collect())
}

async fn spawn(command: &mut Command, log: &Path) -> Result<Process> {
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
            let is_for_control = start.starts_with(b"GET /key") || start.starts_with(b"POST /ts2021");
            let mut server = TcpStream::connect(if is_for_control { control } else { api }).await?;
            client.set_nodelay(true).and(server.set_nodelay(true))?;
            copy_bidirectional(&mut client, &mut server).await
        });
    }
}
