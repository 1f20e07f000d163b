//! Carries out effects. All of the provisioner's calls to a tailnet are made here.

mod check;
mod credential;
mod devices;
mod failure;
mod keys;
mod services;

use std::sync::{Arc, Mutex};

use tailspan_reconcile::{Failure, Writer};
use tailspan_tailnet::{Scope, Tailnet};

pub use self::credential::Credential;
use crate::model::check::names::Targets;
use crate::model::{Call, Effect, Settings, TailnetName};

pub type Tailnets = std::collections::HashMap<TailnetName, Connection>;

pub struct Connection {
    pub client: Tailnet,
    pub credential: Arc<Credential>,
    /// Carried from one check of this tailnet to the next.
    pub targets: Mutex<Targets>,
}

pub async fn perform(
    effect: Effect,
    settings: &Settings,
    tailnets: &Tailnets,
    writer: &Writer,
) -> Result<(), Failure> {
    let (name, call) = match effect {
        Effect::KeepKey(config) => return keys::keep(*config, writer).await,
        Effect::Relabel { secret, metadata } => return writer.relabel(&secret, &metadata).await,
        Effect::Tailnet(name, call) => (name, *call),
    };
    // Only a replica that writes nothing has no client.
    let Connection { client, credential, targets } = tailnets.get(&name).ok_or(Failure::Disowned)?;
    let outcome = match call {
        Call::MintKey(mint) => keys::mint(mint, settings, client, writer).await,
        Call::RevokeKey(secret) => keys::revoke(&secret, client, writer).await,
        Call::Device(request) => devices::change(request, settings, client, writer).await,
        Call::Service(request) => {
            credential.require(Scope::Services);
            services::perform(request, client, writer).await
        }
        Call::Check(check) => check::perform(&check, settings, client, credential, targets, writer).await,
    };
    if let Err(Failure::Fault(fault)) = &outcome {
        credential.call_failed(fault.reason, &fault.message);
    }
    outcome
}
