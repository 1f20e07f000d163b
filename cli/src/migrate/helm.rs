//! Helm's marks on an object, and its record of a release.
//!
//! `helm uninstall` deletes what the recorded manifest lists, and looks for its `keep` annotation there, not on
//! the live object. So sparing an object means editing the record.

use std::io::{Read, Write};

use anyhow::{Context, Result, ensure};
use base64::prelude::*;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use super::procedure::{Change, Kind, Listing, Object, Query};

pub const RELEASE_NAME: &str = "meta.helm.sh/release-name";
pub const RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";
pub const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
pub const POLICY: &str = "helm.sh/resource-policy";
const SEPARATOR: &str = "\n---\n";
/// A record is at most 1 MiB packed, and real ones unpack to about ten times that.
const MAX_RECORD_BYTES: u64 = 64 << 20;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    pub namespace: String,
    pub name: String,
}

impl Release {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.to_owned(), name: name.to_owned() }
    }

    pub fn of(object: &Object) -> Option<Self> {
        let name = Some(object.annotation(RELEASE_NAME)).filter(|name| !name.is_empty())?;
        Some(Self::new(object.annotation(RELEASE_NAMESPACE), name))
    }

    pub fn query(&self) -> Query {
        Query::all(Kind::Secret).within(&self.namespace).labelled(&format!("owner=helm,name={}", self.name))
    }

    /// The release's Secrets, one for each revision. A rollback can make any of them current.
    pub fn records<'a>(&'a self, listing: &'a Listing) -> impl Iterator<Item = &'a Object> {
        listing.all(Kind::Secret).filter(|secret| {
            secret.namespace() == self.namespace
                && secret.label("owner") == "helm"
                && secret.label("name") == self.name
        })
    }
}

/// The change, if one is needed, after which uninstalling this revision leaves `objects` alone. One without a name
/// stands for all of its kind.
pub fn spare(record: &Object, objects: &[&Object]) -> Result<Option<Change>> {
    let mut release = unpack(record.text("/data/release"))?;
    let manifest = release["manifest"].as_str().context("it has no manifest")?;
    let documents: Vec<_> = manifest.split(SEPARATOR).map(|text| (text, kept(text, objects))).collect();
    let count = documents.iter().filter(|(_, edited)| edited.is_some()).count();
    if count == 0 {
        return Ok(None);
    }
    let texts: Vec<_> = documents.iter().map(|(text, edited)| edited.as_deref().unwrap_or(text)).collect();
    release["manifest"] = json!(texts.join(SEPARATOR));
    let summary = format!("mark {count} of its objects to be kept");
    Ok(Some(Change::patch(record, summary, json!({"data": {"release": pack(&release)?}}))))
}

/// The document with the annotation, if it is one of `objects` and lacks that.
fn kept(text: &str, objects: &[&Object]) -> Option<String> {
    let mut document: Value = serde_saphyr::from_str(text).ok()?;
    let metadata = &document["metadata"];
    let is_it = |object: &&Object| {
        document["kind"] == object.kind.name
            && (object.name().is_empty() || metadata["name"] == object.name())
            && metadata["namespace"]
                .as_str()
                .is_none_or(|it| object.namespace().is_empty() || it == object.namespace())
    };
    if !objects.iter().any(is_it) || metadata["annotations"][POLICY] == "keep" {
        return None;
    }
    json_patch::merge(&mut document, &json!({"metadata": {"annotations": {POLICY: "keep"}}}));
    Some(format!("{}\n", serde_saphyr::to_string(&document).ok()?))
}

/// Helm's base64 of gzip of JSON, inside the Secret's own base64.
pub fn unpack(data: &str) -> Result<Value> {
    let packed = BASE64_STANDARD.decode(BASE64_STANDARD.decode(data)?)?;
    let mut text = Vec::new();
    GzDecoder::new(packed.as_slice()).take(MAX_RECORD_BYTES).read_to_end(&mut text)?;
    ensure!((text.len() as u64) < MAX_RECORD_BYTES, "it unpacks to 64 MiB or more");
    Ok(serde_json::from_slice(&text)?)
}

pub fn pack(release: &Value) -> Result<String> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::best());
    packer.write_all(release.to_string().as_bytes())?;
    Ok(BASE64_STANDARD.encode(BASE64_STANDARD.encode(packer.finish()?)))
}
