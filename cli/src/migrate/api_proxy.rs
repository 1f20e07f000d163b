//! The API server proxy in the Tailscale operator's own process. Tailspan has no device of its own, so the chart
//! makes a ProxyGroup in its place, under another name.

use serde_json::{Value, json};
use tailspan_resources::names::AUTH_PROXY_ACCOUNT;

use super::handover::Handover;
use super::helm::Release;
use super::procedure::{Kind, Listing, Object};
use super::values;

/// The name of the chart's group, and its default name on the tailnet.
pub const GROUP: &str = "kube-apiserver";
const UPSTREAM_IMAGE: &str = "tailscale/k8s-proxy:latest";
/// The state of the operator's own device.
pub const OPERATOR_SECRET: &str = "operator";

/// `auth` or `noauth`, if the proxy is on.
pub fn mode(operator: &Object) -> Option<&'static str> {
    match (operator.setting("APISERVER_PROXY"), operator.setting("AUTH_PROXY")) {
        ("true" | "auth", _) | ("", "true") => Some("auth"),
        ("noauth", _) => Some("noauth"),
        _ => None,
    }
}

fn hostname(operator: &Object) -> &str {
    Some(operator.setting("OPERATOR_HOSTNAME"))
        .filter(|name| !name.is_empty())
        .unwrap_or("tailscale-operator")
}

/// The device may have been renamed, so any tailnet name on port 443 counts unless a group serves it.
pub fn refuse_lockout(listing: &Listing, operator: &Object) -> Option<String> {
    mode(operator)?;
    let host = listing.server.host()?.trim_end_matches('.').to_ascii_lowercase();
    let is_its_name = host.split('.').next()?.eq_ignore_ascii_case(hostname(operator));
    let may_be_it = host.ends_with(".ts.net") && listing.server.port_u16().is_none_or(|port| port == 443);
    ((is_its_name || may_be_it) && listing.group_in_the_path().is_none()).then(|| {
        format!(
            "Your kubeconfig reaches the cluster at {host}, through the operator's API server proxy, which \
             ends with the operator. Use --context to take another way in."
        )
    })
}

/// Adds the chart values for the proxy and for existing groups, and gives what the user must know.
pub fn carry_over(
    listing: &Listing,
    operator: &Object,
    handover: &Handover,
    values: &mut Value,
) -> Vec<String> {
    let groups: Vec<_> = listing.all(Kind::ProxyGroup).filter(|it| Release::of(it) != handover.to).collect();
    let has_servers = groups.iter().any(|group| group.text("/spec/type") == "kube-apiserver");
    if has_servers && operator.variable("K8S_PROXY_IMAGE").is_none() {
        values["apiServerProxyConfig"]["image"] = json!(values::image(UPSTREAM_IMAGE));
    }
    if listing.get(Kind::ServiceAccount, AUTH_PROXY_ACCOUNT).is_some_and(|it| !handover.is_foreign(it)) {
        values["apiServerProxyConfig"]["allowImpersonation"] = json!("true");
    }
    let Some(mode) = mode(operator) else { return Vec::new() };
    let tailnet = tailnet_domain(listing).unwrap_or_else(|| "<tailnet>.ts.net".into());
    let ends =
        format!("The API server proxy at https://{}.{tailnet} ends with the operator.", hostname(operator));
    if groups.iter().any(|group| group.name() == GROUP) {
        values["apiServerProxyConfig"]["mode"] = json!("false");
        return vec![format!("{ends} You have a ProxyGroup {GROUP} already, so the chart adds none.")];
    }
    values["apiServerProxyConfig"]["mode"] = json!(if mode == "auth" { "true" } else { mode });
    // The operator's device stays in the tailnet, and holds on to its name.
    let name = if hostname(operator) == GROUP { "kube-apiserver-proxy" } else { GROUP };
    values["apiServerProxyConfig"]["hostname"] = json!(name);
    let moves = format!("{ends} The new URL is https://{name}.{tailnet}. It needs:");
    let tags = values["proxyConfig"]["defaultTags"].as_str().unwrap_or_default();
    let tag = tags.split(',').map(str::trim).find(|tag| !tag.is_empty()).unwrap_or("tag:k8s");
    [moves].into_iter().chain(needs(name, tag, mode)).collect()
}

fn needs(name: &str, tag: &str, mode: &str) -> impl Iterator<Item = String> {
    let impersonation = format!("  {tag} as the dst of your tailscale.com/cap/kubernetes grants");
    [
        "  write access to Services for the credential".to_owned(),
        format!(r#"  in the tailnet's policy, "autoApprovers": {{"services": {{"svc:{name}": ["{tag}"]}}}}"#),
        format!(r#"  the grant {{"src": [YOUR USERS], "dst": ["svc:{name}"], "ip": ["tcp:443"]}}"#),
    ]
    .into_iter()
    .chain((mode == "auth").then_some(impersonation))
}

fn tailnet_domain(listing: &Listing) -> Option<String> {
    let profiles: Value =
        serde_json::from_str(&listing.get(Kind::Secret, OPERATOR_SECRET)?.data("_profiles")?).ok()?;
    let mut domains =
        profiles.as_object()?.values().filter_map(|it| it["NetworkProfile"]["MagicDNSName"].as_str());
    domains.find(|domain| !domain.is_empty()).map(str::to_owned)
}
