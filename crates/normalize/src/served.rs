//! What belongs to the Tailscale Services of groups: claims, config, reports, certificates and backends.

use std::collections::BTreeMap;

use kube::core::DynamicObject;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tailspan_formats::ingress::{self, MAPPINGS_FILE, SERVE_FILE, ServeFile, claim as key, entry_text};
use tailspan_proto::{
    BackendSlice, Certificate, Claim, ClaimPhase, EndpointSlice, IngressConfig, IngressReport, Kinded, Meta,
    ProxySecret,
};

use crate::common::{Files, Result, canonical_ip, child_meta, meta, part, text};

pub fn claim(object: &DynamicObject) -> Result<Claim> {
    let data: BTreeMap<String, String> = part(object, "data")?;
    let field = |key: &str| data.get(key).cloned().unwrap_or_default();
    let list = |key: &str| field(key).split_terminator(',').map(str::to_owned).collect();
    let phase = match field(key::PHASE).as_str() {
        key::VETTED => ClaimPhase::Vetted,
        key::REGISTERED => ClaimPhase::Registered,
        key::VERIFIED => ClaimPhase::Verified,
        key::LEAVING => ClaimPhase::Leaving,
        _ => ClaimPhase::Unspecified,
    };
    Ok(Claim {
        meta: Some(child_meta(object)),
        service: field(key::SERVICE),
        phase: phase.into(),
        proxy_group: field(key::GROUP),
        former_group: field(key::FORMER_GROUP),
        domain: field(key::DOMAIN),
        owner: field(key::OWNER),
        ports: list(key::PORTS),
        tags: list(key::TAGS),
        addresses: list(key::ADDRESSES),
        serve_json: field(key::SERVE),
        mapping_json: field(key::MAPPING),
        cluster: field(key::CLUSTER),
        tailnet: field(key::TAILNET),
        approved_group: field(key::APPROVED_GROUP),
        drift: field(key::DRIFT),
        shared_settings: field(key::SHARED_SETTINGS),
    })
}

pub fn config(meta: Meta, files: &Files) -> IngressConfig {
    let served = parse::<ServeFile>(files, SERVE_FILE).map(|file| file.services);
    let mappings = parse(files, MAPPINGS_FILE);
    IngressConfig {
        meta: Some(meta),
        corrupt: served.is_none() || mappings.is_none(),
        served: entries(served.unwrap_or_default()),
        mappings: entries(mappings.unwrap_or_default()),
    }
}

/// `None` if the file does not parse. A missing or empty one says nothing, as it does to a proxy.
fn parse<T: DeserializeOwned + Default>(files: &Files, name: &str) -> Option<T> {
    let Some(bytes) = files.get(name).filter(|bytes| !bytes.is_empty()) else { return Some(T::default()) };
    serde_json::from_slice::<Option<T>>(bytes).ok().map(Option::unwrap_or_default)
}

fn entries(all: BTreeMap<String, Value>) -> BTreeMap<String, String> {
    all.into_iter().map(|(service, entry)| (service, entry_text(entry))).collect()
}

pub fn report(state: &ProxySecret, files: &Files) -> IngressReport {
    let echo: ingress::Report = parse(files, MAPPINGS_FILE).unwrap_or_default();
    let profile: Value = parse(files, &text(files, "_current-profile")).unwrap_or_default();
    let listed = profile["AdvertiseServices"].as_array().into_iter().flatten();
    let mut advertised: Vec<_> = listed.filter_map(Value::as_str).map(str::to_owned).collect();
    advertised.sort();
    let domain = state.device_fqdn.split_once('.').filter(|_| state.failed_key_digest.is_none());
    IngressReport {
        meta: state.meta.clone(),
        pod_uid: state.pod_uid.clone(),
        tailnet_domain: domain.map(|(_, domain)| domain.to_owned()).unwrap_or_default(),
        https_endpoint: state.https_endpoint.clone(),
        advertised,
        mappings: entries(echo.configs),
        pod_ips: [echo.pod_ipv4, echo.pod_ipv6].iter().filter_map(|address| canonical_ip(address)).collect(),
    }
}

pub fn certificate(meta: Meta, files: &Files) -> Certificate {
    let issued = ["tls.crt", "tls.key"].iter().all(|key| files.get(*key).is_some_and(|pem| !pem.is_empty()));
    let (not_before, not_after) = files.get("tls.crt").and_then(|pem| validity(pem)).unwrap_or_default();
    Certificate { meta: Some(meta), issued, not_before, not_after }
}

/// The validity of the first certificate in a chain, which is the server's own.
fn validity(chain: &[u8]) -> Option<(i64, i64)> {
    let (_, pem) = x509_parser::pem::parse_x509_pem(chain).ok()?;
    let certificate = pem.parse_x509().ok()?;
    let validity = certificate.validity();
    Some((validity.not_before.timestamp(), validity.not_after.timestamp()))
}

/// The generation is left out, so that endpoints which come and go are no change while one is ready.
pub fn backend_slice(object: &DynamicObject, slice: &EndpointSlice) -> Option<BackendSlice> {
    (slice.meta().parent.is_none() && !slice.service.is_empty()).then(|| BackendSlice {
        meta: Some(Meta { generation: 0, ..meta(object) }),
        service: slice.service.clone(),
        has_ready_endpoint: slice.has_ready_endpoint(),
    })
}
