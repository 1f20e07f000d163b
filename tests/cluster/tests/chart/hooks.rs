//! The sandbox's node runs no Jobs, so this runs the chart's: the real command, under the Job's own account.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tailspan_sandbox::{Json, NAMESPACE, Sandbox, eventually};

/// Runs the Jobs that appear until `helm` is done.
pub async fn run<T>(sandbox: &Sandbox, helm: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::select! {
        outcome = helm => outcome,
        outcome = run_jobs(sandbox) => outcome,
    }
}

async fn run_jobs<T>(sandbox: &Sandbox) -> Result<T> {
    loop {
        for job in sandbox.kube.list("Job", "").await? {
            if job["status"]["completionTime"].is_null() {
                run_job(sandbox, &job).await?;
            }
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

async fn run_job(sandbox: &Sandbox, job: &Value) -> Result<()> {
    let pod = &job["spec"]["template"]["spec"];
    // Pod Security judges the Pod, and not the Job.
    let trial = json!({"metadata": {"name": job.name()}, "spec": pod});
    let pods = format!("/api/v1/namespaces/{NAMESPACE}/pods?dryRun=All");
    eventually("the Job's Pod to be admitted", async || sandbox.kube.post(&pods, &trial).await).await?;

    let command = Path::new(pod.str_at("/containers/0/command/0"));
    let program = sandbox.binary(&command.file_name().context("no command")?.to_string_lossy());
    let kubeconfig =
        format!("--kubeconfig={}", sandbox.kubeconfig_of(pod.str_at("/serviceAccountName")).await?.display());
    let args = pod.items_at("/containers/0/args").iter().filter_map(Value::as_str);
    let args: Vec<_> = args.chain([kubeconfig.as_str()]).collect();
    eventually("the Job to succeed", async || {
        let output = sandbox.run(&program, &args).await?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(())
    })
    .await?;

    let time = job.str_at("/metadata/creationTimestamp");
    // Kubernetes 1.30 refuses the condition that later versions require.
    let is_oldest = sandbox.kube.text("/version").await?.contains("\"v1.30.");
    let kinds = ["SuccessCriteriaMet", "Complete"].into_iter().skip(is_oldest.into());
    let conditions = Vec::from_iter(kinds.map(|kind| json!({"type": kind, "status": "True"})));
    let status = json!({"startTime": time, "completionTime": time, "succeeded": 1, "conditions": conditions});
    let path = format!("{}/status", sandbox.kube.path("Job", &job.id()).await?);
    let patch = json!({"status": status});
    sandbox.kube.send(reqwest::Method::PATCH, &path, "application/merge-patch+json", &patch).await.map(drop)
}
