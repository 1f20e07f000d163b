//! Effects in words, for a person who compares what two replicas would do.

use super::config_write::Mint;
use super::device_gate::{Change, DeviceRequest};
use super::effect::{Call, Effect};
use super::service_request::{Action, ServiceRequest};

impl Effect {
    /// One line with the names and values involved. An effect holds no auth key, so the line cannot either.
    pub fn describe(&self) -> String {
        match self {
            Self::KeepKey(config) => {
                format!("rewrite the config in {}, keeping its auth key", config.write.target().key.name)
            }
            Self::Relabel { secret, .. } => format!("give {secret} its labels back, if it exists"),
            Self::Inherit(write) => {
                format!("create {}, with the Tailscale operator's device if there is one", write.target())
            }
            Self::Resolve(lookup) => format!("look up {} for {}", lookup.hostname, lookup.service),
            Self::Tailnet(tailnet, call) => {
                let line = match &**call {
                    Call::MintKey(request) => mint(request),
                    Call::RevokeKey(secret) => format!("revoke the auth key in {}", secret.key.name),
                    Call::Device(request) => device(request),
                    Call::Service(request) => service(request),
                    Call::Check(_) => self.to_string(),
                };
                match tailnet.name() {
                    "" => line,
                    name => format!("{line}, on Tailnet {name}"),
                }
            }
        }
    }
}

fn mint(Mint { config, tags, is_ephemeral, .. }: &Mint) -> String {
    let key = if *is_ephemeral { "an ephemeral auth key" } else { "an auth key" };
    format!("mint {key} for {} with the tags {}", config.write.target().key.name, tags.join(","))
}

fn device(DeviceRequest { change, pod, .. }: &DeviceRequest) -> String {
    match change {
        Change::Record { .. } => format!("record the device of {pod}"),
        Change::Describe { .. } => format!("note the name and addresses of the device of {pod}"),
        Change::Delete { reason, .. } => format!("delete the device of {pod} ({reason})"),
        Change::Retag { tags, .. } => format!("retag the device of {pod} to {}", tags.join(",")),
        Change::SwapTag { old, new } => {
            let [old, new] = [old, new].map(|tag| tag.as_deref().unwrap_or("none"));
            format!("change the installation's tag on the device of {pod} from {old} to {new}")
        }
        Change::FreeName(name, _) => {
            format!("delete the dead device {name}, so that {pod} can have its name")
        }
        Change::TakeName(name) => format!("name the device of {pod} {name}, if that is free"),
        Change::RepeatName(name) => format!("tell {pod} again if its device is named {name}"),
        Change::Rename(Some(name)) => format!("rename the device of {pod} to {name}"),
        Change::Rename(None) => format!("name the device of {pod} after its hostname again"),
        Change::Reissue { mint: key, .. } => format!("if {pod} has lost its device, {}", mint(key)),
        Change::RestartIfOffline(_) => format!("restart {pod} if its device is offline"),
    }
}

fn service(ServiceRequest { action, hostname, .. }: &ServiceRequest) -> String {
    match action {
        Action::Vet => format!("check that svc:{hostname} can be registered"),
        Action::Register { definition, .. } => {
            let (ports, tags) = (definition.ports.join(","), definition.tags.join(","));
            format!("register svc:{hostname} with the ports {ports} and the tags {tags}")
        }
        Action::CheckApproval { group, .. } => {
            format!("check that ProxyGroup {group} may host svc:{hostname}")
        }
        Action::Release { .. } => format!("release svc:{hostname}"),
    }
}
