//! Connectors, ProxyGroups, ProxyClasses, DNSConfigs and Nodes.

use k8s_openapi::api::core::v1::NodeStatus;
use kube::ResourceExt;
use kube::core::DynamicObject;
use tailspan_proto::{Connector, DnsConfig, GroupType, Kinded, Meta, Node, Problem, ProxyClass, ProxyGroup};
use tailspan_resources::{
    ConnectorSpec, DNSConfigSpec, KubeApiServerMode, ProxyClassSpec, ProxyGroupSpec, ProxyGroupType, names,
};

use crate::annotations::{Annotations, is_dns_label, parse_tags, quoted};
use crate::common::{Result, canonical_ip, conditions, count, meta, part};
use crate::spec::{self, bad_tailnet, options, status_json, too_many};
use crate::{outbound_proxy, routes, switches};

const DEFAULT_OPERATOR_TAGS: &str = "tag:k8s-operator";

pub fn connector(object: &DynamicObject) -> Result<Connector> {
    let (spec, unknown_fields) = spec::decode::<ConnectorSpec>(object)?;
    let mut connector = Connector {
        meta: Some(meta(object)),
        replicas: spec.replicas.map_or(1, count),
        options: Some(options(spec.hostname, spec.tags, spec.proxy_class)),
        hostname_prefix: spec.hostname_prefix.unwrap_or_default(),
        subnet_routes: spec.subnet_router.map(|router| router.advertise_routes).unwrap_or_default(),
        exit_node: spec.exit_node.unwrap_or_default(),
        app_connector: spec.app_connector.is_some(),
        app_routes: spec.app_connector.map(|connector| connector.routes).unwrap_or_default(),
        tailnet: spec.tailnet.unwrap_or_default(),
        conditions: conditions(object),
        status_json: status_json(object),
        unknown_fields,
        ..Connector::default()
    };
    let (mut annotations, options) = (Annotations::own(object), connector.options.get_or_insert_default());
    options.userspace = annotations.choice(names::USERSPACE);
    switches::read_lifetime(&mut annotations, options);
    if !options.hostname.is_empty() {
        annotations.ignore(names::AUTOSCALE, "a Connector with spec.hostname; use hostnamePrefix");
    }
    options.autoscale = annotations.choice(names::AUTOSCALE) == Some(true);
    (connector.errors, connector.warnings) = annotations.finish("a Connector");
    match routes::advertised(&connector) {
        Ok(routes) => connector.routes = routes,
        Err(problems) => connector.errors.extend(problems),
    }
    connector.errors.extend(bad_tailnet(&connector.tailnet));
    connector.errors.extend(too_many(spec.replicas));
    Ok(connector)
}

pub fn proxy_group(object: &DynamicObject) -> Result<ProxyGroup> {
    let (spec, unknown_fields) = spec::decode::<ProxyGroupSpec>(object)?;
    let group_type = match spec.type_ {
        ProxyGroupType::Egress => GroupType::Egress,
        ProxyGroupType::Ingress => GroupType::Ingress,
        ProxyGroupType::KubeApiServer => GroupType::KubeApiserver,
    };
    let tailnet = spec.tailnet.unwrap_or_default();
    let errors = [group_name(&object.name_any()), bad_tailnet(&tailnet), too_many(spec.replicas)];
    let api = spec.kube_api_server.unwrap_or_default();
    let serves_api = group_type == GroupType::KubeApiserver;
    let mut group = ProxyGroup {
        impersonates: serves_api && api.mode.unwrap_or_default() == KubeApiServerMode::Auth,
        api_hostname: if serves_api {
            api.hostname.unwrap_or_else(|| object.name_any())
        } else {
            String::new()
        },
        meta: Some(meta(object)),
        r#type: group_type.into(),
        replicas: spec.replicas.map_or(2, count),
        options: Some(options(None, spec.tags, spec.proxy_class)),
        hostname_prefix: spec.hostname_prefix.unwrap_or_default(),
        tailnet,
        errors: errors.into_iter().flatten().collect(),
        conditions: conditions(object),
        status_json: status_json(object),
        unknown_fields,
        shares_acme_account: object.annotations().get(names::SHARE_ACME_ACCOUNT).map(|it| it == "true"),
        ..ProxyGroup::default()
    };
    let mut annotations = Annotations::own(object);
    if serves_api {
        read_operator_device(&mut annotations, &mut group);
    }
    if !group.operator_hostname.is_empty() {
        annotations.ignore(names::AUTOSCALE, "a group that is always one Pod");
    }
    let options = group.options.get_or_insert_default();
    if serves_api && group.operator_hostname.is_empty() {
        switches::read_for_unprivileged(&mut annotations, options);
    } else {
        options.userspace = annotations.choice(names::USERSPACE);
        switches::read_lifetime(&mut annotations, options);
    }
    options.autoscale = annotations.choice(names::AUTOSCALE) == Some(true);
    outbound_proxy::read(&mut annotations, &mut group);
    let (errors, warnings) = annotations.finish("this ProxyGroup");
    group.errors.extend(errors);
    group.warnings = warnings;
    Ok(group)
}

