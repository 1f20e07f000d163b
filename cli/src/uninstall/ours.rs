//! What in a listing is Tailspan's.

use serde_json::json;
use tailspan_resources::names;

use crate::migrate::helm::{self, Release};
use crate::migrate::leftovers;
use crate::migrate::procedure::{Change, Kind, Listing, Object, workloads};

pub fn release(listing: &Listing) -> Option<Release> {
    workloads::tailspan(listing).find_map(Release::of)
}

/// Each finalizer of ours, and each that the Tailscale operator left, has this prefix.
fn is_our_finalizer(finalizer: &serde_json::Value) -> bool {
    finalizer.as_str().is_some_and(|name| name.starts_with("tailscale.com/"))
}

pub fn has_our_finalizer(object: &Object) -> bool {
    object.items("/metadata/finalizers").iter().any(is_our_finalizer)
}

/// What the services made for themselves, which Helm does not know of.
pub fn working_files(listing: &Listing) -> impl Iterator<Item = Change> {
    let is_ours = |file: &&Object| file.label(helm::MANAGED_BY) == names::WATCHER;
    let files = listing.local(Kind::Secret).chain(listing.local(Kind::ConfigMap)).filter(is_ours);
    files
        .chain(leftovers::tailnet_findings(listing))
        .chain(listing.local(Kind::Lease))
        .filter_map(Change::delete)
}

pub fn remove_finalizers(object: &Object) -> Change {
    let others: Vec<_> =
        object.items("/metadata/finalizers").iter().filter(|it| !is_our_finalizer(it)).collect();
    Change::patch(object, "remove the finalizer", json!({"metadata": {"finalizers": others}}))
}
