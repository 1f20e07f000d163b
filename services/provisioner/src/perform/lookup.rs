//! Looks up the name of a peer relay's load balancer. Peers can be told only of addresses.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::json;
use tailspan_reconcile::{Failure, Write, Writer};
use tokio::net::lookup_host;
use tokio::time::timeout;

use crate::model::{Lookup, RESOLVED};

const DEADLINE: Duration = Duration::from_secs(5);
const MOST_ADDRESSES: usize = 16;

/// A new load balancer's name takes minutes to resolve, so a failure is no fault. The last addresses stay.
pub async fn perform(Lookup { service, hostname, held }: Lookup, writer: &Writer) -> Result<(), Failure> {
    let found = timeout(DEADLINE, lookup_host((hostname.as_str(), 0))).await.into_iter().flatten().flatten();
    let addresses: BTreeSet<_> = found.map(|it| it.ip()).filter(|ip| ip.is_ipv4()).collect();
    let addresses: Vec<_> = addresses.iter().take(MOST_ADDRESSES).map(ToString::to_string).collect();
    let note = format!("{hostname}={}", addresses.join(","));
    if addresses.is_empty() {
        tracing::debug!(hostname, "a load balancer's name has no IPv4 address");
    } else if held.as_ref() != Some(&note) {
        writer.send(Write::patch(service, json!({"metadata": {"annotations": {RESOLVED: note}}}))).await?;
    }
    Ok(())
}
