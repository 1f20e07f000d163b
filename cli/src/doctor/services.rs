//! Whether Tailspan runs, and runs alone.

use tailspan_resources::{OwningController, Resource, names};

use super::check::Check;
use crate::migrate::procedure::{Kind, Listing, Object, workloads};
use crate::processes::{OurPod, Trouble};

const NAME: &str = "Services";

pub fn tailscale_operator(listing: &Listing) -> Check {
    const NAME: &str = "Tailscale operator";
    let Some(operator) = workloads::upstream_anywhere(listing).max_by_key(|it| it.replicas()) else {
        return Check::ok(NAME, "none is installed");
    };
    if operator.replicas() == 0 {
        return Check::ok(NAME, format!("{operator} is stopped"));
    }
    let fix = format!("take over from it with `tailspan migrate -n {}`", operator.namespace());
    Check::failed(NAME, format!("{operator} runs, and two operators cannot share a cluster"), fix)
}

pub fn health(listing: &Listing, pods: &[OurPod]) -> Vec<Check> {
    let (deployments, replicas) =
        (Vec::from_iter(workloads::tailspan(listing)), workloads::live_replicas(listing));
    if deployments.is_empty() && replicas.is_empty() {
        let namespace = workloads::installed_namespace(listing);
        if workloads::refuse_other_namespaces(listing).is_some() {
            let detail =
                format!("the cluster's operator is in the namespace {namespace}, and it can have only one");
            return vec![Check::failed(NAME, detail, format!("pass -n {namespace}"))];
        }
        return vec![Check::skipped(
            NAME,
            format!("Tailspan is not installed in the namespace {}", listing.namespace),
        )];
    }
    let mut problems = Vec::from_iter(deployments.iter().filter_map(|it| unready(it, pods)));
    // A replica outside the cluster has a Lease and no Deployment. Only with a watcher would it hold that Lease.
    let watcher = replicas.is_empty().then_some(names::WATCHER);
    for service in OwningController::ALL.map(OwningController::name).into_iter().chain(watcher) {
        if listing.get(Kind::Deployment, service).is_none() && replicas.iter().all(|it| it.service != service)
        {
            problems.push(Check::failed(NAME, format!("{service} does not run"), "install the chart again"));
        }
    }
    let crds = Kind::definition_names();
    let (optional, needed): (Vec<_>, Vec<_>) = crds
        .filter(|name| listing.get(Kind::CustomResourceDefinition, name).is_none())
        .partition(|name| Resource::optional_definitions().any(|it| it == *name));
    let fix = "tailspan crds | kubectl apply --server-side -f -";
    if !needed.is_empty() {
        problems.push(Check::failed(NAME, format!("these CRDs are missing: {}", needed.join(", ")), fix));
    }
    let mut checks = if problems.is_empty() { vec![Check::ok(NAME, "all four are ready")] } else { problems };
    if !optional.is_empty() {
        let detail =
            format!("these CRDs are missing, so their kinds cannot be used: {}", optional.join(", "));
        checks.push(Check::warning(NAME, detail, fix));
    }
    checks
}

fn unready(deployment: &Object, pods: &[OurPod]) -> Option<Check> {
    let (name, namespace) = (deployment.name(), deployment.namespace());
    let (service, track) = workloads::service_and_track(deployment);
    let ready = deployment.json["status"]["readyReplicas"].as_u64().unwrap_or(0);
    let own = pods.iter().filter(|pod| pod.name.starts_with(service) && pod.track == track && !pod.is_ready);
    let broken = own
        .filter_map(|pod| Some((pod, pod.trouble.as_ref()?)))
        .find(|it| matches!(it.1, Trouble::Broken(_)));
    let logs = format!("see why: kubectl -n {namespace} describe deployment/{name}, and its Pods' logs");
    if let Some((pod, trouble)) = broken {
        let fix = match trouble.text().contains("Image") {
            true => format!("push {}, or correct images.registry and imagePullSecrets", deployment.image()),
            false => format!("see why: kubectl -n {namespace} logs {} --previous", pod.name),
        };
        Some(Check::failed(NAME, format!("Pod {} {}", pod.name, trouble.text()), fix))
    } else if deployment.replicas() == 0 {
        let fix = format!("kubectl -n {namespace} scale deployment/{name} --replicas=1");
        (name == service).then(|| Check::failed(NAME, format!("{name} is scaled to 0"), fix))
    } else {
        let detail = format!("{name} has {ready} of {} replicas ready", deployment.replicas());
        match ready {
            0 => Some(Check::failed(NAME, detail, logs)),
            _ => (ready < deployment.replicas()).then(|| Check::warning(NAME, detail, logs)),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::check::State;
    use super::*;
    use crate::migrate::procedure::fixtures::{listing, operator, tailspan, with};

    #[test]
    fn an_operator_counts_in_any_namespace_while_it_has_replicas() {
        let elsewhere = with(operator(&[]), json!({"metadata": {"namespace": "other"}}));
        assert!(tailscale_operator(&listing([elsewhere.clone()])).fix.contains("migrate -n other"));
        let stopped = with(elsewhere, json!({"spec": {"replicas": 0}}));
        assert_eq!(tailscale_operator(&listing([stopped])).state, State::Ok);
    }

    #[test]
    fn a_pod_that_cannot_pull_is_named_even_while_the_old_one_is_ready() {
        let labels = json!({"app.kubernetes.io/name": "tailspan-dns", "tailspan.io/track": "stable"});
        let spec = json!({"selector": {"matchLabels": labels}, "template": {"spec": {"containers": [{"image": "a/b:2"}]}}});
        let deployment = with(tailspan("dns", 1), json!({"spec": spec, "status": {"readyReplicas": 1}}));
        assert!(unready(&deployment, &[]).is_none());
        let pod = OurPod {
            name: "tailspan-dns-1".into(),
            service: "tailspan-dns".into(),
            track: "stable".into(),
            version: "2".into(),
            is_ready: false,
            admin_port: None,
            trouble: Some(Trouble::Broken("does not start: ImagePullBackOff".into())),
        };
        assert!(unready(&deployment, &[pod]).unwrap().fix.starts_with("push a/b:2"));
    }
}
