//! What the services would say of an object, in a cluster that has whatever the files do not define.

use std::collections::BTreeSet;

use kube::api::DynamicObject;
use serde_json::{Value, json};
use tailspan_formats::tailnet_status::{FINGERPRINT, LOGIN_SERVER};
use tailspan_normalize::normalize;
use tailspan_proto::{
    Backend, BackendSlice, ConfigMap, Ingress, Kind, Kinded, Meta, Object, ObjectKey, Problem, ProxyClass,
    ServicePort, Tailnet,
};
use tailspan_reconcile::View;
use tailspan_resources::{Managed, Reach, Resource, names};

use super::shape::{Remarks, Severity};
use crate::group_policy::Direction;
use crate::plans::{Plans, is_invalid};

/// No user's object is in a namespace of this name.
const OWN_NAMESPACE: &str = "-";
/// Stands for the address that the API server would allocate.
const SOME_CLUSTER_IP: &str = "192.0.2.1";

/// The reasons of Events about what may be defined elsewhere, or just does not run yet.
const NOT_YET: [&str; 4] = ["ProxyGroupNotReady", "ProxyGroupNotFound", "NotServedYet", "EndpointsPending"];
/// The kinds on which the verdicts about other objects depend.
const REFERABLE: [Kind; 4] = [Kind::Backend, Kind::ProxyGroup, Kind::ProxyClass, Kind::ProxyGroupPolicy];

pub struct DryRun {
    plans: Plans,
    view: View,
}

impl DryRun {
    pub fn new<'a>(
        settings: &tailspan_provisioner::Args,
        objects: impl Iterator<Item = &'a Value>,
    ) -> anyhow::Result<Self> {
        let bare = |kind, namespace: &str, name: &str| {
            Object::bare(
                kind,
                Meta { namespace: namespace.to_owned(), name: name.to_owned(), ..Meta::default() },
            )
        };
        let installed = (Resource::optional_definitions()
            .map(|name| bare(Kind::ResourceDefinition, "", &name)))
        .chain([bare(Kind::ServiceAccount, OWN_NAMESPACE, names::AUTH_PROXY_ACCOUNT)]);
        let all: Vec<_> = objects.filter_map(|object| messages(object).ok()).flatten().collect();
        let referable = all.iter().filter(|message| REFERABLE.contains(&message.kind()));
        let endpoints = all.iter().filter_map(Backend::from_object).map(ready_endpoints);
        let mut dry_run = Self {
            plans: Plans::new(OWN_NAMESPACE, "", settings, tailspan_dns::Settings::default())?,
            view: referable.cloned().chain(endpoints).chain(installed).collect(),
        };
        let default_class = settings.proxy_default_class.as_deref().map(str::trim);
        let named = all.iter().filter_map(|message| message.options()?.proxy_class.as_deref());
        let classes: BTreeSet<_> = named.chain(default_class).collect();
        classes.into_iter().for_each(|name| dry_run.assume_class(name));
        let tailnets: BTreeSet<_> = all.iter().map(Object::tailnet).filter(|name| !name.is_empty()).collect();
        tailnets.into_iter().for_each(|name| dry_run.assume_tailnet(name));
        Ok(dry_run)
    }

    pub fn check(&mut self, object: &Value) -> Remarks {
        let messages = match messages(object) {
            Ok(messages) => messages,
            Err(error) => return vec![(Severity::Error, Problem::new("", error.to_string()))],
        };
        let mut remarks = Remarks::from_iter(self.refusal(object).map(|problem| (Severity::Error, problem)));
        let Some(mut message) = messages.into_iter().find(|message| message.kind() != Kind::Backend) else {
            return remarks;
        };
        prepare(&mut message);
        let errors = message.errors();
        Ingress::from_object(&message).into_iter().for_each(|ingress| self.assume_backends(ingress));

        let key = message.key();
        let before = self.view.set(&key, Some(&message));
        let events = self.plans.verdict(&key, &self.view).events;
        self.view.set(&key, before.as_deref());

        for event in events.iter().filter(|event| event.warning && !NOT_YET.contains(&event.reason.as_str()))
        {
            match is_invalid(event) {
                false => remarks.push((Severity::Warning, problem(&event.message))),
                true if errors.is_empty() => remarks.push((Severity::Error, problem(&event.message))),
                true => remarks.extend(errors.iter().map(|error| (Severity::Error, error.clone()))),
            }
        }
        remarks
    }

    /// What a ProxyGroupPolicy would refuse. The API server goes by the text as it is, and by no Ingress's class.
    fn refusal(&self, object: &Value) -> Option<Problem> {
        let (metadata, annotations) = (&object["metadata"], &object["metadata"]["annotations"]);
        let group = annotations.get(names::PROXY_GROUP)?.as_str().unwrap_or_default();
        let is_exposed =
            annotations[names::EXPOSE] == "true" || object["spec"]["loadBalancerClass"] == "tailscale";
        let direction = match object["kind"].as_str()? {
            "Service" if !is_exposed => Direction::Egress,
            "Service" | "Ingress" => Direction::Ingress,
            _ => return None,
        };
        let why =
            direction.refusal(&self.view, metadata["namespace"].as_str().unwrap_or("default"), group)?;
        Some(Problem::new(
            names::PROXY_GROUP,
            format!("{why}; name such a group, or add this one to a policy"),
        ))
    }

    /// No file can show whether a Tailnet's credentials work, and one that is invalid is reported itself.
    fn assume_tailnet(&mut self, name: &str) {
        let meta = |namespace: &str, name: String| {
            Some(Meta { namespace: namespace.to_owned(), name, ..Meta::default() })
        };
        let tailnet = Tailnet { meta: meta("", name.to_owned()), ..Tailnet::default() };
        let accepted = ConfigMap {
            meta: meta(OWN_NAMESPACE, names::tailnet_status_name(name)),
            data: [LOGIN_SERVER, FINGERPRINT].map(|key| (key.to_owned(), String::new())).into(),
            ..ConfigMap::default()
        };
        for object in [Object::from(tailnet), accepted.into()] {
            self.view.set(&object.key(), Some(&object));
        }
    }

    fn assume_backends(&mut self, ingress: &Ingress) {
        for wanted in ingress.backends() {
            let namespace = ingress.meta().namespace.clone();
            let known = self.view.get::<Backend>(&namespace, &wanted.service);
            // Only what came from a file has a UID.
            if known.is_some_and(|backend| !backend.meta().uid.is_empty()) {
                continue;
            }
            let mut ports = known.map(|backend| backend.ports.clone()).unwrap_or_default();
            let port = if wanted.port_name.is_empty() { wanted.port_number } else { 80 };
            let port = ServicePort {
                name: wanted.port_name.clone(),
                protocol: "TCP".to_owned(),
                port,
                ..ServicePort::default()
            };
            if ports.contains(&port) {
                continue;
            }
            ports.push(port);
            let meta = Some(Meta { namespace, name: wanted.service.clone(), ..Meta::default() });
            let backend =
                Backend { meta, cluster_ip: SOME_CLUSTER_IP.to_owned(), ports, ..Backend::default() };
            for object in [ready_endpoints(&backend), backend.into()] {
                self.view.set(&object.key(), Some(&object));
            }
        }
    }

    /// A class that is defined elsewhere gives no cause for a warning, and one that is invalid is reported itself.
    fn assume_class(&mut self, name: &str) {
        let key = ObjectKey::new(Kind::ProxyClass, "", name);
        if !self.view.contains(&key) || self.plans.verdict(&key, &self.view).invalid().is_some() {
            let class = ProxyClass {
                meta: Some(Meta { name: name.to_owned(), ..Meta::default() }),
                spec_json: json!({"tailscale": {"acceptRoutes": true}}).to_string(),
                userspace: Some(false),
                ..ProxyClass::default()
            };
            self.view.set(&key, Some(&class.into()));
        }
    }
}

