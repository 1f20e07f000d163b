//! Carries out effects. All of the provisioner's calls to a tailnet are made here.

mod check;
mod connections;
mod credential;
mod devices;
mod failure;
mod keys;
mod lookup;
mod operator;
mod services;

use tailspan_reconcile::{Failure, Writer};
use tailspan_tailnet::Scope;

pub use self::connections::{Connections, audience, contents, fingerprint};
pub use self::credential::Credential;
use crate::model::{Call, Effect, NO_TAILNET, Settings, Tailnet};

pub async fn perform(
    effect: Effect,
    settings: &Settings,
    connections: &Connections,
    writer: &Writer,
) -> Result<(), Failure> {
    let (tailnet, call) = match effect {
        Effect::KeepKey(config) => return keys::keep(*config, writer).await,
        Effect::Relabel { secret, metadata } => return writer.relabel(&secret, &metadata).await,
        Effect::Inherit(create) => return operator::inherit(*create, settings, writer).await,
        Effect::Resolve(request) => return lookup::perform(request, writer).await,
        Effect::Tailnet(tailnet, call) => (tailnet, *call),
    };
    let own = tailnet.login_server().map(|url| settings.with_login_server(url));
    let settings = own.as_ref().unwrap_or(settings);
    let name = tailnet.name().to_owned();
    let (connection, call) = match (tailnet, call) {
        (Tailnet::Default, call) => (connections.of_default()?, call),
        (Tailnet::Named(access), Call::Check(check)) => {
            return check::named(check, &access, settings, connections, writer).await;
        }
        (Tailnet::Named(access), call) => {
            (connections.accepted(&access, call.is_cleanup(), settings, writer).await?, call)
        }
        (Tailnet::Unavailable { cause, .. }, _) => {
            let fail = if cause.is_waiting() { Failure::transient } else { Failure::rejected };
            return Err(fail(NO_TAILNET, cause.message));
        }
    };
    let (client, credential) = (&connection.client, &connection.credential);
    let outcome = match call {
        Call::MintKey(mint) => keys::mint(mint, settings, client, writer).await,
        Call::RevokeKey(secret) => keys::revoke(&secret, client, writer).await,
        Call::Device(request) => devices::change(request, settings, client, writer).await,
        Call::Service(request) => {
            credential.require(Scope::Services);
            services::perform(request, settings, client, writer).await
        }
        Call::Check(check) => check::perform(&check, settings, &connection, writer).await,
    };
    if let Err(Failure::Fault(fault)) = &outcome {
        credential.call_failed(fault.reason, &fault.message);
    }
    outcome.map_err(|failure| failure::of_tailnet(&name, failure))
}
