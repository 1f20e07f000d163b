//! From the Tailscale operator to Tailspan.

use std::path::Path;

use serde_json::{Value, json};
use tailspan_resources::{OwningController, names};

use super::handover::{Handover, keep_secrets, shared_objects};
use super::helm::Release;
use super::procedure::{Kind, Listing, Object, Plan, workloads};
use super::{access, api_proxy, policies, secrets, stand_in, tailnets, unknown, values, versions};

pub fn plan(listing: &Listing, release: &str, values_file: &Path, keeps_role: bool) -> Plan {
    if let Some(reason) = workloads::refuse_other_namespaces(listing) {
        return Plan::refused(reason);
    }
    let Some(operator) = workloads::upstream(listing) else {
        return without_operator(listing, release, keeps_role);
    };
    let handover =
        Handover { from: Release::of(operator), to: Some(Release::new(&listing.namespace, release)) };
    if handover.from == handover.to {
        return Plan::refused(format!(
            "{release} is the Tailscale operator's release. Give --release a new name."
        ));
    }

    let mut plan = Plan { refusals: versions::old_layouts(listing, operator), ..Plan::default() };
    handover.plan(listing, &mut plan);
    plan.add(keep_secrets(listing, operator));
    plan.add(workloads::stop_upstream(listing));
    plan.add(policies::unblock(listing));
    plan.add(workloads::restart_tailspan(listing));

    let mut values = values::of(operator);
    leave_out_foreign(listing, &handover, &mut values);
    plan.notes = notes(listing, operator, &values);
    plan.notes.extend(lost_grants(listing));
    let constraints = access::other_bindings(listing).into_iter().filter_map(access::constraint);
    if let Some(constraint) = constraints.max_by_key(|name| *name == "privileged") {
        values["openShift"]["proxySCC"] = json!(constraint);
    }
    match keeps_role {
        true => values["proxiesAccount"]["allSecrets"] = json!(true),
        false => access::narrow(listing, &handover, &mut plan),
    }
    api_proxy::carry_over(listing, operator, &handover, &mut values, &mut plan);
    plan.values = Some(values);
    plan.next = vec![
        "Install Tailspan from where deploy/push put it. Put any values file of your own ahead of this one:"
            .into(),
        format!(
            "  helm upgrade --install {release} oci://REGISTRY/charts/tailspan -n {} -f {}",
            listing.namespace,
            values_file.display()
        ),
    ];
    plan.next.extend(how_to_remove(listing, operator, handover.from.as_ref()));
    plan
}

fn without_operator(listing: &Listing, release: &str, keeps_role: bool) -> Plan {
    if workloads::tailspan(listing).next().is_none() {
        return Plan::refused("This cluster has no Deployment of the Tailscale operator.".into());
    }
    let mut plan = Plan::default();
    plan.notes.push("Tailspan is installed, and the Tailscale operator is not.".into());
    plan.notes.extend(lost_grants(listing));
    if !keeps_role {
        let handover = Handover { from: None, to: Some(Release::new(&listing.namespace, release)) };
        access::narrow(listing, &handover, &mut plan);
    }
    plan
}

/// A proxy gets an account of its own with its next rollout, which may be long after the migration.
fn lost_grants(listing: &Listing) -> Vec<String> {
    let everyone =
        format!("Grant it to the group system:serviceaccounts:{}, if proxies need it.", listing.namespace);
    let bindings = access::other_bindings(listing).into_iter().map(|binding| {
        let role = format!("{} {}", binding.text("/roleRef/kind"), binding.text("/roleRef/name"));
        let fix = access::constraint(binding)
            .map_or(&*everyone, |_| "The chart value openShift.proxySCC takes its place.");
        format!(
            "{binding} grants {role} to the account proxies, which a proxy leaves at its next rollout. {fix}"
        )
    });
    let rules = access::other_rules(listing).into_iter().map(|resource| {
        format!("The Role proxies has a rule for {resource}, which Tailspan's chart drops. {everyone}")
    });
    bindings.chain(rules).collect()
}

