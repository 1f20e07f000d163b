//! Ingresses of every class: which class is ours is the provisioner's setting.

use k8s_openapi::api::networking::v1::{self as networking, IngressSpec};
use kube::ResourceExt;
use kube::core::DynamicObject;
use tailspan_proto::{Ingress, IngressBackend, IngressPath, IngressRule};
use tailspan_resources::names;

use crate::annotations::Annotations;
use crate::common::{Result, addresses, count, meta, part};
use crate::switches;

/// The starts of annotations with which other Ingress controllers ask for a login or limit who may connect.
const ACCESS_ANNOTATIONS: [&str; 22] = [
    "alb.ingress.kubernetes.io/auth-",
    "alb.ingress.kubernetes.io/inbound-cidrs",
    "alb.ingress.kubernetes.io/mutual-authentication",
    "haproxy-ingress.github.io/allowlist-",
    "haproxy-ingress.github.io/auth-",
    "haproxy-ingress.github.io/oauth",
    "haproxy.org/allow-list",
    "haproxy.org/auth-",
    "ingress.kubernetes.io/auth-",
    "ingress.kubernetes.io/whitelist-",
    "ingress.pomerium.io/allowed_",
    "ingress.pomerium.io/policy",
    "k8s.apisix.apache.org/auth-",
    "konghq.com/plugins",
    "nginx.com/jwt-",
    "nginx.ingress.kubernetes.io/allowlist-",
    "nginx.ingress.kubernetes.io/auth-",
    "nginx.ingress.kubernetes.io/denylist-",
    "nginx.ingress.kubernetes.io/whitelist-",
    "nginx.org/basic-auth-",
    "traefik.ingress.kubernetes.io/auth-",
    "traefik.ingress.kubernetes.io/router.middlewares",
];
const MAX_ACCESS_WARNINGS: usize = 3;

pub fn normalize(object: &DynamicObject) -> Result<Ingress> {
    let spec: IngressSpec = part(object, "spec")?;
    let mut annotations = Annotations::of(object);
    warn_of_ignored_settings(object, &spec, &mut annotations);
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
        addresses: addresses(object)?,
        ..Ingress::default()
    };
    annotations.warn_of_labels(&[
        names::FUNNEL,
        names::HTTP_ENDPOINT,
        names::HTTP_REDIRECT,
        names::PROXY_GROUP,
    ]);
    switches::read_for_member(
        &mut annotations,
        ingress.options.get_or_insert_default(),
        &ingress.proxy_group,
    );
    annotations.warn_of_track(&ingress.proxy_group);
    if !ingress.proxy_group.is_empty() {
        read_for_group(&mut ingress, &mut annotations);
    } else if ingress.tls_hosts.len() > 1 {
        annotations.warn("spec.tls", "hosts after the first have no effect; use one Ingress for each");
    }
    (ingress.errors, ingress.warnings) = annotations.finish("an Ingress");
    Ok(ingress)
}

/// What a manifest that was written for another controller often has, and a proxy ignores.
fn warn_of_ignored_settings(object: &DynamicObject, spec: &IngressSpec, annotations: &mut Annotations) {
    let tls = spec.tls.as_deref().unwrap_or_default();
    let first_host = tls.iter().flat_map(|tls| tls.hosts.iter().flatten()).next();
    if let Some((name, domain)) = first_host.and_then(|host| host.split_once('.'))
        && name != "*"
        && !domain.ends_with(".ts.net")
    {
        let message = format!(
            "the domain {domain} has no effect; the Ingress is served as {name}.<tailnet>.ts.net only"
        );
        annotations.warn("spec.tls[0].hosts[0]", message);
    }
    if let Some(index) = tls.iter().position(|tls| tls.secret_name.as_ref().is_some_and(|it| !it.is_empty()))
    {
        let message = "has no effect; the proxy gets its certificate from the tailnet";
        annotations.warn(&format!("spec.tls[{index}].secretName"), message);
    }
    let limits_access = |key: &&String| ACCESS_ANNOTATIONS.iter().any(|start| key.starts_with(start));
    for key in object.annotations().keys().filter(limits_access).take(MAX_ACCESS_WARNINGS) {
        let message =
            "is for another controller and has no effect; whoever can reach the proxy reaches the backend";
        annotations.warn(key, message);
    }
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
