//! Reasons not to take over: features in use that Tailspan lacks, old layouts, and a way in that would close.

use tailspan_resources::names;

use super::procedure::{Kind, Listing, Object};

/// The minor version of the Tailscale operator from which proxies are laid out as ours are.
const OLDEST_MINOR: u32 = 88;

struct Gap {
    kind: Kind,
    is_used: fn(&Object) -> bool,
    feature: &'static str,
}

/// Everything that the Tailscale operator does and Tailspan does not.
const GAPS: &[Gap] = &[
    Gap { kind: Kind::Recorder, is_used: |_| true, feature: "session recorders" },
    Gap { kind: Kind::PeerRelay, is_used: |_| true, feature: "peer relays" },
    Gap { kind: Kind::ProxyGroupPolicy, is_used: |_| true, feature: "ProxyGroup policies" },
    Gap { kind: Kind::Tailnet, is_used: |_| true, feature: "further tailnets" },
    Gap { kind: Kind::Connector, is_used: names_a_tailnet, feature: "spec.tailnet" },
    Gap { kind: Kind::ProxyGroup, is_used: names_a_tailnet, feature: "spec.tailnet" },
    Gap {
        kind: Kind::ProxyGroup,
        is_used: |it| it.text("/spec/type") == "ingress",
        feature: "ingress groups",
    },
    Gap {
        kind: Kind::ProxyGroup,
        is_used: |it| it.text("/spec/type") == "kube-apiserver",
        feature: "kube-apiserver groups",
    },
    Gap {
        kind: Kind::Deployment,
        is_used: |it| api_proxy_mode(it).is_some(),
        feature: "the API server proxy",
    },
];

fn names_a_tailnet(object: &Object) -> bool {
    !object.text("/spec/tailnet").is_empty()
}

/// `auth` or `noauth`, if the operator's own process is an API server proxy.
pub fn api_proxy_mode(operator: &Object) -> Option<&'static str> {
    operator.variable("PROXY_IMAGE")?;
    match (operator.setting("APISERVER_PROXY"), operator.setting("AUTH_PROXY")) {
        ("true" | "auth", _) | ("", "true") => Some("auth"),
        ("noauth", _) => Some("noauth"),
        _ => None,
    }
}

pub fn operator_hostname(operator: &Object) -> &str {
    Some(operator.setting("OPERATOR_HOSTNAME"))
        .filter(|name| !name.is_empty())
        .unwrap_or("tailscale-operator")
}

pub fn refusals(listing: &Listing, operator: &Object) -> Vec<String> {
    let lacking = GAPS.iter().flat_map(|gap| {
        let users = listing.all(gap.kind).filter(|object| (gap.is_used)(object));
        users.map(|object| format!("{object} uses {}, which Tailspan lacks.", gap.feature))
    });
    lacking.chain(old_layouts(listing, operator)).chain(lockout(listing, operator)).collect()
}

fn old_layouts(listing: &Listing, operator: &Object) -> Vec<String> {
    let is_old = |set: &&Object| {
        let volumes = set.items("/spec/template/spec/volumes");
        ["svc", "ingress", "connector"].contains(&set.label(names::PARENT_TYPE))
            && (volumes.iter().any(|volume| volume["name"] == "tailscaledconfig")
                || set.variable("TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR").is_none())
    };
    let old_operator =
        minor_version(operator.image()).filter(|minor| *minor < OLDEST_MINOR).map(|_| operator);
    (old_operator.into_iter().chain(listing.children(Kind::StatefulSet).filter(is_old)))
        .map(|it| format!("{it} is from before v1.{OLDEST_MINOR}. Upgrade the Tailscale operator first."))
        .collect()
}

/// None for a tag such as `stable`.
fn minor_version(image: &str) -> Option<u32> {
    let (_, tag) = image.split('@').next()?.rsplit_once(':')?;
    tag.trim_start_matches("unstable-").strip_prefix("v1.")?.split('.').next()?.parse().ok()
}

/// The device may have been renamed, so any tailnet name on port 443 counts unless a group serves it.
fn lockout(listing: &Listing, operator: &Object) -> Option<String> {
    api_proxy_mode(operator)?;
    let host = listing.server.host()?.trim_end_matches('.').to_ascii_lowercase();
    let is_its_name = host.split('.').next()?.eq_ignore_ascii_case(operator_hostname(operator));
    let may_be_it = host.ends_with(".ts.net") && listing.server.port_u16().is_none_or(|port| port == 443);
    ((is_its_name || may_be_it) && listing.group_in_the_path().is_none()).then(|| {
        format!(
            "Your kubeconfig reaches the cluster at {host}, through the operator's API server proxy, which \
             ends with the operator. Use --context to take another way in."
        )
    })
}
