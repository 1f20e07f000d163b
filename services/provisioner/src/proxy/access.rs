//! The account that a proxy runs as, and what it may read: its own Secrets and no others.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tailspan_proto::{Kinded, Role, RoleBinding, ServiceAccount, StatefulSet};
use tailspan_reconcile::{Scope, manifest::Manifest};
use tailspan_resources::names::{self, SHARED_PROXY_ACCOUNT};

use super::{
    Children, Proxy, Purpose,
    children::{CONFIG_SUFFIX, spec},
    provision::REVISION,
};
use crate::Plan;

impl Proxy<'_> {
    pub(super) fn ensure_access(&self, scope: &Scope, plan: &mut Plan) {
        // A surplus Pod writes its state until it has stopped.
        let present = self.children.replicas_of(&self.name).filter(|it| it.exists()).map(|it| it.ordinal);
        let ordinals: BTreeSet<u32> = (0..self.replicas).chain(present).collect();
        let secrets: Vec<_> = ordinals.into_iter().map(|ordinal| self.pod_name(ordinal)).collect();
        plan.ensure_json::<ServiceAccount>(scope, self.account(scope));
        plan.ensure_json::<Role>(scope, self.role(&secrets));
        plan.ensure_json::<RoleBinding>(scope, self.role_binding());
    }

    pub(super) fn account_name(&self) -> &str {
        match self.purpose {
            Purpose::ApiServer { impersonates: true, .. } => names::AUTH_PROXY_ACCOUNT,
            _ => &self.name,
        }
    }

    /// It gains the pull Secrets of the shared account, and keeps any that others gave it.
    fn account(&self, scope: &Scope) -> Value {
        let pull_secrets = |name| {
            let body = scope.child::<ServiceAccount>(name).map(Manifest::body).unwrap_or_default();
            body["imagePullSecrets"].as_array().cloned().unwrap_or_default()
        };
        let (mut account, held) = (self.child(&self.name), pull_secrets(&self.name));
        let mut missing = pull_secrets(SHARED_PROXY_ACCOUNT);
        // OpenShift makes one of these for each account.
        let is_generated =
            |secret: &Value| secret["name"].as_str().is_some_and(|it| it.contains("-dockercfg-"));
        missing.retain(|secret| !held.contains(secret) && !is_generated(secret));
        if !missing.is_empty() {
            account["imagePullSecrets"] = json!([held, missing].concat());
        }
        account
    }

    /// Config reaches most proxies as a mounted file, so they need only their state through the API.
    fn role(&self, state_secrets: &[String]) -> Value {
        let secrets = |names: &[String], verbs: &[&str]| json!({"apiGroups": [""], "resources": ["secrets"], "resourceNames": names, "verbs": verbs});
        let mut rules =
            vec![json!({"apiGroups": [""], "resources": ["events"], "verbs": ["create", "patch", "get"]})];
        // An empty list of names would mean every Secret.
        if !state_secrets.is_empty() {
            rules.push(secrets(state_secrets, &["get", "patch", "update"]));
            if self.serves_api() {
                let configs =
                    Vec::from_iter(state_secrets.iter().map(|state| format!("{state}{CONFIG_SUFFIX}")));
                rules.push(secrets(&configs, &["get", "list", "watch"]));
            }
        }
        let mut role = self.child(&self.name);
        role["rules"] = json!(rules);
        role
    }

    fn role_binding(&self) -> Value {
        let mut binding = self.child(&self.name);
        binding["roleRef"] =
            json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": self.name});
        let subject = |name| subject(name, &self.settings.namespace);
        binding["subjects"] = self.accounts_in_use().into_iter().map(subject).collect();
        binding
    }

    /// A new template can bring another account, and the old Pods need theirs until they are replaced.
    fn accounts_in_use(&self) -> Vec<&str> {
        let bound = subjects(&self.children, &self.name).map(|(_, subjects)| subjects).unwrap_or_default();
        let is_in_use = |account: &&str| {
            *account == self.account_name()
                || self.live["template"]["spec"]["serviceAccountName"] == *account
                || self.has_outdated_pods() && bound.iter().any(|subject| subject["name"] == *account)
        };
        let other = if self.is_group() { names::AUTH_PROXY_ACCOUNT } else { SHARED_PROXY_ACCOUNT };
        [self.name.as_str(), other].into_iter().filter(is_in_use).collect()
    }

    fn has_outdated_pods(&self) -> bool {
        let revision = self.children.set(&self.name).map(|set| &set.revision);
        let mut pods = self.children.replicas_of(&self.name).filter_map(|replica| replica.pod);
        pods.any(|pod| pod.meta().labels.get(REVISION) != revision)
    }
}

/// Gives a proxy that runs as the shared account its own Role, also while its parent cannot be provisioned.
pub fn bind_shared_account(scope: &Scope, children: &Children, set: &StatefulSet, plan: &mut Plan) {
    let Some((binding, mut subjects)) = subjects(children, &set.meta().name) else { return };
    let is_bound = subjects.iter().any(|subject| subject["name"] == SHARED_PROXY_ACCOUNT);
    if !is_bound && spec(set)["template"]["spec"]["serviceAccountName"] == SHARED_PROXY_ACCOUNT {
        subjects.push(subject(SHARED_PROXY_ACCOUNT, scope.namespace()));
        plan.patch(binding, json!({"subjects": subjects}));
    }
}

fn subject(account: &str, namespace: &str) -> Value {
    json!({"kind": "ServiceAccount", "name": account, "namespace": namespace})
}

fn subjects<'a>(children: &Children<'a>, name: &str) -> Option<(&'a RoleBinding, Vec<Value>)> {
    let binding = children.bindings.iter().copied().find(|binding| binding.meta().name == name)?;
    Some((binding, binding.body()["subjects"].as_array().cloned().unwrap_or_default()))
}