fn read_operator_device(annotations: &mut Annotations, group: &mut ProxyGroup) {
    /// The second device's name is 6 characters longer.
    const MAX_HOSTNAME: usize = 57;
    let mut annotation = |key| annotations.text(key).filter(|it| !it.is_empty());
    let Some(hostname) = annotation(names::OPERATOR_HOSTNAME) else { return };
    group.operator_hostname = hostname.chars().take(MAX_HOSTNAME).collect();
    if !is_dns_label(hostname) || hostname.len() > MAX_HOSTNAME {
        let message = format!(
            "{} is no hostname; use up to {MAX_HOSTNAME} letters, digits or hyphens",
            quoted(hostname)
        );
        group.errors.push(Problem::new(names::OPERATOR_HOSTNAME, message));
    }
    if !group.tailnet.is_empty() {
        let message =
            "the Tailscale operator's device is on the default tailnet; remove this, or spec.tailnet";
        group.errors.push(Problem::new(names::OPERATOR_HOSTNAME, message));
    }
    match parse_tags(annotation(names::OPERATOR_TAGS).unwrap_or(DEFAULT_OPERATOR_TAGS)) {
        Ok(tags) => group.operator_tags = tags,
        Err(message) => group.errors.push(Problem::new(names::OPERATOR_TAGS, message)),
    }
    let longest = spec::MAX_SET_NAME - names::operator_device_name("").len();
    if group.errors.is_empty() {
        group.errors.extend(spec::unfit_name(&group.meta().name, longest));
    }
}

fn group_name(name: &str) -> Option<Problem> {
    if name == names::AUTH_PROXY_ACCOUNT {
        let message = "its Pods would run as the ServiceAccount that may impersonate; choose another name";
        return Some(Problem::new("metadata.name", message));
    }
    spec::unfit_name(name, spec::MAX_SET_NAME)
}

pub fn proxy_class(object: &DynamicObject) -> Result<ProxyClass> {
    let mut annotations = Annotations::own(object);
    let [userspace, ephemeral] = [names::USERSPACE, names::EPHEMERAL].map(|key| annotations.choice(key));
    let set = &object.data["spec"]["statefulSet"];
    for key in [names::USERSPACE, names::EPHEMERAL] {
        if [set, &set["pod"]].iter().any(|part| part["annotations"][key].is_string()) {
            annotations.warn(key, "has no effect under spec; move it to the class's metadata.annotations");
        }
    }
    let (errors, warnings) = annotations.finish("a ProxyClass");
    Ok(ProxyClass {
        userspace,
        ephemeral,
        errors,
        warnings,
        meta: Some(meta(object)),
        unknown_fields: spec::decode::<ProxyClassSpec>(object)?.1,
        spec_json: spec::json(object),
        conditions: conditions(object),
    })
}

pub fn dns_config(object: &DynamicObject) -> Result<DnsConfig> {
    Ok(DnsConfig {
        meta: Some(meta(object)),
        unknown_fields: spec::decode::<DNSConfigSpec>(object)?.1,
        spec_json: spec::json(object),
        conditions: conditions(object),
        nameserver_ip: object.data["status"]["nameserver"]["ip"].as_str().unwrap_or_default().to_owned(),
    })
}

pub fn node(object: &DynamicObject) -> Result<Node> {
    let status: NodeStatus = part(object, "status")?;
    let external = status.addresses.into_iter().flatten().filter(|address| address.type_ == "ExternalIP");
    Ok(Node {
        meta: Some(Meta { labels: object.labels().clone(), ..meta(object) }),
        external_ips: external.filter_map(|address| canonical_ip(&address.address)).collect(),
    })
}
