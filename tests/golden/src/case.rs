//! The inputs: what a user applies, step by step.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Context, Result, ensure};
use base64::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};
use tailspan_reconcile::simulation::Simulation;
use tailspan_reconcile::{Controller, Resource};

/// Relative to the package under test.
pub const DIRECTORY: &str = "tests/golden";
pub const EXPECTED: &str = ".expected.yaml";
/// Children's names are derived from their parent's UID, so an applied object's is this and its name.
pub const FIXED_UID: &str = "uid-of-";

pub struct Case {
    pub name: String,
    pub(crate) text: String,
    pub(crate) steps: Vec<Step>,
}

/// The service sees all of a step at once.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub about: String,
    /// Restarts the service with these.
    pub flags: Option<Vec<String>>,
    /// New objects, or merge patches.
    #[serde(default)]
    apply: Vec<Value>,
    /// Each as `Kind namespace/name`.
    #[serde(default)]
    delete: Vec<String>,
}

impl Case {
    pub fn all() -> Result<Vec<Self>> {
        let mut cases = Vec::new();
        for entry in fs::read_dir(DIRECTORY)? {
            let file = entry?.file_name().to_string_lossy().into_owned();
            if !file.ends_with(EXPECTED) {
                let text = fs::read_to_string(format!("{DIRECTORY}/{file}"))?;
                let steps = serde_saphyr::from_str(&text).context(file.clone())?;
                cases.push(Self { name: file.trim_end_matches(".yaml").to_owned(), text, steps });
            }
        }
        ensure!(!cases.is_empty(), "{DIRECTORY} has no case");
        Ok(cases)
    }

    /// What any step applies.
    pub fn objects(&self) -> impl Iterator<Item = &Value> {
        self.steps.iter().flat_map(|step| &step.apply)
    }
}

impl Step {
    pub fn apply_to<C: Controller>(&self, cluster: &mut Simulation<C>) -> Result<()> {
        for mut object in self.apply.iter().cloned() {
            let resource = resource(object["kind"].as_str().unwrap_or_default())?;
            let [namespace, name] =
                ["namespace", "name"].map(|key| object["metadata"][key].as_str().unwrap_or_default());
            if cluster.get(resource, namespace, name).is_none() {
                object["metadata"]["uid"] = json!(format!("{FIXED_UID}{name}"));
            }
            // As in a Secret, so that no case holds base64.
            if let Some(Value::Object(files)) = object.as_object_mut().and_then(|it| it.remove("stringData"))
            {
                let field = if resource == Resource::Secret { "data" } else { "binaryData" };
                for (name, text) in files {
                    object[field][name] = json!(text.as_str().map(|text| BASE64_STANDARD.encode(text)));
                }
            }
            cluster.apply(resource, object)?;
        }
        for id in &self.delete {
            let (kind, name) = id.split_once(' ').context("delete takes `Kind namespace/name`")?;
            let (namespace, name) = name.split_once('/').unwrap_or(("", name));
            ensure!(cluster.get(resource(kind)?, namespace, name).is_some(), "{id} does not exist");
            cluster.delete(resource(kind)?, namespace, name)?;
        }
        Ok(())
    }
}

fn resource(kind: &str) -> Result<Resource> {
    Resource::ALL.iter().copied().find(|it| it.kind() == kind).with_context(|| format!("no kind {kind:?}"))
}

/// Ignores the environment, so that a case means the same on every machine.
pub fn parse_flags<A: clap::Args>(flags: &[String]) -> Result<A> {
    let command = A::augment_args(clap::Command::new("golden").no_binary_name(true));
    Ok(A::from_arg_matches(&command.mut_args(|arg| arg.env(None)).try_get_matches_from(flags)?)?)
}

/// The fields of a custom resource's spec that none of `objects` sets.
///
/// A type that is embedded from Kubernetes counts as one field. Its own fields have no description in the CRD.
pub fn missing_fields(kind: &str, objects: &[&Value]) -> Result<BTreeSet<String>> {
    fn visit(path: &str, schema: &Value, values: &[&Value], missing: &mut BTreeSet<String>) {
        if schema["items"].is_object() {
            let items = Vec::from_iter(values.iter().filter_map(|list| list.as_array()).flatten());
            return visit(path, &schema["items"], &items, missing);
        }
        let fields = schema["properties"].as_object().into_iter().flatten();
        for (name, field) in fields.filter(|(_, field)| field["description"].is_string()) {
            let set = Vec::from_iter(values.iter().map(|value| &value[name]).filter(|it| !it.is_null()));
            match set[..] {
                [] => drop(missing.insert(format!("{path}.{name}"))),
                _ => visit(&format!("{path}.{name}"), field, &set, missing),
            }
        }
    }
    let crd = tailspan_resources::crds().into_iter().find(|crd| crd.spec.names.kind == kind);
    let schema = json!(crd.with_context(|| format!("no CRD for {kind}"))?.spec.versions[0].schema);
    let specs = Vec::from_iter(objects.iter().filter(|it| it["kind"] == kind).map(|it| &it["spec"]));
    ensure!(!specs.is_empty(), "no case in {DIRECTORY} has a {kind}");
    let mut missing = BTreeSet::new();
    visit("spec", &schema["openAPIV3Schema"]["properties"]["spec"], &specs, &mut missing);
    Ok(missing)
}
