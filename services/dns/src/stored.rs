//! The records that the ConfigMap holds.

use std::collections::{BTreeMap, BTreeSet};

use tailspan_formats::records::Records;
use tailspan_proto::{Addresses, DnsRecords};

/// Each list is sorted and free of repeats, so that records compare as sets.
pub fn records(stored: &DnsRecords) -> Records {
    let family = |names: &BTreeMap<String, Addresses>| {
        names
            .iter()
            .map(|(name, list)| {
                (name.clone(), BTreeSet::from_iter(&list.addresses).into_iter().cloned().collect())
            })
            .collect()
    };
    let pending = stored.pending.iter().cloned().collect();
    Records { ip4: family(&stored.ip4), ip6: family(&stored.ip6), pending, ..Records::default() }
}

pub fn file(records: &Records) -> String {
    // Maps of strings always serialize.
    serde_json::to_string(records).unwrap_or_default()
}
