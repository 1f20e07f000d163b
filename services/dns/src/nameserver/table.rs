//! The records, arranged for look-up.

use std::collections::HashMap;
use std::net::{Ipv4Addr, Ipv6Addr};

use hickory_server::proto::rr::Name;
use tailspan_formats::records::Records;

use crate::zones::absolute;

#[derive(Debug, Default, PartialEq)]
pub struct Host {
    pub ip4: Vec<Ipv4Addr>,
    pub ip6: Vec<Ipv6Addr>,
    /// An object asks for the name, and has no address for it now.
    pub is_pending: bool,
}

impl Host {
    pub fn has_address(&self) -> bool {
        !self.ip4.is_empty() || !self.ip6.is_empty()
    }
}

/// Holds every name that has an address or is pending, and every ancestor of one: NXDOMAIN for an ancestor would
/// tell resolvers that nothing exists below it (RFC 8020).
#[derive(Debug, Default, PartialEq)]
pub struct Table {
    /// `Name` hashes and compares without regard to case.
    hosts: HashMap<Name, Host>,
    /// False until some records were read. Until then any name may be an object's.
    pub is_loaded: bool,
}

impl Table {
    /// Skips a bad name or address, so that a slip in one record hurts no other.
    pub fn new(records: &Records) -> Self {
        let mut table = Self { is_loaded: true, ..Self::default() };
        for (name, addresses) in &records.ip4 {
            table.add(name, addresses, |host| &mut host.ip4);
        }
        for (name, addresses) in &records.ip6 {
            table.add(name, addresses, |host| &mut host.ip6);
        }
        for name in records.pending.iter().filter_map(|name| absolute(name)) {
            let host = table.host(name);
            host.is_pending = !host.has_address();
        }
        table
    }

    pub fn get(&self, name: &Name) -> Option<&Host> {
        self.hosts.get(name)
    }

    /// How many names have an address.
    pub fn names(&self) -> usize {
        self.hosts.values().filter(|host| host.has_address()).count()
    }

    fn add<A>(&mut self, name: &str, addresses: &[String], family: fn(&mut Host) -> &mut Vec<A>)
    where
        A: std::str::FromStr + Ord,
    {
        let addresses: Vec<A> = addresses.iter().filter_map(|address| address.parse().ok()).collect();
        let Some(name) = absolute(name).filter(|_| !addresses.is_empty()) else { return };
        let held = family(self.host(name));
        held.extend(addresses);
        held.sort();
        held.dedup();
    }

    fn host(&mut self, name: Name) -> &mut Host {
        let mut ancestor = name.base_name();
        while !ancestor.is_root() && !self.hosts.contains_key(&ancestor) {
            let next = ancestor.base_name();
            self.hosts.insert(std::mem::replace(&mut ancestor, next), Host::default());
        }
        self.hosts.entry(name).or_default()
    }
}
