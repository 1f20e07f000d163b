//! Makes egress proxies resolve their targets again when a name has moved.
//!
//! A group's proxy keeps the old address when a name passes to a Tailscale Service, until any of its files changes.
//! A standalone one stops following a name for good once it has been absent, and needs a restart.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::json;
use tailspan_children::naming::short_hash;
use tailspan_normalize::canonical_target;
use tailspan_proto::{ConfigMap, EgressReport, Kinded, Pod, ProxyGroup};
use tailspan_reconcile::{IndexKey, Ref, Untracked, Write};
use tailspan_resources::names;
use tailspan_tailnet::{Device, Service};

use crate::model::{TARGET_NAME, bytes};

/// On a group's ConfigMap and Pods: a digest of the moves that they were last told of.
const MOVED: &str = "tailspan.io/moved-names";
/// A key of the group's ConfigMap that no proxy reads.
const MOVED_FILE: &str = "tailspan-moved";

/// By the UID of a standalone proxy's Pod, the addresses that its target had when we first looked.
pub type Targets = HashMap<String, Vec<String>>;

/// The proxies that forward to a name.
#[derive(Debug, Default, PartialEq)]
pub struct Users {
    groups: Vec<Group>,
    standalone: Vec<(Ref, String)>,
}

#[derive(Debug, PartialEq)]
struct Group {
    config: Ref,
    told: Option<String>,
    pods: Vec<Ref>,
    /// Each name with the addresses that some proxy has for it.
    resolved: BTreeSet<(String, Vec<String>)>,
}

impl Users {
    /// Those on one tailnet. Only the default one has standalone proxies that forward to a name.
    pub fn of(view: Untracked, tailnet: &str) -> Self {
        let mut groups = BTreeMap::<_, BTreeSet<_>>::new();
        // A group that has no names left still has its note taken away.
        let noted =
            view.all::<ConfigMap>().map(Kinded::meta).filter(|meta| meta.annotations.contains_key(MOVED));
        groups.extend(
            noted.filter_map(|it| Some(((it.namespace.clone(), it.parent.clone()?), BTreeSet::new()))),
        );
        for object in view.peek_by(EgressReport::KIND, IndexKey::NameTarget) {
            let (Some(report), Some(group)) = (EgressReport::from_object(&object), &object.meta().parent)
            else {
                continue;
            };
            let entries = report.entries.values().filter(|entry| !entry.target_ips.is_empty());
            let names = entries
                .filter_map(|it| Some((canonical_target(it.target.as_ref()?).fqdn, it.target_ips.clone())));
            // A 4via6 name spells out its address.
            let names = names.filter(|(name, _)| !name.is_empty() && !name.contains("-via-"));
            groups.entry((report.meta().namespace.clone(), group.clone())).or_default().extend(names);
        }
        let groups = groups.into_iter().filter_map(|((namespace, group), resolved)| {
            view.get::<ProxyGroup>("", &group.name).filter(|it| it.tailnet == tailnet)?;
            let config = view.get::<ConfigMap>(&namespace, &names::egress_config_name(&group.name))?;
            let pods = view.by::<Pod>(IndexKey::Parent(group)).map(Ref::to).collect();
            let told = config.meta().annotations.get(MOVED).cloned();
            Some(Group { config: Ref::to(config), told, pods, resolved })
        });
        let standalone =
            view.all::<Pod>().filter(|pod| tailnet.is_empty() && !pod.meta().deleting).filter_map(|pod| {
                let name = pod.meta().annotations.get(TARGET_NAME)?;
                Some((Ref::to(pod), name.trim_end_matches('.').to_ascii_lowercase()))
            });
        Self { groups: groups.collect(), standalone: standalone.collect() }
    }

    /// Whether some name is not a device's, so that the Tailscale Services are worth reading.
    pub fn may_use_services(&self, devices: &[Device]) -> bool {
        let in_groups = self.groups.iter().flat_map(|group| &group.resolved).map(|(name, _)| name);
        let directory = Directory::new(devices, &[]);
        in_groups
            .chain(self.standalone.iter().map(|(_, name)| name))
            .any(|name| directory.find(name).is_empty())
    }

