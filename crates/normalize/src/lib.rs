//! Turns Kubernetes objects into the stream's messages.
//!
//! The watcher runs this on what it watches, the writer on the replies to its writes, and the command
//! line on lists and files, so all three see an object the same way. No key or certificate gets through.

mod annotations;
mod children;
mod common;
mod config_map;
mod custom;
mod ingress;
mod managed_fields;
mod pod;
mod resource;
mod routes;
mod secret;
mod served;
mod service;
mod without_managed_fields;

pub use annotations::{is_dns_label, parse_tags};
pub use common::{child_meta, digest};
use kube::core::DynamicObject;
pub use resource::{Reach, Resource};
use tailspan_proto::Object;
pub use without_managed_fields::WithoutManagedFields;

/// A part of the object has the wrong shape.
#[derive(Debug, thiserror::Error)]
#[error("{part}: {source}")]
pub struct Error {
    part: &'static str,
    source: serde_json::Error,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// The messages for one object: at most one of each of `resource.kinds()`, and none if it is of no
/// concern to Tailspan. `own_namespace` is where Tailspan keeps its children.
pub fn normalize(resource: Resource, object: &DynamicObject, own_namespace: &str) -> Result<Vec<Object>> {
    let one = |message: Object| Ok(vec![message]);
    match resource {
        Resource::Service => service::normalize(object, own_namespace),
        Resource::Ingress => one(ingress::normalize(object)?.into()),
        Resource::Connector => one(custom::connector(object)?.into()),
        Resource::ProxyGroup => one(custom::proxy_group(object)?.into()),
        Resource::ProxyClass => one(custom::proxy_class(object)?.into()),
        Resource::DnsConfig => one(custom::dns_config(object)?.into()),
        Resource::Node => one(custom::node(object)?.into()),
        Resource::Definition => one(custom::definition(object).into()),
        Resource::EndpointSlice => children::slices(object, own_namespace),
        Resource::Event => Ok(pod::refusal(object)?.into_iter().map(Object::from).collect()),
        Resource::Pod => Ok(pod::normalize(object)?.into_iter().map(Object::from).collect()),
        Resource::Secret => secret::normalize(object),
        Resource::ConfigMap => config_map::normalize(object),
        Resource::StatefulSet
        | Resource::Deployment
        | Resource::ServiceAccount
        | Resource::Role
        | Resource::RoleBinding
        | Resource::DisruptionBudget
        | Resource::ServiceMonitor => Ok(children::manifest(resource, object).into_iter().collect()),
    }
}
