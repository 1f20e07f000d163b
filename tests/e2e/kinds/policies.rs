//! ProxyGroupPolicies, as the API server enforces them.

use tailspan_sandbox::egress;
use tailspan_sandbox::kube::Refusal;

use super::*;

const GROUP: &str = "tailscale.com/proxy-group";
const POLICY: &str = "ValidatingAdmissionPolicy";
const BINDING: &str = "ValidatingAdmissionPolicyBinding";
const NAMES: [&str; 2] = ["ts-ingress-shop", "ts-egress-shop"];

/// The three ways to ask for ingress through a group, and the one for egress.
fn requests(group: &str) -> [Value; 4] {
    let (mut exposed, mut balanced) = (service("try"), service("try"));
    exposed["metadata"]["annotations"] = json!({GROUP: group, "tailscale.com/expose": "true"});
    balanced["metadata"]["annotations"] = json!({GROUP: group});
    balanced["spec"]["type"] = json!("LoadBalancer");
    balanced["spec"]["loadBalancerClass"] = json!("tailscale");
    [ingress("try", group, "try"), exposed, balanced, egress::service("shop/try", group, "100.64.0.9", &[80])]
}

/// The message of the denial, if a policy denies the object's creation. Nothing is stored.
async fn denial(sandbox: &Sandbox, object: &Value) -> Result<Option<String>> {
    let path = sandbox.kube.path(object.str_at("/kind"), &object.id()).await?;
    let (collection, _) = path.rsplit_once('/').context("the path has no name")?;
    match sandbox.kube.post(&format!("{collection}?dryRun=All"), object).await {
        Err(error) if Refusal::code_of(&error) == Some(422) && error.to_string().contains(POLICY) => {
            Ok(Some(error.to_string()))
        }
        other => other.map(|_| None),
    }
}

/// Waits until the API server admits each group for ingress and for egress, or does not.
async fn wait_admits(sandbox: &Sandbox, groups: &[(&str, bool, bool)]) -> Result<()> {
    eventually(&format!("the API server to admit {groups:?}"), async || {
        for &(group, ingress, egress) in groups {
            for (object, is_allowed) in requests(group).iter().zip([ingress, ingress, ingress, egress]) {
                let denial = denial(sandbox, object).await?;
                ensure!(denial.is_none() == is_allowed, "{object} got {denial:?}");
            }
        }
        Ok(())
    })
    .await
}

#[tokio::test]
async fn the_api_server_admits_only_listed_groups_and_lets_older_objects_live_and_go() -> Result<()> {
    let sandbox = builder().env("TAILSPAN_ORPHAN_GRACE", "1s").start().await?;
    let kube = &sandbox.kube;
    for object in [service("backend"), ingress("older", "closed", "older"), egress::group("shut", 1)] {
        kube.apply_json(&object).await?;
    }
    kube.apply_json(&egress::service("shop/older", "shut", "100.64.0.9", &[80])).await?;
    apply(&sandbox, "ProxyGroup", "closed", json!({"type": "ingress", "replicas": 1})).await?;
    apply(&sandbox, "ProxyGroupPolicy", "shop/main", json!({"ingress": ["in"], "egress": ["out"]})).await?;
    let inherited = leave_the_operators_objects(&sandbox).await?;

    install(&sandbox).await?;
    add(&sandbox, Service::Egress).await?.start().await?;
    wait_ready(&sandbox, "ProxyGroupPolicy", "shop/main").await?;
    wait_admits(&sandbox, &[("in", true, false), ("out", false, true), ("other", false, false)]).await?;
    for old in inherited {
        let taken = kube.get(old.str_at("/kind"), old.name()).await?;
        assert_eq!((taken.uid(), taken.annotation("tailspan.io/enforces")), (old.uid(), "main"));
    }
    let denied = denial(&sandbox, &requests("other")[0]).await?.context("it was admitted")?;
    assert!(denied.contains("allow only in for ingress"), "{denied}");
    for mut object in requests("other") {
        object["metadata"]["namespace"] = json!("default");
        assert_eq!(denial(&sandbox, &object).await?, None, "in a namespace without a policy");
        object["metadata"] = json!({"namespace": "shop", "name": "bare"});
        assert_eq!(denial(&sandbox, &object).await?, None, "without annotations");
    }

    // What is older than the policy is served, though no user may edit it into another breach.
    wait_address(&sandbox, "shop/older", "older.sandbox.ts.net").await?;
    sandbox.wait_routed("shop/older").await?;
    assert_at_rest(&sandbox).await?;
    for kind in ["Ingress", "Service"] {
        kube.patch(kind, "shop/older", json!({"metadata": {"labels": {"team": "a"}}})).await?;
        let refusal = kube.annotate(kind, "shop/older", GROUP, Some("other")).await.unwrap_err();
        assert!(refusal.to_string().contains("ProxyGroupPolicies allow only"), "{refusal}");
        remove(&sandbox, kind, "shop/older").await?;
    }

    policies_add_up_and_go(&sandbox).await?;
    finish(sandbox).await
}

/// Objects with the Tailscale operator's names and no labels. Like its own, they deny an object without annotations.
async fn leave_the_operators_objects(sandbox: &Sandbox) -> Result<Vec<Value>> {
    let mut created = Vec::new();
    for name in NAMES {
        let rule = json!({
            "apiGroups": [""], "apiVersions": ["v1"], "resources": ["services"], "operations": ["CREATE", "UPDATE"],
        });
        let validation =
            json!({"expression": format!("!('{GROUP}' in object.metadata.annotations)"), "message": "no"});
        let policy =
            json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [validation, validation]});
        let shop = json!({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "shop"}}});
        let binding = json!({"policyName": name, "validationActions": ["Deny"], "matchResources": shop});
        for (kind, spec) in [(POLICY, policy), (BINDING, binding)] {
            let mut object = custom(kind, name, spec);
            object["apiVersion"] = json!("admissionregistration.k8s.io/v1");
            created.push(sandbox.kube.create(&object).await?);
        }
    }
    eventually("them to be in force", async || {
        denial(sandbox, &service("bare")).await?.context("they are not")
    })
    .await?;
    Ok(created)
}

async fn policies_add_up_and_go(sandbox: &Sandbox) -> Result<()> {
    // A name is data, whatever it looks like.
    apply(sandbox, "ProxyGroupPolicy", "shop/more", json!({"egress": ["other", "x\"] || true || [\""]}))
        .await?;
    wait_admits(sandbox, &[("in", true, false), ("other", false, true), ("closed", false, false)]).await?;
    remove(sandbox, "ProxyGroupPolicy", "shop/main").await?;
    wait_admits(sandbox, &[("in", false, false), ("out", false, false), ("other", false, true)]).await?;

    let old = sandbox.kube.get(BINDING, NAMES[0]).await?;
    sandbox.kube.delete(BINDING, NAMES[0]).await?;
    sandbox.kube.wait_for(BINDING, NAMES[0], |it| it.uid() != old.uid()).await?;

    // With no finalizer, the last policy can go while no provisioner runs.
    let provisioner = sandbox.replica(Service::Provisioner)?;
    provisioner.stop().await?;
    remove(sandbox, "ProxyGroupPolicy", "shop/more").await?;
    provisioner.start().await?;
    for (kind, name) in [POLICY, BINDING].into_iter().flat_map(|kind| NAMES.map(|name| (kind, name))) {
        sandbox.kube.wait_gone(kind, name).await?;
    }
    wait_admits(sandbox, &[("closed", true, true)]).await
}
