//! The processes of a control plane: etcd, kube-apiserver and kube-controller-manager.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use base64::prelude::*;
use nix::sys::signal::Signal;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::{Value, json};

use super::etcd::{self, Snapshot};
use crate::folder::private_folder;
use crate::gateway_api::Release;
use crate::kube::{Connection, Json, Kube};
use crate::process::{Guard, tail};
use crate::shared::{Shared, random_hex};
use crate::wait::{DEADLINE, eventually_within};
use crate::{NAMESPACE, Port, Process, program};

/// Only those that Tailspan's objects need, since each costs start-up time.
const CONTROLLERS: &str = "statefulset-controller,deployment-controller,replicaset-controller,\
    endpointslice-controller,garbage-collector-controller,namespace-controller,serviceaccount-controller";

const AUDIT_POLICY: &str = "
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: None, users: ['system:apiserver', controller-manager]}
";

pub(crate) const AUDIT_LOG: &str = "audit.jsonl";
const LOGS: [&str; 4] = [AUDIT_LOG, "etcd.log", "kube-apiserver.log", "kube-controller-manager.log"];

/// What cannot change once a control plane has started.
#[derive(Clone, PartialEq)]
pub(crate) struct Options {
    pub(crate) dual_stack: bool,
    pub(crate) crds: bool,
    pub(crate) gateway_api: bool,
    pub(crate) audit_bodies: bool,
    pub(crate) launcher: Vec<String>,
}

pub struct ControlPlane {
    // Declared in the order in which they stop.
    controller_manager: Shared<Option<Process>>,
    api_server: Shared<Option<Process>>,
    etcd: Shared<Option<Process>>,
    _remove_folder: Guard,
    ports: Ports,
    folder: PathBuf,
    admin: Connection,
    initial_data: Snapshot,
    pub(super) options: Options,
}

struct Ports {
    api: Port,
    etcd: Port,
    etcd_peer: Port,
}

impl ControlPlane {
    /// Starts etcd and the API server, and creates the operator's namespace and the CRDs.
    pub(super) async fn start(options: Options) -> Result<Self> {
        let folder = private_folder("control-plane-")?;
        let remove_folder = Guard::removing(&folder)?;
        let ports = Ports { api: Port::reserve()?, etcd: Port::reserve()?, etcd_peer: Port::reserve()? };
        let (etcd, mut command) = (Shared::default(), etcd_command(&options.launcher, &folder, &ports)?);
        *etcd.lock() = Some(Process::spawn(&mut command, &folder.join("etcd.log"))?);
        let admin = Connection {
            url: format!("https://{}", ports.api),
            ca: write_certificates(&folder)?,
            token: random_hex(),
        };
        let manager = Connection { token: random_hex(), ..admin.clone() };
        let tokens = format!(
            "{},admin,1,system:masters\n{},controller-manager,2,system:masters\n",
            admin.token, manager.token
        );
        fs::write(folder.join("tokens.csv"), tokens)?;
        let level = if options.audit_bodies { "Request" } else { "Metadata" };
        fs::write(folder.join("audit.yaml"), format!("{AUDIT_POLICY}- {{level: {level}}}\n"))?;
        fs::write(folder.join("controller-manager.kubeconfig"), manager.kubeconfig())?;

        let mut plane = Self {
            controller_manager: Shared::default(),
            api_server: Shared::default(),
            etcd,
            _remove_folder: remove_folder,
            ports,
            folder,
            admin,
            initial_data: Snapshot::default(),
            options,
        };
        plane.await_etcd().await?;
        plane.start_api_server().await?;
        plane.create_initial_objects().await?;
        plane.initial_data = Snapshot::take(&plane.etcd_url()).await?;
        Ok(plane)
    }

