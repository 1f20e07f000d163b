//! What a plan may ask of a Tailscale Service. Each request ends with a write to the claim that records its outcome.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tailspan_formats::ingress::claim as key;
use tailspan_reconcile::{Ref, Write};
use tailspan_tailnet::Service;

use super::service_owners::{Definition, Owner};

/// The reason given for a Service that is not ours to use.
pub const REFUSED: &str = "InvalidTailscaleService";
pub const HOSTNAME_TAKEN: &str = "HostnameTaken";
pub const NOT_APPROVED: &str = "ServiceNotApproved";
/// The tailnet does not know yet that our proxies advertise the Service.
pub const NOT_LISTED: &str = "ServiceNotHosted";

#[derive(Debug, PartialEq)]
pub struct ServiceRequest {
    pub action: Action,
    pub claim: Ref,
    pub hostname: String,
    /// Its ID is empty if that has to be looked up.
    pub owner: Owner,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    /// Learns whether registering can work once the parent's own device has given up the name.
    Vet,
    Register {
        definition: Definition,
        phase: &'static str,
    },
    /// Fails until the tailnet accepts one of the group's devices as a host. Without `needs_proof`, it is enough
    /// that the tailnet does not say otherwise.
    CheckApproval {
        group: String,
        devices: BTreeSet<String>,
        needs_proof: bool,
    },
    /// Leaves the Service, and deletes the claim.
    Release {
        own_devices: BTreeSet<String>,
    },
}

impl Action {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Vet => "check a Tailscale Service",
            Self::Register { .. } => "register a Tailscale Service",
            Self::CheckApproval { .. } => "check the hosts of a Tailscale Service",
            Self::Release { .. } => "release a Tailscale Service",
        }
    }
}

impl ServiceRequest {
    /// What the effect writes once the tailnet has done its part. `service` counts only after registering.
    pub fn outcome(&self, service: &Service) -> Write {
        let target = self.claim.clone();
        let filled = |text: String| Some(text).filter(|text| !text.is_empty());
        let data = match &self.action {
            Action::Vet => json!({key::PHASE: key::VETTED}),
            Action::Register { definition, phase } => {
                let mut data = json!({
                    key::PHASE: phase,
                    key::OWNER: self.owner.id,
                    key::CLUSTER: filled(self.owner.cluster.clone()),
                    key::PORTS: definition.ports.join(","),
                    key::TAGS: definition.tags.join(","),
                    key::ADDRESSES: service.addrs.join(","),
                    key::SHARED_SETTINGS: filled(definition.difference(service)),
                    key::DRIFT: null,
                });
                if *phase == key::REGISTERED {
                    data[key::APPROVED_GROUP] = Value::Null;
                }
                data
            }
            Action::CheckApproval { group, .. } => json!({key::APPROVED_GROUP: group}),
            Action::Release { .. } => return Write::delete(target),
        };
        Write::patch(target, json!({"data": data}))
    }
}
