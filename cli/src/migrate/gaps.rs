//! Reasons not to take over: features in use that Tailspan lacks, and old layouts.

use super::procedure::{Kind, Listing, Object};

/// The minor version of the Tailscale operator from which proxies are laid out as ours are.
const OLDEST_MINOR: u32 = 88;

/// The newest one whose features [`refusals`] accounts for.
const NEWEST_MINOR: u32 = 102;

/// The Tailscale operator's further kinds, with the feature that each one is.
const FEATURES: [(Kind, &str); 4] = [
    (Kind::Recorder, "session recorders"),
    (Kind::PeerRelay, "peer relays"),
    (Kind::ProxyGroupPolicy, "ProxyGroup policies"),
    (Kind::Tailnet, "further tailnets"),
];

pub fn unserved() -> impl Iterator<Item = (Kind, &'static str)> {
    FEATURES.into_iter().filter(|(kind, _)| kind.in_table().is_none())
}

pub fn refusals(listing: &Listing, operator: &Object) -> Vec<String> {
    let by_kind = unserved().flat_map(|(kind, feature)| listing.all(kind).map(move |it| (it, feature)));
    let served = Kind::custom().flat_map(|kind| listing.all(kind));
    let by_field = served.filter(|it| !it.text("/spec/tailnet").is_empty()).map(|it| (it, "spec.tailnet"));
    let refusal = |(object, feature)| format!("{object} uses {feature}, which Tailspan lacks.");
    by_kind.chain(by_field).map(refusal).chain(old_layouts(listing, operator)).collect()
}

fn old_layouts(listing: &Listing, operator: &Object) -> Vec<String> {
    let is_old = |set: &&Object| {
        let volumes = set.items("/spec/template/spec/volumes");
        set.is_standalone()
            && (volumes.iter().any(|volume| volume["name"] == "tailscaledconfig")
                || set.variable("TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR").is_none())
    };
    let old_operator =
        minor_version(operator.image()).filter(|minor| *minor < OLDEST_MINOR).map(|_| operator);
    (old_operator.into_iter().chain(listing.children(Kind::StatefulSet).filter(is_old)))
        .map(|it| format!("{it} is from before v1.{OLDEST_MINOR}. Upgrade the Tailscale operator first."))
        .collect()
}

/// A newer operator's proxies keep their templates, but its new features cannot be looked for.
pub fn newer_operator(operator: &Object) -> Option<String> {
    let minor = minor_version(operator.image()).filter(|minor| *minor > NEWEST_MINOR)?;
    Some(format!(
        "The operator is v1.{minor}, and Tailspan knows the features of v1.{NEWEST_MINOR}. No proxy restarts, but a \
         proxy loses any newer setting at its next change."
    ))
}

/// None for a tag such as `stable`.
fn minor_version(image: &str) -> Option<u32> {
    let (_, tag) = image.split('@').next()?.rsplit_once(':')?;
    tag.trim_start_matches("unstable-").strip_prefix("v1.")?.split('.').next()?.parse().ok()
}
