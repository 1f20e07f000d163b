//! Proxies' Secrets. Only the keys named here are read, and auth keys become digests.

use std::collections::BTreeMap;

use aws_lc_rs::agreement::{PrivateKey, X25519};
use kube::core::DynamicObject;
use serde_json::{Map, Value};
use tailspan_formats::{egress, recorder};
use tailspan_proto::{ConfigFile, EgressReport, ForwardedEntry, Meta, Object, ParentKind, ProxySecret};
use tailspan_resources::names;

use crate::annotations::is_dns_label;
use crate::common::{Files, Result, canonical_ip, child_meta, digest, files, is_managed, label, text};
use crate::config_map::{port_mappings, shared_ports, target};
use crate::served;

pub fn normalize(object: &DynamicObject) -> Result<Vec<Object>> {
    if !is_managed(object) {
        return Ok(Vec::new());
    }
    let files = files(object, "data")?;
    let mut meta = child_meta(object);
    // Backup and deployment tools copy a Secret's data into annotations of their own.
    meta.annotations.retain(|key, _| key.starts_with("tailspan.io/") || key.starts_with("tailscale.com/"));

    if label(object, names::SECRET_TYPE) == "certs" {
        return Ok(vec![served::certificate(meta, &files).into()]);
    }
    let secret = proxy_secret(meta.clone(), &files);
    if meta.parent.as_ref().is_some_and(|parent| parent.kind() == ParentKind::Recorder) {
        return Ok(vec![recorder_secret(secret, &files).into()]);
    }
    let in_group = meta.parent.as_ref().is_some_and(|parent| parent.kind() == ParentKind::ProxyGroup);
    let mut messages = Vec::new();
    if in_group && label(object, names::SECRET_TYPE) == "state" {
        messages.push(egress_report(meta, &files).into());
        messages.push(served::report(&secret, &files).into());
    }
    messages.push(secret.into());
    Ok(messages)
}

fn proxy_secret(meta: Meta, files: &Files) -> ProxySecret {
    let configs = files.iter().filter(|(name, _)| name.ends_with(".hujson"));
    ProxySecret {
        meta: Some(meta),
        config_files: configs.map(|(name, bytes)| (name.clone(), config_file(bytes))).collect(),
        serve_config: text(files, "serve-config"),
        device_id: text(files, "device_id"),
        profile_node_id: profile_node_id(files).unwrap_or_default(),
        device_fqdn: text(files, "device_fqdn").trim_end_matches('.').to_ascii_lowercase(),
        device_ips: device_ips(files),
        pod_uid: text(files, "pod_uid"),
        capability_version: text(files, "tailscale_capver").parse().unwrap_or(0),
        https_endpoint: text(files, "https_endpoint"),
        failed_key_digest: files.get("reissue_authkey").map(|key| digest(key)),
        machine_key: machine_key(files).unwrap_or_default(),
    }
}

/// A recorder reads a bare auth key, and reports nothing of its device. The provisioner notes that for it.
fn recorder_secret(mut secret: ProxySecret, files: &Files) -> ProxySecret {
    if let Some(key) = files.get(recorder::KEY_FILE) {
        let file = ConfigFile { json: Value::Null.to_string(), auth_key_digest: digest(key) };
        secret.config_files.insert(recorder::KEY_FILE.to_owned(), file);
    }
    secret.device_id = secret.profile_node_id.clone();
    let noted = secret.meta.as_ref().and_then(|meta| meta.annotations.get(names::DEVICE_DESCRIPTION));
    let noted = noted.and_then(|text| serde_json::from_str::<recorder::Description>(text).ok());
    let description = noted.filter(|it| it.id == secret.device_id).unwrap_or_default();
    // Headscale's API gives only the first label of a name.
    let device_fqdn = match tailnet_domain(files) {
        Some(domain) if !description.name.is_empty() && !description.name.contains('.') => {
            format!("{}.{domain}", description.name)
        }
        _ => description.name,
    };
    ProxySecret { device_fqdn, device_ips: description.addresses, ..secret }
}

fn tailnet_domain(files: &Files) -> Option<String> {
    let profiles: Map<String, Value> = serde_json::from_slice(files.get("_profiles")?).ok()?;
    let current = profiles.values().find(|profile| profile["Key"] == text(files, "_current-profile"))?;
    let domain = current["NetworkProfile"]["MagicDNSName"].as_str()?;
    (domain.len() <= 253 && domain.split('.').all(is_dns_label)).then(|| domain.to_ascii_lowercase())
}

fn machine_key(files: &Files) -> Option<String> {
    let private = hex::decode(files.get("_machinekey")?.strip_prefix(b"privkey:")?).ok()?;
    let public = PrivateKey::from_private_key(&X25519, &private).ok()?.compute_public_key().ok()?;
    Some(format!("mkey:{}", hex::encode(public)))
}

fn config_file(bytes: &[u8]) -> ConfigFile {
    let Ok(fields) = serde_json::from_slice::<Map<String, Value>>(bytes) else {
        return ConfigFile::default();
    };
    // The proxy matches field names in any case.
    let (keys, rest): (Map<_, _>, Map<_, _>) =
        fields.into_iter().partition(|(name, _)| name.eq_ignore_ascii_case("AuthKey"));
    let key = keys.values().find_map(Value::as_str).unwrap_or_default();
    ConfigFile { json: Value::Object(rest).to_string(), auth_key_digest: digest(key.as_bytes()) }
}

fn profile_node_id(files: &Files) -> Option<String> {
    let profile: Value = serde_json::from_slice(files.get(&text(files, "_current-profile"))?).ok()?;
    profile["Config"]["NodeID"].as_str().map(str::to_owned)
}

fn device_ips(files: &Files) -> Vec<String> {
    let listed: Vec<String> = serde_json::from_str(&text(files, "device_ips")).unwrap_or_default();
    listed.iter().filter_map(|address| canonical_ip(address)).collect()
}

/// A report that does not parse counts as none, which takes only its own Pod out of service.
fn egress_report(meta: Meta, files: &Files) -> EgressReport {
    let parsed = files.get(egress::FILE).and_then(|bytes| serde_json::from_slice(bytes).ok());
    let report: egress::Report = parsed.unwrap_or_default();
    let entry = |forwarded: egress::Forwarded| ForwardedEntry {
        target: Some(target(forwarded.target)),
        ports: port_mappings(forwarded.ports),
        target_ips: forwarded.target_ips.iter().filter_map(|address| canonical_ip(address)).collect(),
    };
    let entries: BTreeMap<_, _> =
        report.services.into_iter().map(|(key, forwarded)| (key, entry(forwarded))).collect();
    EgressReport {
        meta: Some(meta),
        pod_ips: [report.pod_ipv4, report.pod_ipv6]
            .iter()
            .filter_map(|address| canonical_ip(address))
            .collect(),
        shared_ports: shared_ports(entries.values().flat_map(|entry| &entry.ports)),
        entries,
        device_ips: device_ips(files),
    }
}