/// Our chart must not define what a third release owns.
fn leave_out_foreign(listing: &Listing, handover: &Handover, values: &mut Value) {
    for object in shared_objects(listing).into_iter().filter(|object| handover.is_foreign(object)) {
        if object.kind == Kind::CustomResourceDefinition {
            values["installCRDs"] = json!(false);
        } else if object.kind == Kind::IngressClass {
            values["ingressClass"]["enabled"] = json!(false);
        } else if object.name() == names::SHARED_PROXY_ACCOUNT {
            values["proxiesAccount"]["enabled"] = json!(false);
        }
    }
}

fn notes(listing: &Listing, operator: &Object, values: &Value) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(tool) = workloads::syncing_tool(operator) {
        notes.push(format!(
            "{tool} manages {operator}. Suspend its sync first, or it will start the operator again."
        ));
    }
    if values["oauth"]["audience"].is_string() {
        notes.push(tailnets::trust(
            "The federated identity",
            &listing.namespace,
            OwningController::Provisioner.name(),
        ));
    }
    notes.extend(tailnets::notes_forward(listing));
    notes.extend(versions::newer_operator(operator));
    notes.extend(unknown::notes(listing, operator));
    // In the values they would replace the user's own list, which Tailspan's images may need.
    notes.extend(secrets::for_pulls(listing).filter(|name| !name.contains("-dockercfg-")).map(|name| {
        format!(
            "The pull Secret {name} stays on the account proxies, and each new proxy's account gets it too."
        )
    }));
    let image = operator.setting("PROXY_IMAGE");
    let classes =
        listing.all(Kind::ProxyClass).map(|it| it.text("/spec/statefulSet/pod/tailscaleContainer/image"));
    let wanted: Vec<_> = classes.chain([image]).collect();
    let proxies = listing
        .children(Kind::StatefulSet)
        .filter(|set| set.variable("TS_KUBE_SECRET").is_some() && !stand_in::is_part(set));
    for set in proxies.filter(|set| !image.is_empty() && !wanted.contains(&set.image())) {
        notes.push(format!(
            "{set} runs {}, not {image}, and keeps it until you change proxyConfig.image.",
            set.image()
        ));
    }
    let names_no_image = |config: &Object| {
        ["repo", "tag"].iter().all(|part| config.text(&format!("/spec/nameserver/image/{part}")).is_empty())
    };
    if listing.all(Kind::DNSConfig).any(names_no_image)
        && listing.get(Kind::Deployment, names::NAMESERVER).is_some()
    {
        notes.push(
            "The nameserver will roll once, to Tailspan's own. It keeps its address and keeps answering."
                .into(),
        );
    }
    notes
}

fn how_to_remove(listing: &Listing, operator: &Object, release: Option<&Release>) -> Vec<String> {
    let intro = "Once you no longer want `tailspan migrate --back`, remove the stopped operator";
    match release.filter(|release| release.records(listing).next().is_some()) {
        Some(Release { namespace, name }) => vec![
            format!("{intro}. If it is a subchart, drop it from its chart instead:"),
            format!("  helm uninstall {name} -n {namespace}"),
        ],
        None => vec![
            format!(
                "{intro}. Do not use `kubectl delete -f` or `helm uninstall`, which would delete the CRDs too:"
            ),
            format!(
                "  kubectl -n {} delete deployment,serviceaccount,role,rolebinding {}",
                listing.namespace,
                operator.name()
            ),
            format!("  kubectl delete clusterrole,clusterrolebinding {}", cluster_role(listing, operator)),
        ],
    }
}

/// A renamed release gives it the Deployment's name.
fn cluster_role<'a>(listing: &Listing, operator: &'a Object) -> &'a str {
    let subjects =
        listing.get(Kind::ClusterRoleBinding, operator.name()).map_or(&[][..], |it| it.items("/subjects"));
    let is_renamed =
        subjects.iter().any(|it| it["name"] == operator.account() && it["namespace"] == operator.namespace());
    if is_renamed { operator.name() } else { "tailscale-operator" }
}
