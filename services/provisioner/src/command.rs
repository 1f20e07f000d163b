//! The flags of `tailspan-provisioner`, and its start.

use std::process::ExitCode;

use clap::Parser;
use tailspan_tailnet::Tailnet;

use crate::{Provisioner, Settings};

/// Creates the proxies that Services, Ingresses and Tailscale's custom resources ask for, and looks after their devices.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(flatten)]
    proxies: crate::Args,
    #[command(flatten)]
    tailnet: tailspan_tailnet::Args,
    #[command(flatten)]
    cluster_domain: tailspan_cluster::Domain,
    #[command(flatten)]
    reconcile: tailspan_reconcile::Args,
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let is_shadow = cli.reconcile.shadow;
    let is_canary = !is_shadow && cli.reconcile.ownership.track.as_str() == "canary";
    tailspan_reconcile::main("tailspan-provisioner", cli.reconcile, move |process, namespace| {
        let domain = cli.cluster_domain.resolve(namespace);
        let settings = cli.proxies.resolve(namespace, &domain, cli.tailnet.login_server().as_deref())?;
        let settings = Settings { is_canary, tailnet_rate: cli.tailnet.tailnet_rate.clone(), ..settings };
        let tailnet = Tailnet::new(&cli.tailnet, &process.metrics)?;
        Ok(if is_shadow {
            Provisioner::shadow(settings, tailnet)
        } else {
            Provisioner::new(settings, tailnet)
        })
    })
}
