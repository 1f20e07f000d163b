//! The API server proxy in the Tailscale operator's own process. The chart makes a ProxyGroup in its place, whose
//! Pod takes over the operator's device.

use serde_json::{Value, json};
use tailspan_resources::names::{self, AUTH_PROXY_ACCOUNT};

use super::handover::Handover;
use super::helm::Release;
use super::procedure::{Kind, Listing, Object, Plan, workloads};
use super::{secrets, stand_in, values, versions};

/// The default name of the chart's group.
const GROUP: &str = "kube-apiserver";
const OTHER_GROUP: &str = "operator-api-proxy";
const UPSTREAM_IMAGE: &str = "tailscale/k8s-proxy:latest";
/// From this minor version on, k8s-proxy takes what the forwarder sends.
const OLDEST_PROXY: u32 = 96;
const MODE_VARIABLES: [&str; 2] = ["APISERVER_PROXY", "AUTH_PROXY"];

/// `auth` or `noauth`, if the proxy is on.
pub fn mode(operator: &Object) -> Option<&'static str> {
    match MODE_VARIABLES.map(|name| operator.setting(name)) {
        ["true" | "auth", _] | ["", "true"] => Some("auth"),
        ["noauth", _] => Some("noauth"),
        _ => None,
    }
}

fn hostname(operator: &Object) -> &str {
    operator.setting_or("OPERATOR_HOSTNAME", "tailscale-operator")
}

/// The device may have been renamed, so any tailnet name on port 443 counts unless a group serves it.
fn refuse_lockout(listing: &Listing, operator: &Object) -> Option<String> {
    let host = listing.server.host()?.trim_end_matches('.').to_ascii_lowercase();
    let is_its_name = host.split('.').next()?.eq_ignore_ascii_case(hostname(operator));
    let may_be_it = host.ends_with(".ts.net") && listing.server.port_u16().is_none_or(|port| port == 443);
    ((is_its_name || may_be_it) && listing.group_in_the_path().is_none()).then(|| {
        format!(
            "Your kubeconfig reaches the cluster at {host}, through the operator's API server proxy, which is \
             down from when the operator stops until Tailspan runs. Use --context to take another way in."
        )
    })
}

/// Adds the chart values for the proxy and for existing groups, and what the user must know.
pub fn carry_over(
    listing: &Listing,
    operator: &Object,
    handover: &Handover,
    values: &mut Value,
    plan: &mut Plan,
) {
    let is_the_charts = |group: &&Object| Release::of(group) == handover.to || workloads::is_tailspan(group);
    let (charts, others): (Vec<_>, Vec<_>) = listing.all(Kind::ProxyGroup).partition(is_the_charts);
    let has_servers = others.iter().any(|group| group.text("/spec/type") == "kube-apiserver");
    if has_servers && operator.variable("K8S_PROXY_IMAGE").is_none() {
        values["apiServerProxyConfig"]["image"] = json!(values::image(UPSTREAM_IMAGE));
    }
    if listing.get(Kind::ServiceAccount, AUTH_PROXY_ACCOUNT).is_some_and(|it| !handover.is_foreign(it)) {
        values["apiServerProxyConfig"]["allowImpersonation"] = json!("true");
    }
    let mut references = MODE_VARIABLES.into_iter().filter(|name| operator.is_reference(name));
    plan.notes.extend(references.next().map(|name| set_it_yourself(name, "apiServerProxyConfig.mode")));
    let Some(mode) = mode(operator) else { return };
    plan.refusals.extend(refuse_lockout(listing, operator));
    values["apiServerProxyConfig"]["mode"] = json!(if mode == "auth" { "true" } else { mode });

    let existing = charts.into_iter().find(|group| group.text("/spec/type") == "kube-apiserver");
    let name = existing.map_or_else(|| free_name(listing), |group| group.name().to_owned());
    if name != GROUP {
        values["apiServerProxyConfig"]["groupName"] = json!(name);
    }
    let url = url(listing, operator);
    if let Some(group) = existing.filter(|group| stand_in::has_served(listing, group)) {
        let service = Some(group.text("/spec/kubeAPIServer/hostname")).filter(|it| !it.is_empty());
        values["apiServerProxyConfig"]["hostname"] = json!(service.unwrap_or(&name));
        return plan.notes.push(format!(
            "The chart's {group} keeps its Tailscale Service and its URL, so {url} ends with the operator. To keep \
             that URL instead, delete the group first."
        ));
    }
    carry_device(operator, values, plan);
    plan.refusals.extend(refuse_old_image(operator));
    plan.notes.extend(what_happens(listing, operator, &name, &url));
}

