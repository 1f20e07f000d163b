//! What the proxies offer to the tailnet and the internet, beside what the manifests ask for.

use std::collections::BTreeSet;

use serde_json::Value;

use super::further::OPERATOR_HOSTNAME;
use super::snapshot::{Snapshot, Working};
use super::world::{is_exposed, service_name};
use crate::Json;

pub(super) fn unasked(snapshot: &Snapshot<'_>) -> Vec<String> {
    let asked: BTreeSet<_> = snapshot.parents().flat_map(asked).collect();
    let offered: BTreeSet<_> = snapshot.working.iter().flat_map(offered).collect();
    offered
        .difference(&asked)
        .map(|offer| format!("{offer} is exposed, and no manifest asks for it"))
        .collect()
}

/// A parent that names a group still asks for what its own proxy serves, so that it can move without a gap.
fn asked(parent: &Value) -> Vec<String> {
    let (kind, group) = (parent.str_at("/kind"), parent.annotation("tailscale.com/proxy-group"));
    let own =
        format!("{} {}", if kind == "Service" { "svc".into() } else { kind.to_lowercase() }, parent.name());
    let mut places = vec![own.clone()];
    if !group.is_empty() || kind == "ProxyGroup" {
        places.push(service_name(parent));
    }
    match kind {
        "Service" if !is_exposed(parent) => Vec::new(),
        "Ingress" => {
            let rules = parent.items_at("/spec/rules").iter().flat_map(|rule| rule.items_at("/http/paths"));
            let default = parent["spec"]["defaultBackend"].is_object().then_some("/");
            let paths: Vec<_> = rules.map(|rule| rule.str_at("/path")).chain(default).collect();
            let mut asked = Vec::from_iter(places.iter().flat_map(|at| paths.iter().map(|p| path(p, at))));
            asked.extend((parent.annotation("tailscale.com/funnel") == "true").then(|| funnel(&own)));
            [asked, places].concat()
        }
        "Connector" => {
            let routes =
                parent.items_at("/spec/subnetRouter/advertiseRoutes").iter().filter_map(Value::as_str);
            let exits = ["0.0.0.0/0", "::/0"].into_iter().filter(|_| parent["spec"]["exitNode"] == true);
            routes.chain(exits).map(|network| route(network, &own)).collect()
        }
        "ProxyGroup" if !parent.annotation(OPERATOR_HOSTNAME).is_empty() => vec![path("/", &own)],
        _ => places,
    }
}

fn offered(Working { pod, tailnet, device, serve_config }: &Working<'_>) -> Vec<String> {
    let label = |key| pod.label(&format!("tailscale.com/{key}"));
    let own = format!("{} {}", label("parent-resource-type"), label("parent-resource"));
    let mut offers = Vec::from_iter(device.routes.iter().map(|network| route(network, &own)));
    offers.extend(proxied_paths(serve_config).map(|served| path(served, &own)));
    if members(&serve_config["AllowFunnel"]).any(|(_, allowed)| allowed == true) {
        offers.push(funnel(&own));
    }
    if pod.items_at("/spec/containers/0/env").iter().any(|variable| variable["name"] == "TS_DEST_IP") {
        offers.push(own);
    }
    for service in tailnet.services() {
        let name = service.str_at("/name");
        if tailnet.advertisers(name).iter().any(|host| host == pod.name()) {
            offers.extend(proxied_paths(&serve_config["Services"][name]).map(|served| path(served, name)));
            offers.push(name.to_owned());
        }
    }
    offers
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// A handler that only answers with an error or a redirect exposes nothing.
fn proxied_paths(config: &Value) -> impl Iterator<Item = &str> {
    let handlers = members(&config["Web"]).flat_map(|(_, site)| members(&site["Handlers"]));
    handlers.filter(|(_, handler)| handler["Proxy"].is_string()).map(|(path, _)| path.as_str())
}

fn path(path: &str, place: &str) -> String {
    format!("the path /{} of {place}", path.trim_matches('/'))
}

fn funnel(place: &str) -> String {
    format!("the Funnel of {place}")
}

fn route(network: &str, place: &str) -> String {
    format!("the route {network} of {place}")
}
