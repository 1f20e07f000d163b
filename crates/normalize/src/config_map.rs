//! A group's ConfigMap, and the nameserver's.

use std::collections::{BTreeMap, BTreeSet};

use kube::ResourceExt;
use kube::core::DynamicObject;
use tailspan_formats::egress;
use tailspan_formats::records::{self, Records};
use tailspan_proto::{
    Addresses, ConfigMap, DnsRecords, EgressConfig, EgressEntry, Meta, Object, PortMapping, Target,
};
use tailspan_resources::names;

use crate::common::{Files, Result, canonical_ip, child_meta, files, is_managed, part, text};
use crate::served;

pub fn normalize(object: &DynamicObject) -> Result<Vec<Object>> {
    let name = object.name_any();
    if name == names::DNS_RECORDS {
        return Ok(vec![dns_records(object)?.into()]);
    }
    if !is_managed(object) {
        return Ok(Vec::new());
    }
    if object.labels().contains_key(names::CLAIM) {
        return Ok(vec![served::claim(object)?.into()]);
    }
    let (meta, files) = (child_meta(object), files(object, "binaryData")?);
    let mut messages = Vec::new();
    if name.ends_with(&names::egress_config_name("")) {
        messages.push(egress_config(meta.clone(), &files).into());
    } else if name.ends_with(&names::ingress_config_name("")) {
        messages.push(served::config(meta.clone(), &files).into());
    }
    let health_pings = text(&files, egress::HEALTH_PINGS_FILE);
    messages.push(ConfigMap { meta: Some(meta), health_pings, data: part(object, "data")? }.into());
    Ok(messages)
}

fn egress_config(meta: Meta, files: &Files) -> EgressConfig {
    let file = files.get(egress::FILE).filter(|bytes| !bytes.is_empty());
    let parsed = file.map_or(Ok(None), |bytes| serde_json::from_slice::<Option<egress::Config>>(bytes));
    let entry = |entry: egress::Entry| EgressEntry {
        target: Some(target(entry.tailnet_target)),
        ports: port_mappings(entry.ports),
        health_url: entry.health_check_endpoint,
    };
    let corrupt = parsed.is_err();
    let entries: BTreeMap<_, _> =
        parsed.into_iter().flatten().flatten().map(|(key, value)| (key, entry(value))).collect();
    let weight = entries.iter().map(|(key, entry)| entry_weight(entry, key)).sum();
    let shared_ports = shared_ports(entries.values().flat_map(|entry| &entry.ports));
    EgressConfig {
        meta: Some(meta),
        entries,
        corrupt,
        retry: text(files, egress::RETRY_FILE),
        weight,
        shared_ports,
    }
}

/// The most bytes that an entry takes as JSON. A report has the target's two addresses where the config has the
/// health URL.
pub fn entry_weight(entry: &EgressEntry, key: &str) -> u64 {
    const FRAME: usize = 77;
    const PER_PORT: usize = 56;
    const TWO_ADDRESSES: usize = 60;
    let target = entry.target.as_ref().map_or(0, |target| target.ip.len() + target.fqdn.len());
    (FRAME + key.len() + target + entry.health_url.len().max(TWO_ADDRESSES) + PER_PORT * entry.ports.len())
        as u64
}

/// An entry's target, spelled as users' targets are in the stream.
pub fn canonical_target(target: &Target) -> Target {
    Target {
        ip: canonical_ip(&target.ip).unwrap_or_else(|| target.ip.clone()),
        fqdn: target.fqdn.trim_end_matches('.').to_ascii_lowercase(),
    }
}

/// Worked out here, once, so that the plan of each Service need not read every entry.
pub fn shared_ports<'a>(mappings: impl Iterator<Item = &'a PortMapping>) -> Vec<u32> {
    let mut seen = BTreeSet::new();
    let repeated = mappings.filter(|port| !seen.insert((port.match_port, port.protocol.as_str())));
    Vec::from_iter(repeated.map(|port| port.match_port).collect::<BTreeSet<_>>())
}

pub fn target(target: egress::Target) -> Target {
    Target { ip: target.ip, fqdn: target.fqdn }
}

pub fn port_mappings(ports: Vec<egress::PortMapping>) -> Vec<PortMapping> {
    let convert = |port: egress::PortMapping| PortMapping {
        protocol: port.protocol,
        match_port: port.match_port,
        target_port: port.target_port,
    };
    let mut ports: Vec<_> = ports.into_iter().map(convert).collect();
    ports.sort();
    ports
}

fn dns_records(object: &DynamicObject) -> Result<DnsRecords> {
    let data: BTreeMap<String, String> = part(object, "data")?;
    let parsed = Records::parse(data.get(records::FILE).map_or("", String::as_str));
    let corrupt = parsed.is_err();
    let Records { ip4, ip6, pending, .. } = parsed.unwrap_or_default();
    let [ip4, ip6] = [ip4, ip6]
        .map(|map| map.into_iter().map(|(name, addresses)| (name, Addresses { addresses })).collect());
    Ok(DnsRecords { meta: Some(child_meta(object)), ip4, ip6, corrupt, pending: Vec::from_iter(pending) })
}
