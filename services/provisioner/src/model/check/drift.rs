//! Finds the Tailscale Services that were deleted or edited outside the cluster.

use std::collections::BTreeMap;

use serde_json::json;
use tailspan_formats::ingress::claim as key;
use tailspan_proto::Claim;
use tailspan_reconcile::{Ref, Write};
use tailspan_tailnet::Service;

use crate::model::{Definition, Settings, is_registered, owner};

/// Marks for the claims whose Services are not as they should be. The plan of each one's parent then reads the
/// Service again, repairs it and clears the mark, so a list that was out of date costs no more than that read.
pub fn drifted(settings: &Settings, claims: &[Claim], services: &[Service]) -> Vec<Write> {
    let services: BTreeMap<_, _> = services.iter().map(|service| (service.name.as_str(), service)).collect();
    let mark = |claim: &Claim| {
        let drift = drift(settings, claim, services.get(claim.service.as_str()).copied())?;
        let patch = json!({"data": {key::DRIFT: drift}});
        (claim.drift != drift).then(|| Write::patch(Ref::to(claim), patch))
    };
    claims.iter().filter(|claim| is_registered(claim)).filter_map(mark).collect()
}

fn drift(settings: &Settings, claim: &Claim, live: Option<&Service>) -> Option<&'static str> {
    let Some(live) = live else { return Some(key::MISSING) };
    let owner = owner(settings, claim, None);
    // Otherwise two clusters would take the Service from each other every minute.
    if owner.has_moved_away(live) {
        return None;
    }
    let definition = Definition {
        ports: claim.ports.clone(),
        tags: claim.tags.clone(),
        addresses: claim.addresses.clone(),
    };
    if owner.define(Some(live), &definition).is_err() {
        return Some(key::MISSING);
    }
    let is_intact = owner.is_listed(live)
        && live.addrs == claim.addresses
        && definition.difference(live) == claim.shared_settings
        && (claim.shared_settings.is_empty() || owner.shares(live));
    (!is_intact).then_some(key::CHANGED)
}
