//! The account that a proxy runs as, and what it may read: its own Secrets and no others.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1 as core;
use k8s_openapi::api::rbac::v1::{self as rbac, PolicyRule, RoleRef, Subject};
use serde_json::json;
use tailspan_proto::{Kinded, Role, RoleBinding, ServiceAccount, StatefulSet};
use tailspan_reconcile::Scope;
use tailspan_reconcile::manifest::Manifest;
use tailspan_resources::names::{AUTH_PROXY_ACCOUNT, SHARED_PROXY_ACCOUNT};

use super::replica::REVISION;
use super::template::add_missing;
use super::{Children, Layout, Workload};
use crate::model::Plan;

pub fn ensure(workload: &Workload, scope: &Scope, plan: &mut Plan) {
    let metadata = || workload.metadata(&workload.name);
    let image_pull_secrets = pull_secrets(scope, &workload.own_account, &workload.cx.settings.pull_secrets);
    let mut account = core::ServiceAccount { image_pull_secrets, ..Default::default() };
    account.metadata = workload.metadata(&workload.own_account);
    add_missing(&mut account.metadata.annotations, &workload.account_annotations);
    plan.ensure::<ServiceAccount>(scope, account);
    plan.ensure::<Role>(scope, rbac::Role { metadata: metadata(), rules: Some(rules(workload)) });
    let subjects = Some(accounts_in_use(workload).into_iter().map(|name| subject(scope, name)).collect());
    plan.ensure::<RoleBinding>(
        scope,
        rbac::RoleBinding { metadata: metadata(), role_ref: role_ref(&workload.name), subjects },
    );
}

/// An account gains the configured pull Secrets and those of the shared account, and keeps any that others gave it.
/// `None` if it has all. In the Pod template, a new one would restart the proxy.
fn pull_secrets(
    scope: &Scope,
    account: &str,
    configured: &[String],
) -> Option<Vec<core::LocalObjectReference>> {
    let of = |name| {
        scope.child::<ServiceAccount>(name).and_then(|it| it.typed().image_pull_secrets).unwrap_or_default()
    };
    // OpenShift makes a dockercfg Secret for each account.
    let shared = of(SHARED_PROXY_ACCOUNT).into_iter().filter(|secret| !secret.name.contains("-dockercfg-"));
    let mut secrets = of(account);
    let held = secrets.len();
    for secret in shared.chain(configured.iter().cloned().map(|name| core::LocalObjectReference { name })) {
        if !secrets.contains(&secret) {
            secrets.push(secret);
        }
    }
    (secrets.len() > held).then_some(secrets)
}

/// Config reaches most proxies as a mounted file, so they need only their state through the API.
fn rules(workload: &Workload) -> Vec<PolicyRule> {
    // A surplus Pod writes its state until it has stopped.
    let present =
        workload.cx.children.replicas_of(&workload.name).filter(|it| it.exists()).map(|it| it.ordinal);
    let ordinals: BTreeSet<u32> = (0..workload.replicas).chain(present).collect();
    let mut rules = vec![rule("events", None, &["create", "patch", "get"])];
    // An empty list of names would mean every Secret.
    if !ordinals.is_empty() {
        let states = ordinals.iter().map(|ordinal| workload.pod_name(*ordinal));
        let states = states.chain(workload.program.shared_secrets(workload)).collect();
        rules.push(rule("secrets", Some(states), &["get", "patch", "update"]));
        if workload.program.uses_the_api() {
            let configs = ordinals.iter().map(|ordinal| workload.config_secret_name(*ordinal)).collect();
            rules.push(rule("secrets", Some(configs), &["get", "list", "watch"]));
        }
    }
    rules
}

/// A new template can bring another account, and the old Pods need theirs until they are replaced.
pub fn accounts_in_use<'w>(workload: &'w Workload) -> Vec<&'w str> {
    let (name, children) = (&workload.name, &workload.cx.children);
    let bound = subjects(children, name).map(|(_, subjects)| subjects).unwrap_or_default();
    let revision = children.set(name).map(|set| &set.revision);
    let mut pods = children.replicas_of(name).filter_map(|it| it.pod);
    let has_outdated_pods = pods.any(|pod| pod.meta().labels.get(REVISION) != revision);
    let is_in_use = |account: &&str| {
        *account == workload.account_name()
            || workload.live["template"]["spec"]["serviceAccountName"] == *account
            || has_outdated_pods && bound.iter().any(|subject| subject.name == *account)
    };
    let own = workload.own_account.as_str();
    let others = match workload.layout() {
        Layout::Standalone | Layout::Relay => vec![SHARED_PROXY_ACCOUNT],
        Layout::Group => vec![AUTH_PROXY_ACCOUNT],
        Layout::Recorder => {
            children.accounts.iter().map(|it| &*it.meta().name).filter(|it| *it != own).collect()
        }
    };
    [own].into_iter().chain(others).filter(is_in_use).collect()
}

/// Gives a proxy that runs as the shared account its own Role, also while its parent cannot be provisioned.
pub fn bind_shared_account(scope: &Scope, children: &Children, set: &StatefulSet, plan: &mut Plan) {
    let Some((binding, mut subjects)) = subjects(children, &set.meta().name) else { return };
    let is_bound = subjects.iter().any(|subject| subject.name == SHARED_PROXY_ACCOUNT);
    if !is_bound && set.body()["spec"]["template"]["spec"]["serviceAccountName"] == SHARED_PROXY_ACCOUNT {
        subjects.push(subject(scope, SHARED_PROXY_ACCOUNT));
        plan.patch(binding, json!({"subjects": subjects}));
    }
}

/// For a resource of the core API group.
pub fn rule(resource: &str, resource_names: Option<Vec<String>>, verbs: &[&str]) -> PolicyRule {
    PolicyRule {
        api_groups: Some(vec![String::new()]),
        resources: Some(vec![resource.to_owned()]),
        resource_names,
        verbs: verbs.iter().map(ToString::to_string).collect(),
        non_resource_urls: None,
    }
}

pub fn role_ref(name: &str) -> RoleRef {
    RoleRef { api_group: "rbac.authorization.k8s.io".into(), kind: "Role".into(), name: name.into() }
}

fn subject(scope: &Scope, account: &str) -> Subject {
    Subject {
        api_group: None,
        kind: "ServiceAccount".into(),
        name: account.into(),
        namespace: Some(scope.namespace().into()),
    }
}

fn subjects<'a>(children: &Children<'a>, name: &str) -> Option<(&'a RoleBinding, Vec<Subject>)> {
    let binding = children.bindings.iter().copied().find(|binding| binding.meta().name == name)?;
    Some((binding, binding.typed().subjects.unwrap_or_default()))
}
