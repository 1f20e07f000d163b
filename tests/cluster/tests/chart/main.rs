//! The chart, through the real `helm`: what it renders, and what a real API server makes of that.

// Helpers in test modules may panic as tests do.
#![allow(clippy::panic, clippy::unwrap_used)]

mod confinement;
mod generated;
mod installed;
mod values;

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::Value;
use tailspan_cluster_tests::helm::Helm;
use tailspan_sandbox::{Json, NAMESPACE, Sandbox};

struct Rendered(Vec<Value>);

async fn render(values: &str) -> Result<Rendered> {
    Ok(Rendered(Helm::offline(NAMESPACE).render(values, &[]).await?))
}

impl Rendered {
    fn find(&self, kind: &str, name: &str) -> Option<&Value> {
        self.0.iter().find(|object| object["kind"] == kind && object.name() == name)
    }

    fn pod(&self, deployment: &str) -> &Value {
        &self.find("Deployment", &format!("tailspan-{deployment}")).unwrap()["spec"]["template"]
    }

    fn container(&self, deployment: &str) -> &Value {
        &self.pod(deployment)["spec"]["containers"][0]
    }

    fn env(&self, deployment: &str) -> BTreeMap<&str, &str> {
        let variables = self.container(deployment).items_at("/env").iter();
        variables.map(|variable| (variable.str_at("/name"), variable.str_at("/value"))).collect()
    }
}

/// A control plane with the release on it, and no service running.
async fn install(values: &str) -> Result<(Sandbox, Helm)> {
    let sandbox = Sandbox::builder().without_crds().services(&[]).start().await?;
    let helm = Helm::new(NAMESPACE, &sandbox.kubeconfig());
    helm.run("install", values, &[]).await?;
    Ok((sandbox, helm))
}
