//! The annotations that make an egress group a SOCKS5 and HTTP proxy, and say who may use it.

use std::collections::BTreeSet;

use tailspan_proto::{GroupType, Kinded, ProxyGroup};
use tailspan_resources::names::{ALLOW_NAMESPACES, OUTBOUND_PROXY};

use crate::annotations::{Annotations, is_dns_label, quoted};
use crate::switches::imply_userspace;

const MAX_NAMESPACES: usize = 1000;

pub fn read(annotations: &mut Annotations, group: &mut ProxyGroup) {
    let is_asked_for = annotations.choice(OUTBOUND_PROXY) == Some(true);
    group.outbound_proxy = is_asked_for && group.r#type() == GroupType::Egress;
    if is_asked_for && !group.outbound_proxy {
        annotations.error(OUTBOUND_PROXY, "needs a group of type egress; create one for it");
    }
    if !group.outbound_proxy {
        return annotations.ignore(ALLOW_NAMESPACES, &format!("a group that lacks {OUTBOUND_PROXY}"));
    }
    imply_userspace(annotations, group.options.get_or_insert_default(), OUTBOUND_PROXY);
    if !group.meta().name.starts_with(|c: char| c.is_ascii_lowercase()) {
        annotations.error("metadata.name", "the proxy's Service is named after it; start it with a letter");
    }
    group.allowed_namespaces = namespaces(annotations);
}

fn namespaces(annotations: &mut Annotations) -> Vec<String> {
    let is_valid = |name: &&str| is_dns_label(name) && !name.contains(|c: char| c.is_ascii_uppercase());
    let listed = annotations.list(ALLOW_NAMESPACES).unwrap_or_default();
    let (valid, invalid): (BTreeSet<_>, BTreeSet<_>) = listed.into_iter().partition(is_valid);
    if let Some(name) = invalid.first() {
        let message = format!("{} is no namespace's name; list each one, as in \"shop,ci\"", quoted(name));
        annotations.error(ALLOW_NAMESPACES, message);
    } else if valid.is_empty() {
        annotations.warn(ALLOW_NAMESPACES, "names no namespace, so no Pod may use the proxy");
    } else if valid.len() > MAX_NAMESPACES {
        annotations.error(ALLOW_NAMESPACES, format!("names more than {MAX_NAMESPACES} namespaces"));
    }
    valid.into_iter().take(MAX_NAMESPACES).map(str::to_owned).collect()
}
