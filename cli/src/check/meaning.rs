//! What the services would say of an object, in a cluster that has whatever the files do not define.

use std::collections::BTreeSet;

use kube::api::DynamicObject;
use serde_json::{Value, json};
use tailspan_normalize::{Resource, normalize};
use tailspan_proto::object::Value as Message;
use tailspan_proto::{
    Backend, BackendSlice, Ingress, Kind, Kinded, Meta, Object, ObjectKey, Problem, ProxyClass, ProxyOptions,
    ServicePort,
};
use tailspan_reconcile::View;
use tailspan_resources::names;

use super::{Remarks, Severity};
use crate::plans::{Plans, Verdict};

/// No user's object is in a namespace of this name.
const OWN_NAMESPACE: &str = "-";
/// Stands for the address that the API server would allocate.
const SOME_CLUSTER_IP: &str = "192.0.2.1";

/// The reasons of Events about a group that may be defined elsewhere, or just does not run yet.
const NOT_YET: [&str; 3] = ["ProxyGroupNotReady", "ProxyGroupNotFound", "NotServedYet"];

pub struct Judge {
    plans: Plans,
    view: View,
}

impl Judge {
    pub fn new<'a>(
        settings: &tailspan_provisioner::Args,
        objects: impl Iterator<Item = &'a Value>,
    ) -> anyhow::Result<Self> {
        let monitors = Meta { name: names::SERVICE_MONITOR_CRD.to_owned(), ..Meta::default() };
        let account = Meta {
            namespace: OWN_NAMESPACE.to_owned(),
            name: names::AUTH_PROXY_ACCOUNT.to_owned(),
            ..Meta::default()
        };
        let installed =
            [Object::bare(Kind::ResourceDefinition, monitors), Object::bare(Kind::ServiceAccount, account)];
        let all: Vec<_> = objects.filter_map(|object| messages(object).ok()).flatten().collect();
        let referable = all
            .iter()
            .filter(|message| matches!(message.kind(), Kind::Backend | Kind::ProxyGroup | Kind::ProxyClass));
        let endpoints = all.iter().filter_map(Backend::from_object).map(ready_endpoints);
        let mut judge = Self {
            plans: Plans::new(OWN_NAMESPACE, "", settings, tailspan_dns::Settings::default())?,
            view: referable.cloned().chain(endpoints).chain(installed).collect(),
        };
        let default_class = settings.proxy_default_class.as_deref().map(str::trim);
        let named = all.iter().filter_map(|message| parts(message)?.0?.proxy_class.as_deref());
        let classes: BTreeSet<_> = named.chain(default_class).collect();
        classes.into_iter().for_each(|name| judge.assume_class(name));
        Ok(judge)
    }

    pub fn check(&mut self, object: &Value) -> Remarks {
        let messages = match messages(object) {
            Ok(messages) => messages,
            Err(error) => return vec![(Severity::Error, Problem::new("", error.to_string()))],
        };
        let Some(mut message) = messages.into_iter().find(|message| message.kind() != Kind::Backend) else {
            return Vec::new();
        };
        prepare(&mut message);
        let errors = parts(&message).map_or(&[][..], |(_, errors)| errors);
        Ingress::from_object(&message).into_iter().for_each(|ingress| self.assume_backends(ingress));

        let key = message.key();
        let before = self.view.set(&key, Some(&message));
        let events = self.plans.verdict(&key, &self.view).events;
        self.view.set(&key, before.as_deref());

        let mut remarks = Remarks::new();
        for event in
            events.into_iter().filter(|event| event.warning && !NOT_YET.contains(&event.reason.as_str()))
        {
            match Verdict::INVALID.contains(&event.reason.as_str()) {
                false => remarks.push((Severity::Warning, problem(&event.message))),
                true if errors.is_empty() => remarks.push((Severity::Error, problem(&event.message))),
                true => remarks.extend(errors.iter().map(|error| (Severity::Error, error.clone()))),
            }
        }
        remarks
    }

    fn assume_backends(&mut self, ingress: &Ingress) {
        let paths =
            ingress.rules.iter().flat_map(|rule| &rule.paths).filter_map(|path| path.backend.as_ref());
        for wanted in paths.chain(&ingress.default_backend) {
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
        if !self.view.contains(&key)
            || self.plans.verdict(&key, &self.view).message(Verdict::INVALID).is_some()
        {
            let class = ProxyClass {
                meta: Some(Meta { name: name.to_owned(), ..Meta::default() }),
                spec_json: json!({"tailscale": {"acceptRoutes": true}}).to_string(),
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
    let has_namespace = matches!(resource, Resource::Service | Resource::Ingress);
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

/// The options and the errors of anything that has proxies.
fn parts(message: &Object) -> Option<(Option<&ProxyOptions>, &[Problem])> {
    Some(match message.value.as_ref()? {
        Message::Service(service) => (service.options.as_ref(), &service.errors),
        Message::Ingress(ingress) => (ingress.options.as_ref(), &ingress.errors),
        Message::Connector(connector) => (connector.options.as_ref(), &connector.errors),
        Message::ProxyGroup(group) => (group.options.as_ref(), &group.errors),
        _ => return None,
    })
}

/// Takes the object past the points at which its plan would wait for the cluster.
fn prepare(message: &mut Object) {
    let meta = match &mut message.value {
        Some(Message::Service(service)) => &mut service.meta,
        Some(Message::Ingress(ingress)) => &mut ingress.meta,
        Some(Message::Connector(connector)) => &mut connector.meta,
        // Static endpoints would need the cluster's Nodes.
        Some(Message::ProxyGroup(group)) => {
            return group.options.iter_mut().for_each(|options| options.proxy_class = Some(String::new()));
        }
        _ => return,
    };
    meta.iter_mut().for_each(|meta| meta.finalizers.push(names::FINALIZER.to_owned()));
}

/// Events begin with the field where they are about one.
fn problem(message: &str) -> Problem {
    match message.split_once(' ') {
        Some((field, rest)) if field.contains('.') => Problem::new(field.trim_end_matches(':'), rest),
        _ => Problem::new("", message),
    }
}