    async fn create_initial_objects(&self) -> Result<()> {
        let kube = Kube::new(&self.admin, "sandbox-probe")?;
        kube.create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}}))
            .await?;
        let mut crds = Vec::new();
        for crd in tailspan_resources::crds().into_iter().filter(|_| self.options.crds) {
            crds.push(kube.create(&serde_json::to_value(crd)?).await?);
        }
        for crd in crds {
            kube.wait_condition("crd", crd.name(), "Established", "True").await?;
            kube.list(crd.str_at("/spec/names/kind"), "").await?;
        }
        if self.options.gateway_api {
            kube.install_gateway_api(Release::Current).await?;
        }
        // The API server creates these in the background, and would be slow to replace them after a reset.
        for namespace in ["default", "kube-node-lease", "kube-public", "kube-system"] {
            kube.wait_for("Namespace", namespace, |_| true).await?;
        }
        kube.wait_for("Service", "default/kubernetes", |_| true).await.map(drop)
    }

    /// Puts the stored objects back as they were at the start, and empties the logs. The controllers must
    /// have been stopped. After an error the control plane is unfit for use.
    pub(super) async fn reset(&self) -> Result<()> {
        self.signal(Signal::SIGCONT)?;
        let kube = Kube::new(&self.admin, "sandbox-probe")?;
        // A write that the API server had already accepted can land after the first pass.
        for pass in 0..5 {
            kube.text("/readyz").await?;
            if !self.initial_data.restore(&self.etcd_url()).await? && pass > 0 {
                return LOGS.iter().try_for_each(|log| Ok(File::create(self.folder.join(log)).map(drop)?));
            }
        }
        bail!("something is still writing")
    }

    /// Signals etcd and the API server.
    pub(super) fn signal(&self, signal: Signal) -> Result<()> {
        [&self.etcd, &self.api_server]
            .into_iter()
            .try_for_each(|held| held.lock().as_mut().map_or(Ok(()), |process| process.signal(signal)))
    }

    /// Makes the logs appear in a sandbox's folder too, where they stay if it fails.
    pub(crate) fn link_logs(&self, into: &Path) -> Result<()> {
        LOGS.iter().try_for_each(|log| Ok(fs::hard_link(self.folder.join(log), into.join(log))?))
    }

    /// How an administrator reaches the API server.
    pub fn admin(&self) -> &Connection {
        &self.admin
    }

    /// The key that signs ServiceAccount tokens, as PEM.
    pub fn token_signing_key(&self) -> Result<String> {
        Ok(fs::read_to_string(self.folder.join("accounts.key"))?)
    }

    /// For writing what the API server would not take, such as an object with its old UID.
    pub fn etcd_url(&self) -> String {
        format!("http://{}", self.ports.etcd)
    }

    /// Stores objects unchecked and far faster than the API server would, by keys such as `services/specs/shop/db`.
    ///
    /// The API server is down meanwhile: many objects get one version, and a watch that resumed there would miss some.
    pub async fn plant(&self, objects: impl Iterator<Item = (String, Value)>) -> Result<()> {
        self.stop_controllers();
        self.stop_api_server();
        etcd::put(&self.etcd_url(), objects).await?;
        self.start_api_server().await?;
        self.restart_controllers()
    }

    /// Of etcd, the API server and the controller manager.
    pub fn pids(&self) -> Vec<u32> {
        let all = [&self.api_server, &self.controller_manager, &self.etcd];
        all.into_iter().filter_map(|held| held.lock().as_ref().map(Process::id)).collect()
    }

    /// Kills the API server. etcd keeps the data.
    pub fn stop_api_server(&self) {
        self.api_server.lock().take();
    }

    /// Starts the API server and waits until it is ready.
    pub async fn start_api_server(&self) -> Result<()> {
        let log = self.folder.join("kube-apiserver.log");
        *self.api_server.lock() = Some(Process::spawn(&mut self.api_server_command()?, &log)?);
        let kube = Kube::new(&self.admin, "sandbox-probe")?;
        let exited = eventually_within(2 * DEADLINE, "the API server", async || {
            let exited = self.api_server.lock().as_mut().and_then(Process::exit_status);
            if exited.is_none() {
                kube.text("/readyz").await?;
            }
            Ok(exited)
        });
        match exited.await.with_context(|| tail(&log, 10))? {
            Some(status) => bail!("kube-apiserver ended with {status}:\n{}", tail(&log, 10)),
            None => Ok(()),
        }
    }

    pub async fn restart_api_server(&self) -> Result<()> {
        self.stop_api_server();
        self.start_api_server().await
    }

    /// Until [`Self::restart_controllers`], nothing makes Pods or collects garbage.
    pub fn stop_controllers(&self) {
        self.controller_manager.lock().take();
    }

    /// Call after installing CRDs: the garbage collector looks for new kinds only every 30 s.
    pub fn restart_controllers(&self) -> Result<()> {
        let mut command = go_command(&self.options.launcher, "kube-controller-manager", &self.folder)?;
        command
            .args(["--kubeconfig=controller-manager.kubeconfig", "--secure-port=0", "--leader-elect=false"])
            .args(["--kube-api-qps=500", "--kube-api-burst=1000"])
            .arg(format!("--controllers={CONTROLLERS}"));
        let mut running = self.controller_manager.lock();
        running.take();
        *running = Some(Process::spawn(&mut command, &self.folder.join("kube-controller-manager.log"))?);
        Ok(())
    }

    async fn await_etcd(&self) -> Result<()> {
        let connect = async || Ok(tokio::net::TcpStream::connect(self.ports.etcd.address()).await?);
        let connected = eventually_within(DEADLINE, "etcd", connect).await;
        connected.map(drop).with_context(|| tail(&self.folder.join("etcd.log"), 10))
    }

    fn api_server_command(&self) -> Result<Command> {
        let ranges = if self.options.dual_stack { "10.96.0.0/16,fd00:10:96::/112" } else { "10.96.0.0/16" };
        let mut command = go_command(&self.options.launcher, "kube-apiserver", &self.folder)?;
        command
            .arg(format!("--etcd-servers=http://{}", self.ports.etcd))
            .arg(format!("--secure-port={}", self.ports.api.number()))
            .arg(format!("--service-cluster-ip-range={ranges}"))
            .arg(format!("--audit-log-path={}", self.folder.join(AUDIT_LOG).display()))
            .args(["--audit-policy-file=audit.yaml", "--audit-log-maxsize=10000"])
            .args(["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1"])
            // The endpoints of the "kubernetes" Service may not be loopback addresses.
            .arg("--endpoint-reconciler-type=none")
            .args(["--tls-cert-file=server.crt", "--tls-private-key-file=server.key"])
            .args(["--token-auth-file=tokens.csv", "--authorization-mode=RBAC", "--allow-privileged"])
            .arg("--enable-admission-plugins=OwnerReferencesPermissionEnforcement")
            .arg("--service-account-issuer=https://kubernetes.default.svc.cluster.local")
            .args([
                "--service-account-key-file=accounts.pub",
                "--service-account-signing-key-file=accounts.key",
            ]);
        Ok(command)
    }
}

