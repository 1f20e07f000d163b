//! Readings of a claim: the ConfigMap by which one parent holds the name of a Tailscale Service.

use tailspan_formats::ingress::claim as key;
use tailspan_proto::{Claim, ClaimPhase, Kinded, Meta, ParentKind};

use super::service_owners::Owner;
use super::settings::Settings;

pub fn is_registered(claim: &Claim) -> bool {
    matches!(claim.phase(), ClaimPhase::Registered | ClaimPhase::Verified)
}

/// Whether the tailnet has the Service, as far as we know.
pub fn is_defined(claim: &Claim) -> bool {
    is_registered(claim) && claim.drift != key::MISSING
}

/// `parent` is needed only to write the entry of an API server proxy among the owners.
pub fn owner(settings: &Settings, claim: &Claim, parent: Option<&Meta>) -> Owner {
    let group = claim.meta().parent.as_ref().filter(|parent| parent.kind() == ParentKind::ProxyGroup);
    let uid = parent.map(|meta| meta.uid.clone()).unwrap_or_default();
    Owner {
        id: if claim.owner.is_empty() { &settings.owner_id } else { &claim.owner }.clone(),
        cluster: settings.cluster_id.clone(),
        sole_group: group.map(|group| (group.name.clone(), uid)),
    }
}