/// No file can show whether a Service's Pods run.
fn ready_endpoints(backend: &Backend) -> Object {
    let Meta { namespace, name, .. } = backend.meta().clone();
    let meta = Some(Meta { namespace, name: name.clone(), ..Meta::default() });
    BackendSlice { meta, service: name, has_ready_endpoint: true }.into()
}

/// The object as the watcher would stream it once applied.
fn messages(object: &Value) -> anyhow::Result<Vec<Object>> {
    let [api_version, kind] = ["apiVersion", "kind"].map(|field| object[field].as_str().unwrap_or_default());
    let Some(resource) = Resource::from_type(api_version, kind) else { return Ok(Vec::new()) };
    let text_map = |map: &Value| -> Value {
        let entries = map.as_object().into_iter().flatten();
        entries.map(|(key, value)| (key.clone(), json!(value.as_str().unwrap_or_default()))).collect()
    };
    let metadata = &object["metadata"];
    let has_namespace = resource.reach() != Reach::Cluster;
    let mut spec = without_nulls(&object["spec"]);
    if resource == Resource::Service
        && spec.is_object()
        && spec["type"] != "ExternalName"
        && spec["clusterIP"] != "None"
    {
        spec["clusterIPs"] = json!([SOME_CLUSTER_IP]);
    }
    let applied: DynamicObject = serde_json::from_value(json!({
        "metadata": {
            "name": metadata["name"].as_str().or(metadata["generateName"].as_str()),
            "namespace": has_namespace.then(|| metadata["namespace"].as_str().unwrap_or("default")),
            "uid": "from-a-file",
            "labels": text_map(&metadata["labels"]),
            "annotations": text_map(&metadata["annotations"]),
        },
        "spec": spec,
    }))?;
    Ok(normalize(resource, &applied, OWN_NAMESPACE)?)
}

fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let filled = fields.iter().filter(|(_, value)| !value.is_null());
            filled.map(|(key, value)| (key.clone(), without_nulls(value))).collect()
        }
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        other => other.clone(),
    }
}

/// Takes the object past the points at which its plan would wait for the cluster.
fn prepare(message: &mut Object) {
    // With its finalizer, a group would go on to its static endpoints, which need the cluster's Nodes.
    let managed = Managed::of(message.kind()).filter(|_| message.kind() != Kind::ProxyGroup);
    if let (Some(managed), Some(meta)) = (managed, message.meta_mut()) {
        meta.finalizers.extend(managed.finalizers.first().map(ToString::to_string));
    }
}

/// Events begin with the field where they are about one.
fn problem(message: &str) -> Problem {
    match message.split_once(' ') {
        Some((field, rest)) if field.contains('.') => Problem::new(field.trim_end_matches(':'), rest),
        _ => Problem::new("", message),
    }
}
