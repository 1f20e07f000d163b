//! Reasons not to take over: features in use that Tailspan lacks, and old layouts.

use super::procedure::{Kind, Listing, Object};

/// The minor version of the Tailscale operator from which proxies are laid out as ours are.
const OLDEST_MINOR: u32 = 88;

/// The newest one whose features [`GAPS`] accounts for.
const NEWEST_MINOR: u32 = 102;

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
];

fn names_a_tailnet(object: &Object) -> bool {
    !object.text("/spec/tailnet").is_empty()
}

pub fn refusals(listing: &Listing, operator: &Object) -> Vec<String> {
    let lacking = GAPS.iter().flat_map(|gap| {
        let users = listing.all(gap.kind).filter(|object| (gap.is_used)(object));
        users.map(|object| format!("{object} uses {}, which Tailspan lacks.", gap.feature))
    });
    lacking.chain(old_layouts(listing, operator)).collect()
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

/// Its proxies keep their templates, but what it has gained since cannot be looked for.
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
