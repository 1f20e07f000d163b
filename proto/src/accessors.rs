//! Plain readings of the messages. What Tailspan makes of them is in the crate `tailspan-resources`.

use std::{fmt, net::IpAddr};

use crate::{
    Claim, Condition, EgressEntry, EndpointSlice, Family, Ingress, IngressBackend, LoadBalancer, Meta, Pod,
    Problem, Service, Target,
};

/// The one service that may write a Service's finalizer, `externalName` and conditions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OwningController {
    Egress,
    Provisioner,
}

impl Service {
    pub fn owning_controller(&self) -> OwningController {
        if self.target.is_some() && !self.proxy_group.is_empty() {
            OwningController::Egress
        } else {
            OwningController::Provisioner
        }
    }

    /// Whether it asks to be reachable from the tailnet, default-load-balancer mode aside.
    pub fn is_exposed(&self) -> bool {
        self.expose || self.load_balancer() == LoadBalancer::Tailscale
    }

    /// Whether `externalName` leads to this child, under any cluster domain.
    pub fn points_at(&self, child: &Meta) -> bool {
        self.external_name.split('.').take(3).eq([child.name.as_str(), child.namespace.as_str(), "svc"])
    }
}

impl Meta {
    /// The resource version as a number. Versions are comparable within one Kubernetes resource.
    pub fn version(&self) -> u128 {
        self.resource_version.parse().unwrap_or(0)
    }

    pub fn has_finalizer(&self, finalizer: &str) -> bool {
        self.finalizers.iter().any(|held| held == finalizer)
    }
}

impl Family {
    pub fn of(address: &str) -> Self {
        match address.parse() {
            Ok(IpAddr::V4(_)) => Self::Ipv4,
            Ok(IpAddr::V6(_)) => Self::Ipv6,
            Err(_) => Self::Unspecified,
        }
    }

    /// The first of `addresses` in this family.
    pub fn pick(self, addresses: &[String]) -> Option<&str> {
        addresses.iter().map(String::as_str).find(|address| Self::of(address) == self)
    }
}

impl Target {
    /// The spelling that users' targets have in the stream.
    pub fn canonical(&self) -> Self {
        Self {
            ip: self.ip.parse::<IpAddr>().map_or_else(|_| self.ip.clone(), |ip| ip.to_string()),
            fqdn: self.fqdn.trim_end_matches('.').to_ascii_lowercase(),
        }
    }
}

impl EgressEntry {
    /// The most bytes that this entry takes as JSON. A report has the target's two addresses where the
    /// config has the health URL.
    pub fn weight(&self, key: &str) -> u64 {
        const FRAME: usize = 77;
        const PER_PORT: usize = 56;
        const TWO_ADDRESSES: usize = 60;
        let target = self.target.as_ref().map_or(0, |target| target.ip.len() + target.fqdn.len());
        (FRAME + key.len() + target + self.health_url.len().max(TWO_ADDRESSES) + PER_PORT * self.ports.len())
            as u64
    }
}

impl Claim {
    /// The group that it names and, during a move, the one that still serves it.
    pub fn groups(&self) -> impl Iterator<Item = &str> {
        [self.proxy_group.as_str(), &self.former_group].into_iter().filter(|group| !group.is_empty())
    }
}

impl Pod {
    /// Whether traffic may be sent to it. One that waits for a gate counts, as traffic is what opens the gate.
    pub fn can_serve(&self) -> bool {
        let is_deleting = self.meta.as_ref().is_some_and(|meta| meta.deleting);
        (self.ready || self.waits_for_gates) && !self.device_lost && !is_deleting
    }
}

impl Ingress {
    /// The backends of its paths, then the default one.
    pub fn backends(&self) -> impl Iterator<Item = &IngressBackend> {
        let paths = self.rules.iter().flat_map(|rule| &rule.paths);
        paths.filter_map(|path| path.backend.as_ref()).chain(&self.default_backend)
    }
}

impl EndpointSlice {
    pub fn has_ready_endpoint(&self) -> bool {
        self.endpoints.iter().any(|endpoint| endpoint.ready)
    }
}

impl Problem {
    pub fn new(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self { field: field.into(), message: message.into() }
    }

    /// The first few problems on one line, for a condition or an Event.
    pub fn join(problems: &[Problem]) -> String {
        const SHOWN: usize = 10;
        let rest = (problems.len() > SHOWN).then(|| format!("and {} more", problems.len() - SHOWN));
        problems.iter().take(SHOWN).map(Problem::to_string).chain(rest).collect::<Vec<_>>().join("; ")
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.field, self.message)
    }
}

pub fn find_condition<'a>(conditions: &'a [Condition], kind: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.r#type == kind)
}

pub fn is_true(conditions: &[Condition], kind: &str) -> bool {
    find_condition(conditions, kind).is_some_and(|condition| condition.status == "True")
}
