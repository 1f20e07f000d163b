//! The one way to build a proxy. A parent's plan describes a [`Proxy`], and this module does the rest.

mod access;
mod adoption;
mod api_server;
mod children;
mod config;
mod health;
mod manifests;
mod meaning;
mod pod;
mod provision;
mod purpose;
mod removal;
mod rollout;
mod template;

use std::collections::BTreeMap;

pub use access::bind_shared_account;
pub use children::{Children, Replica, is_provisioned, replicas_wanted};
pub use config::{CHANGED, nudge, rename};
pub use health::Trouble;
pub use purpose::{Purpose, TARGET_NAME};
pub use removal::{remove_all, remove_orphans};
use serde_json::Value;
use tailspan_children::naming::child_metadata_json;
use tailspan_proto::{Meta, Parent, ParentKind, ProxyOptions};

use crate::{Settings, class::Class, settings::Image};

type Labels = BTreeMap<String, String>;

/// What a parent asks for.
pub struct Request<'a> {
    pub parent: Parent,
    pub meta: &'a Meta,
    pub options: Option<&'a ProxyOptions>,
    pub purpose: Purpose,
    pub replicas: u32,
    pub hostname: Hostname,
    pub class: Class,
}

pub enum Hostname {
    Whole(String),
    /// Followed by the replica's ordinal.
    Prefix(String),
}

impl Hostname {
    /// Cut as the control server would cut it.
    pub fn whole(name: &str) -> Self {
        Self::Whole(name[..name.floor_char_boundary(63)].trim_end_matches(['-', '.']).to_owned())
    }

    fn of(&self, ordinal: u32) -> String {
        match self {
            Self::Whole(name) => name.clone(),
            Self::Prefix(prefix) => format!("{prefix}-{ordinal}"),
        }
    }
}

/// Fixed addresses at which peers reach a group's proxies.
pub struct StaticEndpoints {
    /// Where each tailscaled listens.
    pub listen_port: u16,
    /// By ordinal.
    pub replicas: Vec<StaticEndpoint>,
}

pub struct StaticEndpoint {
    pub node_port: u16,
    pub addresses: Vec<String>,
}

/// A request, and the children that there are so far.
pub struct Proxy<'a> {
    /// Of the StatefulSet, and the stem of every other child's name.
    pub name: String,
    pub children: Children<'a>,
    pub static_endpoints: Option<StaticEndpoints>,
    settings: &'a Settings,
    parent: Parent,
    meta: &'a Meta,
    /// Empty if the parent names none.
    own_tags: &'a [String],
    purpose: Purpose,
    replicas: u32,
    hostname: Hostname,
    class: Class,
    /// The StatefulSet's spec, or null.
    live: Value,
}

impl<'a> Proxy<'a> {
    pub fn new(settings: &'a Settings, request: Request<'a>, children: Children<'a>) -> Self {
        let Request { parent, meta, options, purpose, replicas, hostname, class } = request;
        let name = children.proxy_name(meta);
        let live = children.set(&name).map(children::spec).unwrap_or_default();
        let own_tags = options.map_or(&[][..], |options| &options.tags);
        Self {
            name,
            children,
            static_endpoints: None,
            settings,
            parent,
            meta,
            own_tags,
            purpose,
            replicas,
            hostname,
            class,
            live,
        }
    }

    pub fn class(&self) -> &Class {
        &self.class
    }

    fn is_group(&self) -> bool {
        self.parent.kind() == ParentKind::ProxyGroup
    }

    fn configured_image(&self) -> &Image {
        if self.serves_api() { &self.settings.api_server_image } else { &self.settings.image }
    }

    fn pod_name(&self, ordinal: u32) -> String {
        format!("{}-{ordinal}", self.name)
    }

    fn config_secret_name(&self, ordinal: u32) -> String {
        let suffix = if self.is_group() { children::CONFIG_SUFFIX } else { "" };
        format!("{}{suffix}", self.pod_name(ordinal))
    }

    /// The replicas that are asked for, whether or not they exist.
    pub fn replicas(&self) -> impl Iterator<Item = Replica<'a>> {
        (0..self.replicas).map(|ordinal| self.children.replica(&self.name, ordinal))
    }

    /// A selector cannot change, so the live one stays: a parent restored from a backup has a new UID.
    fn selector(&self) -> Labels {
        let labels = |value: &Value| serde_json::from_value::<Labels>(value.clone()).ok();
        labels(&self.live["selector"]["matchLabels"]).unwrap_or_else(|| match self.is_group() {
            true => labels(&child_metadata_json(&self.name, &self.parent)["labels"]).unwrap_or_default(),
            false => [("app".to_owned(), self.meta.uid.clone())].into(),
        })
    }
}
