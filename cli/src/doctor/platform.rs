//! Whether the cluster can run Tailspan and its proxies at all.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use anyhow::Result;
use k8s_openapi::api::core::v1::{Namespace, Pod};
use kube::api::PostParams;
use kube::{Api, Client, ResourceExt};
use serde_json::json;
use tailspan_proto::{Kinded, Parent, ProxyClass, StatefulSet};
use tailspan_reconcile::manifest::Manifest;

use super::check::Check;
use crate::cluster::Cluster;
use crate::migrate::features::ENFORCE;
use crate::output::listed;

/// The minor versions of Kubernetes that Tailspan is tested on. The chart states the same.
const TESTED: RangeInclusive<u32> = 30..=34;
const POD_SECURITY: &str = "Pod Security";

pub fn kubernetes(version: &str) -> Check {
    const NAME: &str = "Kubernetes";
    let (oldest, newest) = TESTED.into_inner();
    match version.split('.').nth(1).and_then(|minor| minor.parse::<u32>().ok()) {
        None => Check::skipped(NAME, format!("its version is {version:?}")),
        Some(minor) if minor < oldest => {
            Check::failed(NAME, format!("{version} is too old"), format!("upgrade to 1.{oldest} or later"))
        }
        Some(minor) if minor > newest => {
            let detail = format!("{version} is newer than 1.{newest}, the newest that was tested");
            Check::warning(NAME, detail, "try Tailspan on a test cluster first")
        }
        Some(_) => Check::ok(NAME, version),
    }
}

/// A label does not show the cluster's default level or other policies, so the API server is asked as well.
pub async fn pod_security(client: &Client, cluster: &Cluster, is_userspace: bool) -> Result<Check> {
    let namespace = &cluster.namespace;
    let label = format!("kubectl label namespace {namespace} {ENFORCE}=privileged --overwrite");
    let level = match Api::<Namespace>::all(client.clone()).get_opt(namespace).await {
        Ok(Some(found)) => found.labels().get(ENFORCE).cloned(),
        Ok(None) => {
            let then = if is_userspace { String::new() } else { format!(" && {label}") };
            let fix = format!("kubectl create namespace {namespace}{then}");
            return Ok(Check::warning(
                POD_SECURITY,
                format!("the namespace {namespace} does not exist yet"),
                fix,
            ));
        }
        Err(_) => None,
    };
    let exceptions = privileged_parents(cluster);
    let need = match is_userspace {
        false => Some(Need {
            who: "most proxies are privileged".to_owned(),
            fix: format!("set proxyConfig.userspace to true in the chart's values, or run: {label}"),
        }),
        true => (!exceptions.is_empty()).then(|| Need {
            who: format!("the proxies of {} are privileged", listed(&exceptions)),
            fix: format!("move those to userspace mode, or run: {label}"),
        }),
    };
    if let Some((level, need)) = level.filter(|level| level != "privileged").zip(need.as_ref()) {
        let detail = format!("the namespace {namespace} enforces {level}, and {}", need.who);
        return Ok(Check::failed(POD_SECURITY, detail, &need.fix));
    }
    let (sort, security) = match need {
        Some(_) => ("privileged", json!({"privileged": true})),
        None => (
            "userspace",
            json!({
                "allowPrivilegeEscalation": false,
                "capabilities": {"drop": ["ALL"]},
                "runAsNonRoot": true,
                "seccompProfile": {"type": "RuntimeDefault"},
            }),
        ),
    };
    let container =
        json!({"name": "tailscale", "image": "tailscale/tailscale:stable", "securityContext": security});
    let pod: Pod = serde_json::from_value(
        json!({"metadata": {"generateName": "tailspan-doctor-"}, "spec": {"containers": [container]}}),
    )?;
    let dry_run = PostParams { dry_run: true, ..PostParams::default() };
    Ok(match Api::namespaced(client.clone(), namespace).create(&dry_run, &pod).await {
        Ok(_) => Check::ok(POD_SECURITY, format!("the namespace {namespace} admits {sort} Pods")),
        Err(kube::Error::Api(status)) => refusal(&status.message, sort, need.as_ref()),
        Err(error) => return Err(error.into()),
    })
}

/// Why the namespace must admit privileged Pods.
struct Need {
    who: String,
    fix: String,
}

/// Those whose proxies have privileges now. With the setting `proxyConfig.userspace`, they are the exceptions.
fn privileged_parents(cluster: &Cluster) -> Vec<String> {
    let is_privileged = |set: &&StatefulSet| {
        let body = set.body();
        let lists =
            ["containers", "initContainers"].map(|it| body["spec"]["template"]["spec"][it].as_array());
        let mut contexts = lists.into_iter().flatten().flatten().map(|it| &it["securityContext"]);
        contexts.any(|it| it["privileged"] == true || !it["capabilities"]["add"][0].is_null())
    };
    let parents = cluster.view.all().filter(is_privileged).filter_map(|set| set.meta().parent.as_ref());
    // A proxy that the setting is about to switch, as one in a values file would, is no exception.
    let stays = |parent: &&Parent| {
        let options = cluster.view.object(&parent.key()).and_then(|it| it.options());
        let class = options.and_then(|it| cluster.view.get::<ProxyClass>("", it.proxy_class.as_deref()?));
        options.and_then(|it| it.userspace).or(class.and_then(|it| it.userspace)) == Some(false)
    };
    Vec::from_iter(BTreeSet::from_iter(parents.filter(stays).map(Parent::to_string)))
}

fn refusal(message: &str, sort: &str, need: Option<&Need>) -> Check {
    if let Some(need) = need.filter(|_| message.contains("violates PodSecurity")) {
        let detail = format!("the cluster's default level forbids privileged Pods, and {}", need.who);
        Check::failed(POD_SECURITY, detail, &need.fix)
    } else if message.contains("cannot create resource")
        || message.contains("error looking up service account")
    {
        Check::skipped(
            POD_SECURITY,
            format!("no label forbids {sort} Pods, but one could not be tried: {message}"),
        )
    } else {
        let fix = "exempt the namespace from that policy, or meet it with a ProxyClass";
        Check::warning(POD_SECURITY, format!("a dry run of a {sort} Pod was refused: {message}"), fix)
    }
}

#[cfg(test)]
mod tests {
    use super::super::check::State;
    use super::*;

    #[test]
    fn the_range_of_versions_is_the_charts() {
        let (oldest, newest) = TESTED.into_inner();
        let range = format!("\">=1.{oldest}.0-0 <1.{}.0-0\"", newest + 1);
        assert!(include_str!("../../../deploy/chart/Chart.yaml").contains(&range));
        let states =
            ["v1.29.4", "v1.30.0-eks-1", "v1.34.3+k3s1", "v1.35.0", ""].map(|it| kubernetes(it).state);
        assert_eq!(states, [State::Failed, State::Ok, State::Ok, State::Warning, State::Skipped]);
    }

    #[test]
    fn a_refused_dry_run_is_told_apart_by_its_cause() {
        let states = [
            "pods \"x\" is forbidden: violates PodSecurity \"baseline:latest\": privileged",
            "pods is forbidden: User \"dev\" cannot create resource \"pods\"",
            "admission webhook \"policy.example\" denied the request",
        ];
        let need = Need { who: String::new(), fix: String::new() };
        assert_eq!(
            states.map(|it| refusal(it, "privileged", Some(&need)).state),
            [State::Failed, State::Skipped, State::Warning]
        );
    }
}
