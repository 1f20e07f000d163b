//! The example client of the stream, against a watcher that has only the chart's rights.

use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use tailspan_sandbox::{Process, Service, egress, eventually, program, repository};

use crate::install;

#[tokio::test]
async fn the_example_client_follows_its_kinds_across_a_restart_and_stops_at_a_refusal() -> Result<()> {
    let (sandbox, _) = install("{}").await?;
    let watcher = (sandbox.add(Service::Watcher)?.without_env("TAILSPAN_INSECURE"))
        .env("KUBECONFIG", sandbox.kubeconfig_of("tailspan-watcher").await?.display());
    let example = repository().join("deploy/examples/stream");
    sandbox.kube.apply(&fs::read_to_string(example.join("grant.yaml"))?).await?;
    watcher.start().await?;

    let list = ["auth", "can-i", "--list", "--as", "system:serviceaccount:default:inventory"];
    eventually("the grant to hold", async || {
        let rules = String::from_utf8(sandbox.run(program("kubectl")?, &list).await?.stdout)?;
        ensure!(rules.contains("streams.tailspan.io"), "{rules}");
        Ok(())
    })
    .await?;

    let account = "default/inventory";
    let token = sandbox.write_file("token", sandbox.kube.token(account, &["tailspan-watcher"]).await?)?;
    let kubeconfig = sandbox.kubeconfig_of(account).await?;
    let programs = [program("kubectl")?, program("grpcurl")?];
    let folders =
        programs.iter().filter_map(|path| path.parent()).chain(["/usr/bin", "/bin"].map(AsRef::as_ref));
    let path = env::join_paths(folders)?;
    let client = |log: &str, kinds: &[&str]| {
        let mut command = Command::new(example.join("subscribe.sh"));
        command.args(kinds).env_clear().env("PATH", &path).env("KUBECONFIG", &kubeconfig);
        command.env("HOME", sandbox.path("")).env("TMPDIR", sandbox.path(""));
        command.env("TAILSPAN_WATCHER", watcher.grpc_address()).env("TAILSPAN_WATCHER_TOKEN_FILE", &token);
        Process::spawn(&mut command, &sandbox.logs().join(log))
    };
    let wait_output = async |log: &str, wanted: &str| {
        eventually(&format!("{wanted} from the client"), async || {
            let output = fs::read_to_string(sandbox.logs().join(log))?;
            ensure!(output.contains(wanted), "{output}");
            Ok(())
        })
        .await
    };

    let _granted = client("granted.log", &["KIND_SERVICE", "KIND_DNS_RECORDS"])?;
    sandbox.kube.apply_json(&egress::service("shop/db", "out", "db.tail1.ts.net", &[5432])).await?;
    wait_output("granted.log", r#""fqdn": "db.tail1.ts.net""#).await?;
    watcher.restart().await?;
    sandbox.kube.apply_json(&egress::service("shop/cache", "out", "cache.tail1.ts.net", &[6379])).await?;
    wait_output("granted.log", r#""fqdn": "cache.tail1.ts.net""#).await?;

    let mut refused = client("refused.log", &["KIND_INGRESS"])?;
    let status = eventually("the client to stop", async || refused.exit_status().context("it runs")).await?;
    assert_eq!(status.code(), Some(71));
    wait_output("refused.log", "resourceNames: [Ingress]").await?;
    sandbox.finish().await
}
