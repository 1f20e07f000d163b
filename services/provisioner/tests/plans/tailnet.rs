//! The simulated tailnet, and what the provisioner's effects do to it.

use std::collections::BTreeMap;

use anyhow::Context;
use tailspan_formats::tailscaled::AuthKey;
use tailspan_provisioner::{DeviceCall, Effect, Provisioner};
use tailspan_reconcile::{
    Failure, Resource, Step,
    simulation::{NAMESPACE, Simulation},
};
use tailspan_tailnet::Device;

use crate::world::key_in;

#[derive(Default)]
pub struct Tailnet {
    pub minted: usize,
    /// Keys that are neither used nor revoked, with their tags.
    pub keys: BTreeMap<String, Vec<String>>,
    /// By ID, with their tags.
    pub devices: BTreeMap<String, Vec<String>>,
    /// By ID, names that stand in for the hostname.
    pub names: BTreeMap<String, String>,
    pub expired: Vec<String>,
    pub connected_elsewhere: Vec<String>,
    pub services: crate::ha::Services,
    pub control_is_down: bool,
    pub api_is_down: bool,
    /// The credentials are for a tailnet that has none of these devices.
    pub api_is_elsewhere: bool,
    pub lists: usize,
    pub machines: usize,
    /// By UID, the device that each Pod logged in as.
    pub running_pods: BTreeMap<String, String>,
    /// By UID, the key with which each Pod failed.
    pub waiting_pods: BTreeMap<String, String>,
    machine_keys: BTreeMap<String, String>,
}

impl Tailnet {
    pub fn add_foreign(&mut self, id: &str) {
        self.devices.insert(id.to_owned(), Vec::new());
        self.machine_keys.insert(id.to_owned(), "mkey:foreign".to_owned());
    }

    pub fn log_in(&mut self, machine_key: &str, auth_key: &str) -> Option<String> {
        if self.control_is_down {
            return None;
        }
        if let Some(id) = self.devices.keys().find(|id| self.machine_keys[*id] == machine_key) {
            return Some(id.clone()).filter(|id| !self.expired.contains(id));
        }
        let id = format!("device-of-{auth_key}");
        self.devices.insert(id.clone(), self.keys.remove(auth_key)?);
        self.machine_keys.insert(id.clone(), machine_key.to_owned());
        Some(id)
    }

    fn device(&self, cluster: &Simulation<Provisioner>, id: &String) -> Option<Device> {
        let runs_it = |pod: &&serde_json::Value| {
            self.running_pods.get(pod["metadata"]["uid"].as_str().unwrap()) == Some(id)
        };
        Some(Device {
            tags: self.devices.get(id).filter(|_| !self.api_is_elsewhere)?.clone(),
            id: id.clone(),
            machine_key: self.machine_keys[id].clone(),
            is_connected: self.connected_elsewhere.contains(id)
                || cluster.list(Resource::Pod).iter().any(runs_it),
            has_expired: self.expired.contains(id),
            ..Device::default()
        })
    }
}

pub fn perform(
    cluster: &mut Simulation<Provisioner>,
    tailnet: &mut Tailnet,
    effect: Effect,
) -> anyhow::Result<()> {
    let stored_key =
        |secret: &str| cluster.get(Resource::Secret, NAMESPACE, secret).and_then(key_in).context("no key");
    match effect {
        Effect::KeepKey(write) => {
            let key = AuthKey(stored_key(&write.target.key.name)?);
            cluster.write(write.with_key(Some(&key)))?;
        }
        Effect::Relabel { secret, metadata } => cluster.relabel(&secret, &metadata)?,
        _ if tailnet.api_is_down => return Err(Failure::transient("TailnetUnavailable", "no answer").into()),
        Effect::MintKey { write, tags } => {
            let (replaced, key) = (stored_key(&write.target.key.name), format!("key-{}", tailnet.minted + 1));
            cluster.write(write.with_key(Some(&AuthKey(key.clone()))))?;
            tailnet.minted += 1;
            tailnet.keys.remove(&replaced.unwrap_or_default());
            tailnet.keys.insert(key, tags);
        }
        Effect::TailnetService(request) => crate::ha::perform(cluster, &mut tailnet.services, request)?,
        Effect::RevokeKey(secret) => drop(tailnet.keys.remove(&stored_key(&secret.key.name)?)),
        Effect::CheckTailnet(check) => {
            tailnet.lists += 1;
            let listed: Vec<_> =
                tailnet.devices.keys().filter_map(|id| tailnet.device(cluster, id)).collect();
            check
                .report(Ok(&check.suspects(&listed)))
                .into_iter()
                .try_for_each(|write| cluster.write(write))?;
        }
        Effect::Device(request) => {
            let found: Vec<_> = request.candidates.iter().map(|it| tailnet.device(cluster, &it.id)).collect();
            let outcome = request.decide(cluster.controller().settings(), &found)?;
            for call in outcome.calls {
                match call {
                    DeviceCall::Delete { id } => drop(tailnet.devices.remove(&id)),
                    DeviceCall::Retag { id, tags } => drop(tailnet.devices.insert(id, tags)),
                    DeviceCall::Rename { id, name } if name.is_empty() => drop(tailnet.names.remove(&id)),
                    DeviceCall::Rename { id, name } => drop(tailnet.names.insert(id, name)),
                }
            }
            for step in outcome.steps {
                match step {
                    Step::Effect(effect) => perform(cluster, tailnet, effect)?,
                    Step::Write(write) => cluster.write(write)?,
                    Step::Event(event) => cluster.events.push(event),
                    other => panic!("{other}"),
                }
            }
        }
    }
    Ok(())
}
