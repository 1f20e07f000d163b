//! The records that the ConfigMap holds.

use std::collections::BTreeMap;

use tailspan_formats::records::Records;
use tailspan_proto::{Addresses, DnsRecords};

pub fn records(stored: &DnsRecords) -> Records {
    let family = |names: &BTreeMap<String, Addresses>| {
        names.iter().map(|(name, list)| (name.clone(), list.addresses.clone())).collect()
    };
    Records { ip4: family(&stored.ip4), ip6: family(&stored.ip6), ..Records::default() }
}
