//! What the Tailscale operator's version rules out, in either direction.

use super::procedure::{Kind, Listing, Object};

/// The minor version of the Tailscale operator from which proxies are laid out as ours are.
const OLDEST_MINOR: u32 = 88;

/// The newest one whose features Tailspan has.
const NEWEST_MINOR: u32 = 103;

/// The kinds that came after [`OLDEST_MINOR`], and when.
const LATER_KINDS: [(Kind, u32); 3] =
    [(Kind::Tailnet, 96), (Kind::ProxyGroupPolicy, 96), (Kind::PeerRelay, 102)];

pub fn old_layouts(listing: &Listing, operator: &Object) -> Vec<String> {
    let is_old = |set: &&Object| {
        let volumes = set.items("/spec/template/spec/volumes");
        set.is_standalone()
            && (volumes.iter().any(|volume| volume["name"] == "tailscaledconfig")
                || set.variable("TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR").is_none())
    };
    let old_operator = is_before(operator.image(), OLDEST_MINOR).then_some(operator);
    (old_operator.into_iter().chain(listing.children(Kind::StatefulSet).filter(is_old)))
        .map(|it| format!("{it} is from before v1.{OLDEST_MINOR}. Upgrade the Tailscale operator first."))
        .collect()
}

/// Such an operator would never remove their finalizers, and would take a Tailnet's devices for its own.
pub fn kinds_it_lacks(listing: &Listing, operator: &Object) -> Vec<String> {
    let lacking = LATER_KINDS.into_iter().filter(|(_, since)| is_before(operator.image(), *since));
    let refusal = |object: &Object, since| {
        format!(
            "{object} needs the Tailscale operator v1.{since} or later. Delete it first, or uninstall the stopped \
             operator and install a newer one after going back."
        )
    };
    lacking.flat_map(|(kind, since)| listing.all(kind).map(move |it| refusal(it, since))).collect()
}

/// A newer operator's proxies keep their templates, but its new features cannot be looked for.
pub fn newer_operator(operator: &Object) -> Option<String> {
    let minor = minor_version(operator.image()).filter(|minor| *minor > NEWEST_MINOR)?;
    Some(format!(
        "The operator is v1.{minor}, and Tailspan knows the features of v1.{NEWEST_MINOR}. No proxy restarts, but a \
         proxy loses any newer setting at its next change."
    ))
}

/// False for a tag that is no version.
pub fn is_before(image: &str, minor: u32) -> bool {
    minor_version(image).is_some_and(|it| it < minor)
}

/// The tag, if it is a version and not a name such as `stable`.
pub fn version(image: &str) -> Option<&str> {
    let (_, tag) = image.split('@').next()?.rsplit_once(':')?;
    tag.trim_start_matches("unstable-").starts_with("v1.").then_some(tag)
}

fn minor_version(image: &str) -> Option<u32> {
    version(image)?.split('.').nth(1)?.parse().ok()
}
