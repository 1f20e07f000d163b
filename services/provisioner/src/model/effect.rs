//! The steps of a plan that need a Secret's contents or a tailnet.

use std::fmt;

use serde_json::Value;
use tailspan_reconcile::{Ref, Write};

use super::check::Check;
use super::config_write::{ConfigWrite, Mint};
use super::device_gate::{Change, DeviceRequest};
use super::service_request::{Action, ServiceRequest};
use super::tailnet::Tailnet;

pub type Plan = tailspan_reconcile::Plan<Effect>;

#[derive(Debug, PartialEq)]
pub enum Effect {
    /// Writes a config with the auth key that is there now.
    KeepKey(Box<ConfigWrite>),
    /// Gives this Secret the labels of `metadata`, if it exists and has only lost them.
    Relabel {
        secret: Ref,
        metadata: Value,
    },
    /// Creates a state Secret, with the identity of the Tailscale operator's own device if that is there to be had.
    Inherit(Box<Write>),
    Resolve(Lookup),
    Tailnet(Tailnet, Box<Call>),
}

/// Looks up the name of a load balancer, and notes its addresses on the Service.
#[derive(Debug, PartialEq)]
pub struct Lookup {
    pub service: Ref,
    pub hostname: String,
    /// The note that the Service has now.
    pub held: Option<String>,
}

#[derive(Debug, PartialEq)]
pub enum Call {
    MintKey(Mint),
    /// Revokes the auth key in this Secret.
    RevokeKey(Ref),
    Device(DeviceRequest),
    Service(ServiceRequest),
    Check(Check),
}

impl Call {
    /// Whether it only takes something away that we made.
    pub fn is_cleanup(&self) -> bool {
        match self {
            Self::RevokeKey(_) => true,
            Self::Device(request) => matches!(request.change, Change::Delete { .. }),
            Self::Service(request) => matches!(request.action, Action::Release { .. }),
            Self::MintKey(_) | Self::Check(_) => false,
        }
    }
}

impl Effect {
    pub fn mints_a_key(&self) -> bool {
        matches!(self, Self::Tailnet(_, call) if matches!(**call, Call::MintKey(_)))
    }

    /// The write to a config Secret that keeping or minting a key ends with. It lacks the key, and the annotations
    /// that say which key that is and who minted it.
    pub fn write(&self) -> Option<Write> {
        let config = match self {
            Self::KeepKey(config) => config,
            Self::Tailnet(_, call) => match &**call {
                Call::MintKey(mint) => &mint.config,
                Call::RevokeKey(_) | Call::Device(_) | Call::Service(_) | Call::Check(_) => return None,
            },
            Self::Inherit(write) => return Some(Write::clone(write)),
            Self::Relabel { .. } | Self::Resolve(_) => return None,
        };
        Some(ConfigWrite::clone(config).with_key(None))
    }
}

/// The text names a span, so it names no object.
impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::KeepKey(_) => "rewrite a config, keeping its auth key",
            Self::Relabel { .. } => "look for a Secret without its labels",
            Self::Inherit(_) => "take over the Tailscale operator's device",
            Self::Resolve(_) => "look up a load balancer's name",
            Self::Tailnet(_, call) => match &**call {
                Call::MintKey(_) => "mint an auth key",
                Call::RevokeKey(_) => "revoke an auth key",
                Call::Device(request) => request.change.name(),
                Call::Service(request) => request.action.name(),
                Call::Check(_) => "check the tailnet",
            },
        })
    }
}
