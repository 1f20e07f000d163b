//! `tailspan devices`: each device with its parent and its state, and the removal of those that nobody needs.

mod connect;
mod holders;
mod inventory;
mod listed;
mod prune;
mod row;

use anyhow::{Result, ensure};

use self::listed::Listed;
use crate::output::Format;
use crate::{cluster, doctor};

#[derive(clap::Args)]
#[group(id = "devices")]
pub struct Args {
    /// Delete the orphans, which are the devices of dead predecessors. A dry run without --apply
    #[arg(long)]
    prune: bool,
    /// With --prune: also give up the devices that were kept when their parents went
    #[arg(long, requires = "prune")]
    include_kept: bool,
    /// Make the changes. Without this they are only listed
    #[arg(long, requires = "prune")]
    apply: bool,
    /// Tailspan's namespace. --include-kept --apply does nothing without it
    #[arg(long, value_name = "NAMESPACE", requires = "prune")]
    confirm: Option<String>,
    #[command(flatten)]
    access: doctor::Access,
}

pub async fn run(args: &Args, cluster_args: &cluster::Args, format: Format) -> Result<bool> {
    let client = cluster_args.connect().await?;
    // Whose a device is can be told only from all namespaces.
    let cluster = cluster_args.read(&client, None).await?;
    let namespace = &cluster.namespace;
    ensure!(
        !(args.include_kept && args.apply) || args.confirm.as_ref() == Some(namespace),
        "this deletes devices that you asked to keep, and cannot be undone; to go ahead, add --confirm {namespace}"
    );
    let tailnets = connect::all(&client, &cluster, &args.access).await?;
    let holders = holders::read(&client, namespace).await?;
    let mut rows = inventory::rows(&cluster, &tailnets, holders.as_ref());
    if let Some(only) = &cluster_args.namespace {
        rows.retain(|row| row.parent.as_ref().is_some_and(|parent| parent.namespace == *only));
    }
    if !args.prune {
        return format.print(&Listed::new(&cluster, &tailnets, rows));
    }
    let mut pruning = prune::plan(&cluster, &tailnets, rows, args.include_kept);
    if args.apply {
        pruning.carry_out(&client, &cluster, &tailnets).await;
    }
    format.print(&pruning)
}

#[cfg(test)]
mod tests;
