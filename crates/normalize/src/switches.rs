//! The annotations that say how a parent's proxies run, and how long its devices last.

use kube::core::DynamicObject;
use tailspan_proto::{Problem, ProxyOptions};
use tailspan_resources::names::{EPHEMERAL, KEEP_DEVICE, USERSPACE};

use crate::annotations::Annotations;

pub fn read_lifetime(annotations: &mut Annotations, options: &mut ProxyOptions) {
    // A typing mistake must not cost the device.
    let is_set = annotations.has(KEEP_DEVICE);
    options.keep_device = annotations.choice(KEEP_DEVICE).unwrap_or(is_set);
    options.ephemeral = annotations.choice(EPHEMERAL);
    if options.keep_device && options.ephemeral.replace(false) == Some(true) {
        annotations.error(EPHEMERAL, format!("cannot be combined with {KEEP_DEVICE}; remove one"));
    }
}

/// For a Service or an Ingress. One that names a group has no proxy of its own.
pub fn read_for_member(annotations: &mut Annotations, options: &mut ProxyOptions, group: &str) {
    if group.is_empty() {
        options.userspace = annotations.choice(USERSPACE);
        return read_lifetime(annotations, options);
    }
    for key in [USERSPACE, EPHEMERAL, KEEP_DEVICE] {
        annotations.ignore(key, "a member of a ProxyGroup, which has no proxy of its own");
    }
}

/// For the annotation `key`, which only a proxy in userspace mode can honour.
pub fn imply_userspace(annotations: &mut Annotations, options: &mut ProxyOptions, key: &str) {
    if options.userspace.replace(true) == Some(false) {
        annotations.error(key, format!("needs userspace mode; remove this, or {USERSPACE}"));
    }
}

/// For a kind whose Pods never have privileges.
pub fn read_for_unprivileged(annotations: &mut Annotations, options: &mut ProxyOptions) {
    annotations.ignore(USERSPACE, "Pods that have no privileges anyway");
    read_lifetime(annotations, options);
}

/// The errors and warnings of an unprivileged kind that has no other annotations.
pub fn read_for_kind(
    object: &DynamicObject,
    options: &mut ProxyOptions,
    kind: &str,
) -> (Vec<Problem>, Vec<Problem>) {
    let mut annotations = Annotations::own(object);
    read_for_unprivileged(&mut annotations, options);
    annotations.finish(kind)
}
