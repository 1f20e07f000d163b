//! Finds the programs that a sandbox runs: outside ones, and Tailspan's own.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, ensure};

/// Each program, and the conda-forge package that has it.
const PACKAGES: &[(&str, &str)] = &[
    ("etcd", "etcd=3.4.16"),
    ("kube-apiserver", "kubernetes-server=1.34.3"),
    ("kube-controller-manager", "kubernetes-server=1.34.3"),
    ("kubectl", "kubernetes-client=1.34.3"),
    ("helm", "kubernetes-helm=4.2.0"),
    ("coredns", "coredns=1.8.4"),
    ("grpcurl", "grpcurl=1.9.3"),
    ("prometheus", "prometheus=2.34.0"),
];

/// The root of the repository.
pub fn repository() -> &'static Path {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    package.parent().unwrap_or(package)
}

/// The path of an outside program: from `KUBEBUILDER_ASSETS`, else `PATH`, else installed from conda-forge.
pub fn program(name: &str) -> Result<PathBuf> {
    if let Some(found) = search("KUBEBUILDER_ASSETS", name).or_else(|| search("PATH", name)) {
        return Ok(found);
    }
    let (_, package) = PACKAGES
        .iter()
        .find(|(program, _)| *program == name)
        .with_context(|| format!("{name} is not on PATH"))?;
    Ok(install(name, package)?.join("bin").join(name))
}

fn search(variable: &str, name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os(variable)?).map(|folder| folder.join(name)).find(|path| path.is_file())
}

fn install(name: &str, package: &str) -> Result<PathBuf> {
    let folder = scratch()?.join("programs");
    fs::create_dir_all(&folder)?;
    let lock = File::create(folder.join("lock"))?;
    lock.lock()?;

    let prefix = folder.join(package.replace('=', "-"));
    let complete = prefix.join("complete");
    if complete.exists() {
        return Ok(prefix);
    }
    let installer = ["micromamba", "mamba", "conda"].iter().find_map(|tool| search("PATH", tool));
    let installer = installer.with_context(|| {
        format!(
            "{name} is missing. Put etcd, kube-apiserver and kube-controller-manager (and any other program \
             named here) on PATH or in KUBEBUILDER_ASSETS, or install micromamba, mamba or conda, and \
             {package} will be fetched from conda-forge"
        )
    })?;
    eprintln!("Installing {package} from conda-forge into {}", prefix.display());
    if prefix.exists() {
        fs::remove_dir_all(&prefix)?;
    }
    let output = Command::new(installer)
        .args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"])
        .arg(&prefix)
        .arg(package)
        .output()?;
    ensure!(output.status.success(), "cannot install {package}: {}", String::from_utf8_lossy(&output.stderr));
    File::create(complete)?;
    Ok(prefix)
}

/// The folder that this program was built into, such as `target/debug`.
fn profile_folder() -> Result<PathBuf> {
    let program = env::current_exe()?;
    let folder = program.ancestors().skip(1).find(|folder| !folder.ends_with("deps"));
    Ok(folder.context("this program has no folder")?.to_owned())
}

/// `target/sandbox`, which holds installed programs, running sandboxes and the logs of failed ones.
pub(crate) fn scratch() -> Result<PathBuf> {
    Ok(profile_folder()?.with_file_name("sandbox"))
}

const BINARIES: [&str; 6] = [
    "tailspan",
    "tailspan-watcher",
    "tailspan-egress",
    "tailspan-dns",
    "tailspan-provisioner",
    "tailspan-demo",
];

/// The path of one of Tailspan's binaries. The first call builds them all.
pub fn binary(name: &str) -> Result<PathBuf> {
    static BUILT: OnceLock<Result<PathBuf>> = OnceLock::new();
    Ok(BUILT.get_or_init(build).as_ref().map_err(|error| anyhow!("{error:#}"))?.join(name))
}

/// Links Tailspan's binaries into `folder`, where a rebuild cannot disturb them.
pub fn link_binaries(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    for name in BINARIES {
        let (from, to) = (binary(name)?, folder.join(name));
        if from.exists() && fs::hard_link(&from, &to).is_err() {
            fs::copy(&from, &to)?;
        }
    }
    Ok(())
}

fn build() -> Result<PathBuf> {
    if let Some(folder) = env::var_os("TAILSPAN_BIN_DIR") {
        return Ok(folder.into());
    }
    let folder = profile_folder()?;
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(repository()).args(["build", "--quiet", "--workspace"]);
    cargo.args(BINARIES.map(|name| format!("--bin={name}")));
    if let Some(profile) = folder.file_name().filter(|name| *name != "debug") {
        cargo.arg("--profile").arg(profile);
    } else {
        // Asking for examples turns on the features of dev-dependencies, so that this build and that of
        // `cargo test` share every crate.
        cargo.arg("--examples");
    }
    // Cargo sets these for the program that it runs. Build scripts watch some, and would run again.
    for (name, _) in env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            cargo.env_remove(name);
        }
    }
    let output = cargo.output().context("cannot run cargo; set TAILSPAN_BIN_DIR to use built binaries")?;
    ensure!(output.status.success(), "the build failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(folder)
}
