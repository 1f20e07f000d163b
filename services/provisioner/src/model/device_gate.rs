//! The one way to delete or change a device. The device is read first, and must prove to be ours.
//!
//! A plan makes a [`DeviceRequest`], and [`DeviceRequest::decide`] turns the tailnet's answers into an [`Outcome`].
//! Only an outcome holds a [`DeviceCall`].

use serde_json::json;
use tailspan_formats::recorder::Description;
use tailspan_reconcile::{Event, Failure, Ref, Write};
use tailspan_resources::names;
use tailspan_tailnet::Device;

use super::check::Succession;
use super::config_write::Mint;
use super::device_record::{Identity, Record};
use super::settings::Settings;

#[derive(Debug, PartialEq)]
pub struct DeviceRequest {
    pub change: Change,
    /// The name of the replica's Pod.
    pub pod: String,
    /// The devices that may be the replica's: the recorded one, and the one that its state names.
    pub candidates: Vec<Identity>,
    pub record: Option<Record>,
    /// The parent, for Events.
    pub about: Option<Ref>,
}

#[derive(Debug, PartialEq)]
pub enum Change {
    Record {
        if_own: Box<Write>,
        if_absent: Box<Write>,
        if_foreign: Box<Write>,
    },
    /// Notes the device's name and addresses on the state Secret, for a program that does not report them.
    Describe {
        state: Ref,
        held: Option<Description>,
    },
    /// For a replica whose Pod has gone. While `waits`, a device that is still connected holds the plan up.
    Delete {
        waits: bool,
        reason: &'static str,
    },
    Retag {
        tags: Vec<String>,
        reason: &'static str,
    },
    /// Changes the installation's tag, and leaves the others as they are.
    SwapTag {
        old: Option<String>,
        new: Option<String>,
    },
    /// The candidate is a predecessor's, and was found dead with this name.
    FreeName(String, Box<Succession>),
    /// Names the device after this hostname of its own, unless the name is taken.
    TakeName(String),
    /// Gives the device this name again if it has it. Headscale does not always tell a proxy the first time.
    RepeatName(String),
    /// With `None`, the device is named after its hostname again.
    Rename(Option<String>),
    /// The proxy asks for a key, which would cost it its identity. `mint` happens only if the device is lost.
    Reissue {
        clear_request: Box<Write>,
        restart: Option<Box<Write>>,
        mint: Box<Mint>,
    },
    RestartIfOffline(Box<Write>),
}

#[derive(Debug, PartialEq)]
pub struct DeviceCall {
    pub id: String,
    /// As it was read.
    pub device: Device,
    pub edit: Edit,
    /// For the log.
    pub reason: &'static str,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    Delete,
    Retag(Vec<String>),
    Rename(String),
    TakeName(String),
}

/// What is to be done, in this order.
#[derive(Debug, Default)]
pub struct Outcome {
    pub calls: Vec<DeviceCall>,
    pub writes: Vec<Write>,
    pub mint: Option<Box<Mint>>,
    pub events: Vec<Event>,
}

impl Change {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Record { .. } => "record a device",
            Self::Describe { .. } => "describe a device",
            Self::Delete { .. } => "delete a device",
            Self::FreeName(..) => "delete a predecessor's device",
            Self::Retag { .. } | Self::SwapTag { .. } => "retag a device",
            Self::Rename(_) | Self::TakeName(_) | Self::RepeatName(_) => "rename a device",
            Self::Reissue { .. } | Self::RestartIfOffline(_) => "check a device whose login failed",
        }
    }
}

