//! Every object that the provisioner writes, against the files in `tests/golden`.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use tailspan_golden::{Case, Subject, check, missing_fields, parse_flags};
use tailspan_provisioner::{Args, Provisioner, Settings};
use tailspan_reconcile::Resource;
use tailspan_reconcile::simulation::{NAMESPACE, Simulation};
use tailspan_resources::{Managed, OwningController, names};

use crate::world::{World, data, name};

/// The keys of a Secret that a proxy writes.
const PROXY_STATE: [&str; 10] = [
    "_current-profile",
    "_machinekey",
    "device_fqdn",
    "device_id",
    "device_ips",
    "https_endpoint",
    "ingress-config.json",
    "pod_uid",
    "profile",
    "profile-own",
];

#[derive(clap::Args)]
struct Flags {
    #[command(flatten)]
    proxies: Args,
    #[arg(long, default_value = "cluster.local")]
    cluster_domain: String,
    #[arg(long)]
    login_server: Option<String>,
    /// For the proxies: they start, and write nothing.
    #[arg(long)]
    block_logins: bool,
}

impl Subject for World {
    type Controller = Provisioner;

    fn create() -> Self {
        let world = Self::new();
        world.tailnet.add_further("blue");
        world
    }

    fn cluster(&mut self) -> &mut Simulation<Provisioner> {
        &mut self.cluster
    }

    fn configure(&mut self, flags: &[String]) -> Result<()> {
        let Flags { proxies, cluster_domain, login_server, block_logins } = parse_flags(flags)?;
        let settings = proxies.resolve(NAMESPACE, &cluster_domain, login_server.as_deref())?;
        self.logins_blocked = block_logins;
        self.cluster.restart(Provisioner::offline(Settings {
            cluster_id: "this".to_owned(),
            version: "1.2.3",
            ..settings
        }))
    }

    /// A Tailscale Service is verified five minutes after it was registered.
    fn come_to_rest(&mut self) -> Result<()> {
        for _ in 0..2 {
            self.rest();
            for state in self.children(Resource::Secret).iter().filter(|it| data(it, "device_id").is_some()) {
                self.write_state(name(state), json!({"device_ips": r#"["100.64.0.1","fd7a:115c:a1e0::9"]"#}));
            }
            self.cluster.advance(Duration::from_secs(330))?;
        }
        self.rest();
        Ok(())
    }

    fn trim(resource: Resource, object: &mut Value) {
        if resource == Resource::StatefulSet {
            object["status"] = Value::Null;
        } else if resource == Resource::Secret && name(object) == "tailspan-owner" {
            *object = Value::Null;
        } else if resource == Resource::Secret {
            let files = object.get_mut("data").and_then(Value::as_object_mut);
            files.into_iter().for_each(|files| files.retain(|key, _| !PROXY_STATE.contains(&key.as_str())));
        } else if resource == Resource::Pod {
            let conditions = object["status"]["conditions"].as_array().into_iter().flatten();
            let ours = Vec::from_iter(conditions.filter(|condition| condition["type"] != "Ready"));
            *object = if ours.is_empty() { Value::Null } else { json!({"status": {"conditions": ours}}) };
        }
    }
}

#[test]
fn every_object_is_as_in_the_golden_files() -> Result<()> {
    check::<World>()
}

#[test]
fn every_field_of_a_parent_is_in_a_case() -> Result<()> {
    let cases = Case::all()?;
    let objects = Vec::from_iter(cases.iter().flat_map(Case::objects));
    let is_ours = |facts: Managed| facts.controller == OwningController::Provisioner;
    let parents =
        Resource::ALL.iter().filter(|it| it.custom().is_some() && it.managed().is_some_and(is_ours));
    for kind in parents.filter(|it| **it != Resource::ProxyClass).map(|it| it.kind()) {
        assert_eq!(missing_fields(kind, &objects)?, [].into(), "no case sets these fields of a {kind}");
    }
    Ok(())
}

#[test]
fn every_field_of_a_class_is_in_a_case_for_each_shape_of_pod() -> Result<()> {
    let shape_of = |parent: &Value| match parent["spec"]["type"].as_str() {
        _ if parent["kind"] != "ProxyGroup" => "a standalone proxy",
        Some("kube-apiserver") => "an API server proxy",
        _ => "a group",
    };
    let cases = Case::all()?;
    for shape in ["a standalone proxy", "a group", "an API server proxy"] {
        let is_used = |case: &Case, class: &Value| {
            case.objects().filter(|parent| shape_of(parent) == shape).any(|parent| {
                [&parent["spec"]["proxyClass"], &parent["metadata"]["annotations"][names::PROXY_CLASS]]
                    .contains(&&class["metadata"]["name"])
            })
        };
        let classes = cases.iter().flat_map(|case| case.objects().filter(move |class| is_used(case, class)));
        let missing = missing_fields("ProxyClass", &Vec::from_iter(classes))?;
        assert_eq!(missing, [].into(), "no case sets these fields for {shape}");
    }
    Ok(())
}
