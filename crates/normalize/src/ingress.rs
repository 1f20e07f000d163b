//! Ingresses of every class: which class is ours is the provisioner's setting.

use k8s_openapi::api::networking::v1::{self as networking, IngressSpec, IngressStatus};
use kube::{ResourceExt, core::DynamicObject};
use tailspan_proto::{Ingress, IngressBackend, IngressPath, IngressRule, LoadBalancerAddress};
use tailspan_resources::names;

use crate::{
    Result,
    annotations::Annotations,
    common::{count, meta, part},
};

pub fn normalize(object: &DynamicObject) -> Result<Ingress> {
    let spec: IngressSpec = part(object, "spec")?;
    let mut annotations = Annotations::of(object);
    let mut ingress = Ingress {
        meta: Some(meta(object)),
        class_name: spec.ingress_class_name.unwrap_or_default(),
        legacy_class: object.annotations().get("kubernetes.io/ingress.class").cloned().unwrap_or_default(),
        tls_hosts: spec.tls.into_iter().flatten().flat_map(|tls| tls.hosts).flatten().collect(),
        default_backend: spec.default_backend.map(backend),
        rules: spec.rules.into_iter().flatten().map(rule).collect(),
        funnel: annotations.switch(names::FUNNEL),
        http_redirect: annotations.switch(names::HTTP_REDIRECT),
        forward_cluster_traffic: annotations.switch(names::FORWARD_CLUSTER_TRAFFIC),
        proxy_group: annotations.proxy_group(),
        options: Some(annotations.options(String::new())),
        addresses: addresses(part(object, "status")?),
        ..Ingress::default()
    };
    if !ingress.proxy_group.is_empty() {
        read_for_group(&mut ingress, &mut annotations);
    }
    (ingress.errors, ingress.warnings) = annotations.finish("an Ingress");
    Ok(ingress)
}

fn read_for_group(ingress: &mut Ingress, annotations: &mut Annotations) {
    match annotations.text(names::HTTP_ENDPOINT) {
        Some("enabled") => ingress.http_endpoint = true,
        None | Some("disabled") => {}
        Some(_) => annotations.warn(names::HTTP_ENDPOINT, "stays off; only \"enabled\" turns it on"),
    }
    if ingress.http_endpoint && ingress.http_redirect {
        annotations.warn(names::HTTP_REDIRECT, format!("has no effect beside {}", names::HTTP_ENDPOINT));
    }
    let has_class = ingress.options.as_ref().is_some_and(|options| options.proxy_class.is_some());
    for (key, is_set) in [
        (names::FUNNEL, ingress.funnel),
        (names::FORWARD_CLUSTER_TRAFFIC, ingress.forward_cluster_traffic),
        (names::PROXY_CLASS, has_class),
    ] {
        if is_set {
            annotations.warn(key, "has no effect on an Ingress that a ProxyGroup serves");
        }
    }
    if ingress.tls_hosts.len() > 1 {
        annotations.error("spec.tls", "names several hosts; on a ProxyGroup, use one Ingress for each");
    }
}

fn rule(rule: networking::IngressRule) -> IngressRule {
    let paths = rule.http.into_iter().flat_map(|http| http.paths).map(|path| IngressPath {
        path: path.path.unwrap_or_default(),
        path_type: path.path_type,
        backend: Some(backend(path.backend)),
    });
    IngressRule { host: rule.host.unwrap_or_default(), paths: paths.collect() }
}

fn backend(backend: networking::IngressBackend) -> IngressBackend {
    let service = backend.service.unwrap_or_default();
    let port = service.port.unwrap_or_default();
    IngressBackend {
        service: service.name,
        port_name: port.name.unwrap_or_default(),
        port_number: port.number.map_or(0, count),
    }
}

fn addresses(status: IngressStatus) -> Vec<LoadBalancerAddress> {
    let entries = status.load_balancer.and_then(|balancer| balancer.ingress).unwrap_or_default();
    let convert = |entry: networking::IngressLoadBalancerIngress| LoadBalancerAddress {
        ports: entry.ports.iter().flatten().map(|port| count(port.port)).collect(),
        hostname: entry.hostname.unwrap_or_default(),
        ip: entry.ip.unwrap_or_default(),
    };
    entries.into_iter().map(convert).collect()
}
