//! Packs built binaries into image archives, laid out as `deploy/Dockerfile` does, with no Docker daemon.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use futures::future::try_join_all;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::Settings;
use crate::run::output;

pub const SERVICES: [&str; 4] = ["watcher", "egress", "dns", "provisioner"];
pub const REGISTRY: &str = "localhost";
pub const TAG: &str = "test";
/// The same images, to upgrade to.
pub const NEXT_TAG: &str = "test-next";
pub const TESTBED: &str = "localhost/tailspan-testbed:test";
const CERTIFICATES: &str = "/etc/ssl/certs/ca-certificates.crt";

pub async fn build_and_load(settings: &Settings) -> Result<()> {
    let one = async |name: &str| {
        let folder = tempfile::tempdir()?;
        let archive = build(&format!("tailspan-{name}"), folder.path()).await?;
        output(Command::new("sh").args(["-c", &settings.load_image, "sh"]).arg(archive)).await
    };
    try_join_all(SERVICES.into_iter().chain(["testbed"]).map(one)).await.map(drop)
}

/// `TAILSPAN_BIN_DIR`, else the folder that this test was built into.
fn binaries() -> Result<PathBuf> {
    let beside_test = std::env::current_exe()?.ancestors().nth(2).map(Path::to_owned);
    std::env::var_os("TAILSPAN_BIN_DIR").map(PathBuf::from).or(beside_test).context("no folder of binaries")
}

async fn build(name: &str, folder: &Path) -> Result<PathBuf> {
    let (root, entrypoint) = (folder.join("root"), format!("/usr/local/bin/{name}"));
    fill(&root, &binaries()?.join(name), &entrypoint)
        .await
        .with_context(|| format!("cannot pack {name}; run cargo build --workspace --bins first"))?;
    if name == "tailspan-provisioner" {
        // The chart's hooks run the command from this image.
        fill(&root, &binaries()?.join("tailspan"), "/usr/local/bin/tailspan").await?;
    }
    if name == "tailspan-testbed" {
        // A proxy's init container is a shell script.
        symlink(&entrypoint, place(&root, "/bin/sh")?)?;
    }
    let tar = async |args: &[&str]| output(Command::new("tar").current_dir(folder).args(args)).await;
    tar(&["-C", "root", "--owner=0", "--group=0", "--mode=a+rX", "-cf", "layer.tar", "."]).await?;

    // An unoptimized build of a hashing crate would take many seconds over these layers.
    let sum = output(Command::new("sha256sum").arg(folder.join("layer.tar"))).await?;
    let layer = format!("sha256:{}", sum.split(' ').next().unwrap_or_default());
    let config = json!({
        "os": "linux",
        "architecture": if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" },
        "rootfs": {"type": "layers", "diff_ids": [layer]},
        "config": {"User": "65532:65532", "Env": ["PATH=/usr/local/bin"], "Entrypoint": [entrypoint]},
    });
    let tags = [TAG, NEXT_TAG].map(|tag| format!("{REGISTRY}/{name}:{tag}"));
    let manifest = json!([{"Config": "config.json", "RepoTags": tags, "Layers": ["layer.tar"]}]);
    fs::write(folder.join("config.json"), config.to_string())?;
    fs::write(folder.join("manifest.json"), manifest.to_string())?;
    tar(&["-cf", "image.tar", "manifest.json", "config.json", "layer.tar"]).await?;
    Ok(folder.join("image.tar"))
}

/// The stripped binary, the shared libraries that it needs, and the public CA certificates.
async fn fill(root: &Path, binary: &Path, entrypoint: &str) -> Result<()> {
    output(Command::new("strip").arg("-o").arg(place(root, entrypoint)?).arg(binary)).await?;
    let libraries = output(Command::new("ldd").arg(binary)).await?;
    for file in libraries.split_whitespace().filter(|word| word.starts_with('/')).chain([CERTIFICATES]) {
        fs::copy(file, place(root, file)?).with_context(|| format!("cannot copy {file}"))?;
    }
    Ok(())
}

/// Where an absolute path lies under `root`, with its folders made.
fn place(root: &Path, path: &str) -> Result<PathBuf> {
    let place = root.join(path.trim_start_matches('/'));
    fs::create_dir_all(place.parent().unwrap_or(root))?;
    Ok(place)
}

/// A container that runs `tailspan-testbed`.
pub fn testbed(name: &str, args: &[&str]) -> Value {
    json!({"name": name, "image": TESTBED, "args": args})
}