impl DeviceRequest {
    /// `found` has what the tailnet holds under the ID of each candidate. `listed` has all devices, for
    /// [`Change::FreeName`] alone.
    pub fn decide(
        self,
        settings: &Settings,
        found: &[Option<Device>],
        listed: &[Device],
    ) -> Result<Outcome, Failure> {
        let Self { change, candidates, record, about, .. } = self;
        let answers = || candidates.iter().zip(found).filter_map(|(it, found)| Some((it, found.as_ref()?)));
        let mut own: Vec<_> =
            answers().filter(|(it, device)| it.is(device)).map(|(it, device)| (&it.id, device)).collect();
        own.dedup();
        let foreign = answers().find(|(it, _)| own.iter().all(|(id, _)| **id != it.id));

        let call = |(id, device): &(&String, &Device), edit, reason| DeviceCall {
            id: id.to_string(),
            device: (*device).clone(),
            edit,
            reason,
        };
        let mut outcome = Outcome::default();
        let mut warnings = Vec::from_iter(foreign.map(|(device, _)| (MISMATCH, mismatch(&device.id))));
        match change {
            Change::Record { if_own, if_absent, if_foreign } => outcome.writes.push(match foreign {
                _ if !own.is_empty() => *if_own,
                Some(_) => *if_foreign,
                None => *if_absent,
            }),
            Change::Describe { state, held } => {
                let Device { name, hostname, addresses, .. } =
                    own.first().map(|(_, it)| (*it).clone()).unwrap_or_default();
                let id = candidates.last().map(|it| it.id.clone()).unwrap_or_default();
                let description = Description { id, name, hostname, addresses };
                // A device that has gone keeps its last description, and the periodic check says what happened.
                if held.is_none_or(|held| held != description && !own.is_empty()) {
                    let annotations = json!({names::DEVICE_DESCRIPTION: json!(description).to_string()});
                    outcome
                        .writes
                        .push(Write::patch(state, json!({"metadata": {"annotations": annotations}})));
                }
            }
            Change::Delete { waits, reason } => {
                let is_restored = record.as_ref().is_some_and(|it| it.is_from_another_cluster(settings));
                for found @ (_, device) in &own {
                    let left =
                        |why| (LEFT, format!("device {} stays on the tailnet, because {why}", device.name));
                    match device.is_connected {
                        _ if is_restored => {
                            warnings.push(left("it belongs to the cluster that this one was restored from"))
                        }
                        true if waits => return Err(Failure::Stale),
                        true => warnings.push(left(
                            "it is still connected though its Pod has gone, so it runs elsewhere",
                        )),
                        false => outcome.calls.push(call(found, Edit::Delete, reason)),
                    }
                }
                let elsewhere = record.filter(|it| {
                    own.is_empty() && !it.device.id.is_empty() && it.login_server != settings.login_server
                });
                warnings.extend(elsewhere.map(|Record { device, login_server, .. }| {
                    (
                        LEFT,
                        format!(
                            "device {} stays on {login_server}, which is no longer the login server",
                            device.id
                        ),
                    )
                }));
            }
            Change::Retag { tags, reason } => {
                outcome.calls.extend(own.iter().map(|found| call(found, Edit::Retag(tags.clone()), reason)))
            }
            Change::SwapTag { old, new } => {
                for found @ (_, device) in &own {
                    let others = device
                        .tags
                        .iter()
                        .filter(|tag| ![&old, &new].iter().any(|it| it.as_ref() == Some(tag)));
                    let tags = Vec::from_iter(others.chain(&new).cloned());
                    // A device cannot lose its last tag.
                    if !tags.is_empty() {
                        outcome.calls.push(call(found, Edit::Retag(tags), "installation's tag changed"));
                    }
                }
            }
            Change::FreeName(name, succession) => {
                let dead = own.iter().filter(|(_, device)| {
                    is_still_dead(&name, device) && succession.has_dead_tags(device, listed)
                });
                outcome
                    .calls
                    .extend(dead.map(|found| call(found, Edit::Delete, "dead predecessor had the name")));
            }
            Change::TakeName(name) => {
                let others = own.iter().filter(|(_, device)| device.label() != name);
                outcome.calls.extend(
                    others.map(|found| call(found, Edit::TakeName(name.clone()), "name became free")),
                );
            }
            Change::RepeatName(name) => {
                let named = own.iter().filter(|(_, device)| device.label() == name);
                outcome.calls.extend(named.map(|found| {
                    call(found, Edit::TakeName(name.clone()), "proxy had not heard of its name")
                }));
            }
            Change::Rename(name) => {
                let reason = if name.is_some() { "moving to a group" } else { "move to a group called off" };
                let edit = Edit::Rename(name.unwrap_or_default());
                outcome.calls.extend(own.iter().map(|found| call(found, edit.clone(), reason)));
            }
            Change::Reissue { clear_request, restart, mint } => {
                match own.iter().find(|(_, it)| !it.has_expired) {
                    Some((_, device)) => {
                        outcome.writes.push(*clear_request);
                        // A connected proxy made the request before its last restart.
                        if let Some(restart) = restart.filter(|_| !device.is_connected) {
                            outcome.writes.push(*restart);
                            warnings.push((LOGIN_FAILED, login_failed(&device.name)));
                        }
                    }
                    None => {
                        // The proxy forgets its device as soon as it sees the new key.
                        outcome.calls.extend(own.iter().map(|found| call(found, Edit::Delete, "expired")));
                        outcome.mint = Some(mint);
                    }
                }
            }
            Change::RestartIfOffline(restart) => {
                if let Some((_, device)) = own.first().filter(|(_, device)| !device.is_connected) {
                    outcome.writes.push(*restart);
                    warnings.push((LOGIN_FAILED, login_failed(&device.name)));
                }
            }
        }
        for (reason, message) in warnings {
            tracing::warn!(reason, "{message}");
            outcome.events.extend(about.clone().map(|about| Event::new(about, true, reason, message)));
        }
        Ok(outcome)
    }
}

/// Whether a predecessor's device that was found dead under `name` is still so, now that it has been read again.
pub fn is_still_dead(name: &str, device: &Device) -> bool {
    !device.is_connected && device.label() == name
}

pub const MISMATCH: &str = "DeviceMismatch";
const LEFT: &str = "DeviceLeft";
const LOGIN_FAILED: &str = "LoginFailed";

pub fn mismatch(id: &str) -> String {
    let id: String = id.chars().take(64).collect();
    format!(
        "the proxy's state names device {id}, which the tailnet does not know as this proxy; that device is left \
         alone. The Secret was changed, or the control server was rebuilt"
    )
}

fn login_failed(device: &str) -> String {
    format!(
        "the proxy could not log in, but its device {device} is in order, so it restarts as the same device; if \
         this goes on, see the Pod's log, or delete the device from the tailnet to get a new one"
    )
}
