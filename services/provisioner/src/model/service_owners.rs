//! Who owns a Tailscale Service, and so what may be done to it. Every change and delete is decided here.
//!
//! Clusters share a Service by listing themselves in an annotation on it. The ID under which one is listed is
//! lost or copied along with its namespace, so a second annotation says in which cluster each ID is at home.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use tailspan_tailnet::Service;

const OWNERS: &str = "tailscale.com/owner-references";
/// Apart from the first, whose entries the Tailscale operator rewrites without the fields that it does not know.
const CLUSTERS: &str = "tailspan.io/clusters";

#[derive(Clone, Debug, PartialEq)]
pub struct Owner {
    pub id: String,
    /// The UID of kube-system. Empty if unknown.
    pub cluster: String,
    /// The name and UID of a ProxyGroup that shares the Service with nobody.
    pub sole_group: Option<(String, String)>,
}

/// What a claim asks of its Service.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Definition {
    pub ports: Vec<String>,
    pub tags: Vec<String>,
    /// Those that it had when we last wrote it. No other Service has them.
    pub addresses: Vec<String>,
}

/// What is left to do when an owner lets go.
#[derive(Debug, PartialEq)]
pub enum Release {
    Nothing,
    Delete,
    Update(Box<Service>),
}

impl Definition {
    /// The Service's ports and tags in words. Empty if they are these.
    pub fn difference(&self, service: &Service) -> String {
        let same = |one: &[String], other: &[String]| BTreeSet::from_iter(one) == BTreeSet::from_iter(other);
        if same(&self.ports, &service.ports) && same(&self.tags, &service.tags) {
            return String::new();
        }
        format!("the ports [{}] and the tags [{}]", service.ports.join(", "), service.tags.join(", "))
    }
}

impl Owner {
    /// This owner under the ID that its cluster is listed with, which may be one that it has since lost.
    pub fn as_listed(&self, service: Option<&Service>) -> Self {
        let is_at_home =
            |(_, cluster): &(String, String)| !self.cluster.is_empty() && *cluster == self.cluster;
        let listed = service.and_then(|service| clusters(service).into_iter().find(is_at_home));
        listed.map_or_else(|| self.clone(), |(id, _)| Self { id, ..self.clone() })
    }

    /// The Service as it should be with this owner among its owners, or why that may not be. While it has other
    /// owners, its ports and tags are theirs too, and stay as they are.
    pub fn define(&self, live: Option<&Service>, definition: &Definition) -> Result<Service, &'static str> {
        let mut entries = live.map(entries).unwrap_or_default();
        let is_known = |live: &Service| !live.addrs.is_empty() && live.addrs == definition.addresses;
        if entries.is_empty() && live.is_some_and(|live| !is_known(live)) {
            return Err("was not made by a cluster");
        }
        match (entries.iter().find(|entry| !self.is(entry)), &self.sole_group) {
            (Some(_), Some(_)) => return Err("has another owner, and an API server proxy shares with none"),
            (Some(other), None) if !other["resource"].is_null() => {
                return Err("belongs to an API server proxy");
            }
            _ => {}
        }
        match entries.iter().position(|entry| self.is(entry)) {
            Some(position) => entries[position] = self.entry(),
            None => entries.push(self.entry()),
        }
        let mut service = with_entries(live.cloned().unwrap_or_default(), &entries);
        if !self.shares(&service) && !definition.difference(&service).is_empty() {
            (service.ports, service.tags) = (definition.ports.clone(), definition.tags.clone());
        }
        Ok(if self.cluster.is_empty() { service } else { self.with_cluster(service, Some(&self.cluster)) })
    }

    /// The last owner deletes the Service, unless devices that are not its own advertise it.
    pub fn leave(&self, service: &Service, has_other_hosts: bool) -> Release {
        let (ours, others): (Vec<_>, Vec<_>) = entries(service).into_iter().partition(|entry| self.is(entry));
        if ours.is_empty() || self.has_moved_away(service) {
            return Release::Nothing;
        }
        if others.is_empty() && !has_other_hosts {
            return Release::Delete;
        }
        // The last entry stays: the other hosts may be those of the cluster that ours was restored from.
        let rest = if others.is_empty() { service.clone() } else { with_entries(service.clone(), &others) };
        let rest = self.with_cluster(rest, None);
        if rest == *service { Release::Nothing } else { Release::Update(Box::new(rest)) }
    }

    pub fn is_listed(&self, service: &Service) -> bool {
        entries(service).iter().any(|entry| self.is(entry))
            && (self.cluster.is_empty() || clusters(service).get(&self.id) == Some(&self.cluster))
    }

    pub fn shares(&self, service: &Service) -> bool {
        entries(service).iter().any(|entry| !self.is(entry))
    }

    /// Whether another cluster has adopted our entry, as one does that the parent was moved to.
    pub fn has_moved_away(&self, service: &Service) -> bool {
        !self.cluster.is_empty() && clusters(service).get(&self.id).is_some_and(|home| *home != self.cluster)
    }

    /// The UID does not count: a group that is restored from a backup has a new one.
    fn is(&self, entry: &Value) -> bool {
        let group = self.sole_group.as_ref().map(|(name, _)| name.as_str());
        entry["operatorID"] == self.id.as_str() && entry["resource"]["name"].as_str() == group
    }

    fn entry(&self) -> Value {
        let mut entry = json!({"operatorID": self.id});
        if let Some((name, uid)) = &self.sole_group {
            entry["resource"] = json!({"kind": "ProxyGroup", "name": name, "uid": uid});
        }
        entry
    }

    fn with_cluster(&self, mut service: Service, cluster: Option<&str>) -> Service {
        let mut clusters = clusters(&service);
        clusters.remove(&self.id);
        clusters.extend(cluster.map(|cluster| (self.id.clone(), cluster.to_owned())));
        service.annotations.remove(CLUSTERS);
        service
            .annotations
            .extend((!clusters.is_empty()).then(|| (CLUSTERS.to_owned(), json!(clusters).to_string())));
        service
    }
}

