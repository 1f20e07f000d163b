//! Carries out effects. All of the provisioner's calls to a tailnet are made here.

mod check;
mod devices;
mod failure;
mod keys;
mod services;

use std::sync::Mutex;

use tailspan_reconcile::{Failure, Writer};
use tailspan_tailnet::Tailnet;

use crate::model::check::names::Targets;
use crate::model::{Call, Effect, Settings, TailnetName};

pub type Tailnets = std::collections::HashMap<TailnetName, Connection>;

pub struct Connection {
    pub client: Tailnet,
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
    let Connection { client, targets } = tailnets.get(&name).ok_or(Failure::Disowned)?;
    match call {
        Call::MintKey(mint) => keys::mint(mint, client, writer).await,
        Call::RevokeKey(secret) => keys::revoke(&secret, client, writer).await,
        Call::Device(request) => devices::change(request, settings, client, writer).await,
        Call::Service(request) => services::perform(request, client, writer).await,
        Call::Check(check) => check::perform(&check, settings, client, targets, writer).await,
    }
}
