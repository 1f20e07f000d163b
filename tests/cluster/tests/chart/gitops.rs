//! The health rules for Argo CD and Flux against the table of resources, so that no kind is left without them.

use std::fs;

use anyhow::Result;
use serde_json::Value;
use tailspan_resources::Resource;
use tailspan_sandbox::kube::parse_manifests;
use tailspan_sandbox::{Json, repository};

fn first_document(name: &str) -> Result<Value> {
    Ok(parse_manifests(&fs::read_to_string(repository().join("deploy/gitops").join(name))?)?.remove(0))
}

#[test]
fn each_custom_kind_has_health_rules_that_read_its_ready_condition() -> Result<()> {
    let (argo, flux) = (first_document("argocd-cm.yaml")?, first_document("flux.yaml")?);
    let mut missing = Vec::new();
    for (resource, facts) in Resource::managed_ones().filter(|(resource, _)| resource.custom().is_some()) {
        let (kind, ready) = (resource.kind(), facts.ready.unwrap());
        let script = &argo["data"][format!("resource.customizations.health.{}_{kind}", resource.api().group)];
        if !script.as_str().is_some_and(|script| script.contains(&format!("{kind} = \"{ready}\""))) {
            missing.push(format!("deploy/gitops/argocd-cm.yaml does not read {ready} of a {kind}"));
        }
        let reads_it = |rule: &Value| rule["kind"] == kind && rule.str_at("/current").contains(ready);
        if !flux.items_at("/spec/healthCheckExprs").iter().any(reads_it) {
            missing.push(format!("deploy/gitops/flux.yaml does not read {ready} of a {kind}"));
        }
    }
    assert!(missing.is_empty(), "{missing:#?}");
    Ok(())
}