fn entries(service: &Service) -> Vec<Value> {
    let annotation =
        service.annotations.get(OWNERS).and_then(|text| serde_json::from_str::<Value>(text).ok());
    annotation.and_then(|value| value["ownerRefs"].as_array().cloned()).unwrap_or_default()
}

fn with_entries(mut service: Service, entries: &[Value]) -> Service {
    service.annotations.insert(OWNERS.to_owned(), json!({"ownerRefs": entries}).to_string());
    service
}

/// By owner ID.
fn clusters(service: &Service) -> BTreeMap<String, String> {
    service.annotations.get(CLUSTERS).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cluster(id: &str) -> Owner {
        Owner { id: id.into(), cluster: format!("uid-{id}"), sole_group: None }
    }

    fn group(id: &str, name: &str, uid: &str) -> Owner {
        Owner { sole_group: Some((name.into(), uid.into())), ..cluster(id) }
    }

    fn on(port: &str) -> Definition {
        Definition { ports: vec![port.into()], tags: vec![format!("tag:{port}")], addresses: Vec::new() }
    }

    impl Owner {
        fn join(&self, live: Option<&Service>) -> Result<Service, &'static str> {
            self.define(live, &on("https"))
        }
    }

    #[test]
    fn the_last_owner_to_leave_deletes_the_service() {
        let first = cluster("a").join(None).unwrap();
        let both = cluster("b").join(Some(&first)).unwrap();
        assert_eq!(cluster("a").join(Some(&both)).unwrap(), both);
        assert_eq!(cluster("c").leave(&both, false), Release::Nothing);
        assert_eq!(cluster("b").leave(&both, false), Release::Update(Box::new(first.clone())));
        assert_eq!(cluster("a").leave(&first, false), Release::Delete);
    }

    #[test]
    fn a_service_without_readable_owners_is_neither_joined_nor_deleted() {
        for annotation in [None, Some("{"), Some(r#"{"ownerRefs":[]}"#), Some("[1]")] {
            let annotations = annotation.map(|text| (OWNERS.to_owned(), text.to_owned()));
            let service = Service { annotations: annotations.into_iter().collect(), ..Service::default() };
            assert!(cluster("a").join(Some(&service)).is_err());
            assert_eq!(cluster("a").leave(&service, false), Release::Nothing);
        }
    }

    #[test]
    fn a_service_that_has_lost_its_owners_is_known_by_its_addresses() {
        let edited = Service { addrs: vec!["100.100.0.1".into()], ..Service::default() };
        let known = Definition { addresses: edited.addrs.clone(), ..on("https") };
        assert!(cluster("a").is_listed(&cluster("a").define(Some(&edited), &known).unwrap()));
        assert!(cluster("a").join(Some(&edited)).is_err());
    }

    #[test]
    fn an_api_server_proxy_shares_with_nobody_but_its_restored_self() {
        let sole = group("a", "api", "1").join(None).unwrap();
        for other in [cluster("a"), cluster("b"), group("b", "api", "1"), group("a", "other", "2")] {
            assert!(other.join(Some(&sole)).is_err(), "{other:?}");
            assert_eq!(other.leave(&sole, false), Release::Nothing);
        }
        assert_eq!(entries(&group("a", "api", "2").join(Some(&sole)).unwrap())[0]["resource"]["uid"], "2");
        assert!(group("a", "api", "1").join(Some(&cluster("a").join(None).unwrap())).is_err());
    }

    #[test]
    fn only_a_sole_owner_changes_ports_and_tags() {
        let first = cluster("a").join(None).unwrap();
        assert_eq!(cluster("a").define(Some(&first), &on("ssh")).unwrap().ports, ["ssh"]);
        let both = cluster("b").define(Some(&first), &on("ssh")).unwrap();
        assert_eq!(on("ssh").difference(&both), "the ports [https] and the tags [tag:https]");
        assert_eq!(cluster("a").define(Some(&both), &on("ssh")).unwrap(), both);
    }

    #[test]
    fn after_a_move_only_the_new_cluster_deletes_the_service() {
        let (old, new) = (cluster("a"), Owner { cluster: "new".into(), ..cluster("a") });
        let before = old.join(None).unwrap();
        assert_eq!(new.leave(&before, false), Release::Nothing);
        let adopted = new.join(Some(&before)).unwrap();
        assert_eq!(
            (old.leave(&adopted, false), new.leave(&adopted, false)),
            (Release::Nothing, Release::Delete)
        );
    }

    #[test]
    fn a_service_with_other_hosts_stays_for_them_to_take_back() {
        let (original, copy) = (cluster("a"), Owner { cluster: "copy".into(), ..cluster("a") });
        let Release::Update(rest) = copy.leave(&copy.join(None).unwrap(), true) else {
            panic!("it is not kept")
        };
        assert!(!original.has_moved_away(&rest) && original.join(Some(&rest)).is_ok());
    }

    #[test]
    fn a_cluster_that_has_lost_its_id_finds_its_entry() {
        let service = group("a", "api", "1").join(None).unwrap();
        let reinstalled = Owner { id: "other".into(), ..group("a", "api", "1") }.as_listed(Some(&service));
        assert_eq!(reinstalled.join(Some(&service)).unwrap(), service);
        assert_eq!(reinstalled.leave(&service, false), Release::Delete);
    }
}