fn carry_device(operator: &Object, values: &mut Value, plan: &mut Plan) {
    let tags = operator.setting_or("OPERATOR_INITIAL_TAGS", "tag:k8s-operator").split(',').map(str::trim);
    let settings = [
        ("OPERATOR_HOSTNAME", "hostname", json!(hostname(operator))),
        ("OPERATOR_INITIAL_TAGS", "defaultTags", tags.filter(|tag| !tag.is_empty()).collect()),
    ];
    for (variable, key, value) in settings {
        match operator.is_reference(variable) {
            true => plan.notes.push(set_it_yourself(variable, &format!("operatorConfig.{key}"))),
            false => values["operatorConfig"][key] = value,
        }
    }
}

fn set_it_yourself(variable: &str, value: &str) -> String {
    format!(
        "The operator takes {variable} from a reference. To keep the API server proxy's URL, set {value} to the \
         same in your own values."
    )
}

/// Its children must not have the names of another group's, or of a Recorder's.
fn free_name(listing: &Listing) -> String {
    let is_taken = |name: &str| {
        let mut parents = listing.all(Kind::ProxyGroup).chain(listing.all(Kind::Recorder));
        parents.any(|it| it.name() == name || it.name() == names::operator_device_name(name))
    };
    let numbered = (2..).map(|number| format!("{OTHER_GROUP}-{number}"));
    [GROUP, OTHER_GROUP]
        .map(String::from)
        .into_iter()
        .chain(numbered)
        .find(|it| !is_taken(it))
        .unwrap_or_default()
}

/// This would show only once the operator has stopped, as a Pod that never serves.
fn refuse_old_image(operator: &Object) -> Option<String> {
    let image = operator.setting("K8S_PROXY_IMAGE");
    versions::is_before(image, OLDEST_PROXY).then(|| {
        format!("The API server proxy needs K8S_PROXY_IMAGE at v1.{OLDEST_PROXY} or later, not {image}. Raise it first.")
    })
}

fn what_happens(listing: &Listing, operator: &Object, group: &str, url: &str) -> Vec<String> {
    let (hostname, set) = (hostname(operator), names::operator_device_name(group));
    let device = match secrets::state(listing).is_some_and(|it| it.data("_current-profile").is_some()) {
        true => format!("The API server proxy keeps its device, its certificate and its URL, {url}."),
        false => format!(
            "The Secret {} holds no device, so the API server proxy becomes a new one. It gets the URL {url} only \
             if no other device has that name.",
            secrets::state_name(listing)
        ),
    };
    if listing.get(Kind::StatefulSet, &set).is_some() {
        return vec![device];
    }
    let gap = format!(
        "  It is down from when the operator stops until Tailspan has started the Pod {set}-0. That takes as long as \
         the install and the pull of that Pod's images, so run the helm command straight after --apply."
    );
    let second = format!(
        "  The Pod adds the device {hostname}-proxy with the same tags, and that one reads your \
         tailscale.com/cap/kubernetes grants. Their dst must be one of those tags, and not an address."
    );
    vec![device, gap, second]
}

/// A tagged device's profile is named after the device, which may have been renamed on the tailnet.
fn url(listing: &Listing, operator: &Object) -> String {
    let profiles = secrets::state(listing).and_then(|state| state.data("_profiles"));
    let profiles: Value = profiles.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
    let of_profile = |profile: &Value| {
        let domain = profile["NetworkProfile"]["MagicDNSName"].as_str().filter(|it| !it.is_empty())?;
        let name = profile["Name"].as_str().and_then(|name| name.trim_end_matches('.').split_once('.'));
        let host = name.filter(|(host, rest)| *rest == domain && !host.contains('@')).map(|(host, _)| host);
        Some(format!("https://{}.{domain}", host.unwrap_or(hostname(operator))))
    };
    let found = profiles.as_object().and_then(|profiles| profiles.values().find_map(of_profile));
    found.unwrap_or_else(|| format!("https://{}.<tailnet>.ts.net", hostname(operator)))
}
