//! What a consumer asks a watcher for, and which objects that matches.

use std::hash::Hasher;

use fnv::FnvHasher;
use tailspan_proto::{Kind, Object, ObjectKey};

use crate::index::{IndexKey, index_keys};

/// A digest, as a plan reads a dozen things and a name can be long. Both ends of the stream work it out, so it is the
/// same in every release. A collision only selects more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Selector(pub u64);

impl Selector {
    pub fn kind(kind: Kind) -> Self {
        Self::of(kind, &["kind"])
    }

    pub fn object(kind: Kind, namespace: &str, name: &str) -> Self {
        Self::of(kind, &["object", namespace, name])
    }

    pub fn key(key: &ObjectKey) -> Self {
        Self::object(key.kind, &key.namespace, &key.name)
    }

    pub fn index(kind: Kind, index: &IndexKey) -> Self {
        let of = |parts: &[&str]| Self::of(kind, parts);
        match index {
            IndexKey::Parent(parent) => {
                of(&["parent", parent.kind().kind().name(), &parent.namespace, &parent.name])
            }
            IndexKey::EgressGroup(group) => of(&["egress-group", group]),
            IndexKey::NoEgressGroup => of(&["no-egress-group"]),
            IndexKey::Service(name) => of(&["service", name]),
            IndexKey::StatefulSet(name) => of(&["stateful-set", name]),
            IndexKey::ServingGroup(group) => of(&["serving-group", group]),
            IndexKey::Backend(namespace, name) => of(&["backend", namespace, name]),
            IndexKey::NodePort => of(&["node-port"]),
            IndexKey::Finalizer(finalizer) => of(&["finalizer", finalizer]),
            IndexKey::Namespace(name) => of(&["namespace", name]),
            IndexKey::Gateway(namespace, name) => of(&["gateway", namespace, name]),
            IndexKey::RouteStatus => of(&["route-status"]),
            IndexKey::IngressClass(class) => of(&["ingress-class", class]),
            IndexKey::NameTarget => of(&["name-target"]),
            IndexKey::SubnetTarget => of(&["subnet-target"]),
            IndexKey::DnsRecord => of(&["dns-record"]),
            IndexKey::TailscaleOperator => of(&["tailscale-operator"]),
        }
    }

    /// Matches the objects of every egress group that is not [known](Self::known_group). A Service may name a group
    /// that does not exist, which nobody could select by name.
    pub fn unknown_groups() -> Self {
        Self::of(Kind::Unspecified, &["unknown-groups"])
    }

    /// Matches nothing, and takes a group out of [`Self::unknown_groups`].
    pub fn known_group(name: &str) -> Self {
        Self::of(Kind::Unspecified, &["known-group", name])
    }

    fn of(kind: Kind, parts: &[&str]) -> Self {
        let mut hasher = FnvHasher::default();
        hasher.write(&i32::from(kind).to_le_bytes());
        for part in parts {
            hasher.write(part.as_bytes());
            // No text has this byte.
            hasher.write_u8(0xff);
        }
        Self(hasher.finish())
    }
}

/// The selectors that decide whether one object is sent.
#[derive(Clone, Debug, PartialEq)]
pub struct Selectors {
    kind: Selector,
    /// By its name, and by each index that has it.
    specific: Vec<Selector>,
    /// The [`Selector::known_group`] of its egress group.
    pub group: Option<Selector>,
}

impl Selectors {
    pub fn of(object: &Object) -> Self {
        let (kind, meta, indexes) = (object.kind(), object.meta(), index_keys(object));
        let group = indexes.iter().find_map(|index| match index {
            IndexKey::EgressGroup(group) => Some(Selector::known_group(group)),
            _ => None,
        });
        let by_name = Selector::object(kind, &meta.namespace, &meta.name);
        let specific = indexes.iter().map(|index| Selector::index(kind, index)).chain([by_name]).collect();
        Self { kind: Selector::kind(kind), specific, group }
    }

    /// All but that of the kind.
    pub fn iter(&self) -> impl Iterator<Item = Selector> {
        self.specific.iter().copied().chain(self.group)
    }

    /// Whether a subscriber with the selectors that it `has` gets the object.
    pub fn matches(&self, has: impl Fn(Selector) -> bool) -> bool {
        has(self.kind)
            || self.specific.iter().any(|selector| has(*selector))
            || self.group.is_some_and(|known| !has(known) && has(Selector::unknown_groups()))
    }
}

#[cfg(test)]
mod tests {
    use tailspan_proto::{Meta, Parent, Service, Target};

    use super::*;

    #[test]
    fn digests_are_the_same_in_every_release() {
        let text = || "a".to_owned();
        let indexes = [
            IndexKey::Parent(Parent::group("a")),
            IndexKey::EgressGroup(text()),
            IndexKey::NoEgressGroup,
            IndexKey::Service(text()),
            IndexKey::StatefulSet(text()),
            IndexKey::ServingGroup(text()),
            IndexKey::Backend(text(), text()),
            IndexKey::NodePort,
            IndexKey::Finalizer(text()),
            IndexKey::Namespace(text()),
            IndexKey::Gateway(text(), text()),
            IndexKey::RouteStatus,
            IndexKey::IngressClass(text()),
            IndexKey::NameTarget,
            IndexKey::SubnetTarget,
            IndexKey::DnsRecord,
            IndexKey::TailscaleOperator,
        ];
        let others = [
            Selector::kind(Kind::Pod),
            Selector::object(Kind::Pod, "a", "b"),
            Selector::unknown_groups(),
            Selector::known_group("a"),
        ];
        let all = indexes.iter().map(|index| Selector::index(Kind::Pod, index)).chain(others);
        assert_eq!(all.fold(0, |sum: u64, selector| sum.rotate_left(1) ^ selector.0), 0x79fb_5f1b_506a_d01c);
    }

    #[test]
    fn a_member_of_a_group_is_matched_by_that_group_or_while_the_group_is_unknown() {
        let meta = Some(Meta { namespace: "shop".into(), name: "db".into(), ..Meta::default() });
        let target = Some(Target { ip: "100.64.0.1".into(), ..Target::default() });
        let service = Service { meta, target, proxy_group: "out".into(), ..Service::default() };
        let selectors = Selectors::of(&service.into());
        let matches = |selected: &[Selector]| selectors.matches(|it| selected.contains(&it));
        let group = |name: &str| Selector::index(Kind::Service, &IndexKey::EgressGroup(name.into()));
        let (unknown, known) = (Selector::unknown_groups(), Selector::known_group("out"));

        assert!(
            matches(&[Selector::kind(Kind::Service)])
                && matches(&[Selector::object(Kind::Service, "shop", "db")])
        );
        assert!(matches(&[unknown]) && matches(&[unknown, known, group("out")]));
        assert!(!matches(&[]) && !matches(&[unknown, known]) && !matches(&[known, group("other")]));
        assert!(!matches(&[Selector::object(Kind::Service, "sho", "pdb"), Selector::kind(Kind::Backend)]));
    }
}