fn go_command(launcher: &[String], name: &str, folder: &Path) -> Result<Command> {
    let mut command = Command::new(program(launcher.first().map_or(name, String::as_str))?);
    if let [_, options @ ..] = launcher {
        command.args(options).arg(program(name)?);
    }
    // Collecting garbage less often trades memory for start-up time.
    command.current_dir(folder).env_clear().env("GOGC", "300");
    Ok(command)
}

fn etcd_command(launcher: &[String], folder: &Path, ports: &Ports) -> Result<Command> {
    let (client, peer) = (format!("http://{}", ports.etcd), format!("http://{}", ports.etcd_peer));
    let mut command = go_command(launcher, "etcd", folder)?;
    command
        .args(["--data-dir=etcd", "--unsafe-no-fsync", "--logger=zap"])
        .args(["--listen-client-urls", &client, "--advertise-client-urls", &client])
        .args(["--listen-peer-urls", &peer, "--initial-advertise-peer-urls", &peer])
        .arg(format!("--initial-cluster=default={peer}"))
        .args(["--heartbeat-interval=50", "--election-timeout=250"])
        // Keeps the API server's caches of idle resources current.
        .arg("--experimental-watch-progress-notify-interval=5s");
    if cfg!(target_arch = "aarch64") {
        command.env("ETCD_UNSUPPORTED_ARCH", "arm64");
    }
    Ok(command)
}

/// Writes the serving certificate and the key for ServiceAccount tokens, and gives the CA.
fn write_certificates(folder: &Path) -> Result<String> {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "sandbox-ca");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;

    let key = KeyPair::generate()?;
    let certificate = CertificateParams::new(["127.0.0.1".to_owned()])?.signed_by(&key, &authority)?;
    fs::write(folder.join("server.crt"), certificate.pem())?;
    fs::write(folder.join("server.key"), key.serialize_pem())?;

    let accounts = KeyPair::generate()?;
    fs::write(folder.join("accounts.key"), accounts.serialize_pem())?;
    fs::write(folder.join("accounts.pub"), accounts.public_key_pem())?;
    Ok(authority.pem())
}

impl Connection {
    /// The text of a kubeconfig file.
    pub fn kubeconfig(&self) -> String {
        let cluster =
            json!({"server": self.url, "certificate-authority-data": BASE64_STANDARD.encode(&self.ca)});
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "sandbox",
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "sandbox"}}],
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": "sandbox", "user": {"token": self.token}}],
        });
        format!("{config:#}\n")
    }
}
