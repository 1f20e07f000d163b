//! The files that a Pod's Secret and ConfigMap volumes give its containers.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::{Json, Kube};

/// Content by absolute path.
pub(super) type Files = BTreeMap<String, String>;

pub(super) struct Volume<'a> {
    name: &'a Value,
    pub(super) kind: &'static str,
    pub(super) source: &'a str,
    spec: &'a Value,
}

pub(super) fn of(pod: &Value) -> impl Iterator<Item = Volume<'_>> {
    pod.items_at("/spec/volumes").iter().filter_map(|volume| {
        let (kind, source, spec) = match (&volume["secret"], &volume["configMap"]) {
            (Value::Null, Value::Null) => return None,
            (spec, Value::Null) => ("Secret", spec.str_at("/secretName"), spec),
            (_, spec) => ("ConfigMap", spec.str_at("/name"), spec),
        };
        Some(Volume { name: &volume["name"], kind, source, spec })
    })
}

/// The files of each container. `None` if a source or key that is not optional is missing.
pub(super) async fn read(kube: &Kube, pod: &Value) -> Result<Option<Vec<Files>>> {
    let containers = pod.items_at("/spec/containers");
    let mut all = vec![Files::new(); containers.len()];
    for Volume { name, kind, source, spec } in of(pod) {
        let content = kube.find(kind, source).await?.and_then(|source| project(&source, spec));
        let Some(content) = content.or_else(|| (spec["optional"] == true).then(Files::new)) else {
            return Ok(None);
        };
        for (container, files) in containers.iter().zip(&mut all) {
            let mounts = container.items_at("/volumeMounts");
            for mount in mounts.iter().filter(|mount| mount["name"] == *name) {
                let folder = mount.str_at("/mountPath").trim_end_matches('/');
                files.extend(content.iter().map(|(path, text)| (format!("{folder}/{path}"), text.clone())));
            }
        }
    }
    Ok(Some(all))
}

fn project(source: &Value, spec: &Value) -> Option<Files> {
    let items = spec.items_at("/items");
    if items.is_empty() {
        let keys = ["data", "binaryData"].into_iter().filter_map(|field| source[field].as_object()).flatten();
        return keys.map(|(key, _)| Some((key.clone(), source.data(key)?))).collect();
    }
    let files =
        items.iter().map(|item| Some((item.str_at("/path").to_owned(), source.data(item.str_at("/key"))?)));
    files.filter(|file| file.is_some() || spec["optional"] != true).collect()
}

/// Whether the container can create files in `folder`.
pub(super) fn is_writable(pod: &Value, container: &Value, folder: &str) -> bool {
    let is_scratch = |mount: &Value| {
        let has_it = |volume: &Value| volume["name"] == mount["name"] && volume["emptyDir"].is_object();
        mount["readOnly"] != true && pod.items_at("/spec/volumes").iter().any(has_it)
    };
    let covers = |mount: &&Value| Path::new(folder).starts_with(mount.str_at("/mountPath"));
    let mounts = container.items_at("/volumeMounts").iter().filter(covers);
    let innermost = mounts.max_by_key(|mount| mount.str_at("/mountPath").len());
    innermost.map_or(container["securityContext"]["readOnlyRootFilesystem"] != true, is_scratch)
}

/// The files below `folder`, by relative path.
pub(super) fn below(files: &Files, folder: &str) -> Files {
    let prefix = format!("{}/", folder.trim_end_matches('/'));
    files
        .iter()
        .filter_map(|(path, text)| Some((path.strip_prefix(&prefix)?.to_owned(), text.clone())))
        .collect()
}