    /// The writes that make proxies look again. `first_seen` is carried from one check to the next.
    pub fn refresh(&self, devices: &[Device], services: &[Service], first_seen: &mut Targets) -> Vec<Write> {
        let (directory, mut writes) = (Directory::new(devices, services), Vec::new());
        for group in &self.groups {
            let moves = group.resolved.iter().map(|(name, held)| (name, held, directory.find(name)));
            let moves: Vec<_> = moves.filter(|(_, held, now)| has_moved(held, now)).collect();
            let digest = (!moves.is_empty()).then(|| short_hash(&format!("{moves:?}")));
            if digest == group.told {
                continue;
            }
            let annotate = json!({"metadata": {"annotations": {MOVED: digest}}});
            let mut patch = annotate.clone();
            if let Some(digest) = &digest {
                patch["binaryData"] = json!({MOVED_FILE: bytes(digest)});
            }
            writes.push(Write::patch(group.config.clone(), patch).untraced());
            let pods = group.pods.iter().filter(|_| digest.is_some());
            writes.extend(pods.map(|pod| Write::patch(pod.clone(), annotate.clone()).untraced()));
        }
        let mut before = std::mem::take(first_seen);
        for (pod, name) in &self.standalone {
            let now = directory.find(name);
            let first =
                before.remove(&pod.uid).filter(|first| !first.is_empty()).unwrap_or_else(|| now.to_vec());
            if has_moved(&first, now) {
                writes.push(Write::delete(pod.clone()));
            }
            first_seen.insert(pod.uid.clone(), first);
        }
        writes
    }
}

/// A name that the API does not know may still resolve, so only another address counts.
fn has_moved(held: &[String], now: &[String]) -> bool {
    !now.is_empty() && !held.iter().any(|address| now.contains(address))
}

/// Addresses by name. Services, and Headscale's devices, are listed by their first label alone.
struct Directory<'a>(HashMap<&'a str, &'a [String]>);

impl<'a> Directory<'a> {
    fn new(devices: &'a [Device], services: &'a [Service]) -> Self {
        let services = services.iter().map(|it| (it.name.trim_start_matches("svc:"), &it.addrs[..]));
        Self(services.chain(devices.iter().map(|it| (it.name.as_str(), &it.addresses[..]))).collect())
    }

    fn find(&self, name: &str) -> &'a [String] {
        let label = name.split('.').next().unwrap_or_default();
        self.0.get(name).or(self.0.get(label)).copied().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use tailspan_proto::{Kind, ObjectKey};

    use super::*;

    const NAME: &str = "db.tail.ts.net";

    fn named(kind: Kind, name: &str) -> Ref {
        Ref { uid: name.to_owned(), ..Ref::unseen(ObjectKey::new(kind, "tailscale", name)) }
    }

    fn device(address: &str) -> Device {
        Device { name: NAME.to_owned(), addresses: vec![address.to_owned()], ..Device::default() }
    }

    #[test]
    fn a_group_is_told_once_when_a_name_passes_to_a_service() {
        let resolved = [(NAME.to_owned(), vec!["100.64.0.1".to_owned()])].into();
        let (config, pods) = (named(Kind::ConfigMap, "out-egress-config"), vec![named(Kind::Pod, "out-0")]);
        let mut users =
            Users { groups: vec![Group { config, told: None, pods, resolved }], ..Users::default() };
        assert_eq!(users.refresh(&[device("100.64.0.1")], &[], &mut Targets::new()), []);
        assert!(users.may_use_services(&[]) && !users.may_use_services(&[device("100.64.0.1")]));

        let services =
            [Service { name: "svc:db".into(), addrs: vec!["100.100.0.1".into()], ..Service::default() }];
        let writes = users.refresh(&[], &services, &mut Targets::new());
        let [Write::Patch { patch, .. }, _refresh] = &writes[..] else { panic!("{writes:?}") };
        assert!(patch["binaryData"][MOVED_FILE].is_string());
        users.groups[0].told = patch["metadata"]["annotations"][MOVED].as_str().map(str::to_owned);
        assert_eq!(users.refresh(&[], &services, &mut Targets::new()), []);
    }

    #[test]
    fn a_standalone_proxy_restarts_when_its_name_has_another_address_and_not_while_it_has_none() {
        let pod = named(Kind::Pod, "ts-db-0");
        let users = Users { standalone: vec![(pod.clone(), NAME.to_owned())], ..Users::default() };
        let mut seen = Targets::new();
        for devices in [vec![], vec![device("100.64.0.1")], vec![]] {
            assert_eq!(users.refresh(&devices, &[], &mut seen), []);
        }
        let restart = Write::Delete { target: pod, foreground: false };
        assert_eq!(users.refresh(&[device("100.64.0.2")], &[], &mut seen), [restart]);
    }
}
