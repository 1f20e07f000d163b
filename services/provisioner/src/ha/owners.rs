//! Who owns a Tailscale Service. Clusters share one by listing themselves in an annotation on it.

use serde_json::{Value, json};
use tailspan_tailnet::Service;

/// The reason given for a Service that is not ours to use.
pub const REFUSED: &str = "InvalidTailscaleService";
const ANNOTATION: &str = "tailscale.com/owner-references";

#[derive(Clone, Debug, PartialEq)]
pub struct Owner {
    /// Stands for the cluster.
    pub id: String,
    /// The name and UID of a ProxyGroup that shares the Service with nobody.
    pub sole_group: Option<(String, String)>,
}

/// What is left to do when an owner lets go.
#[derive(Debug, PartialEq)]
pub enum Parting {
    Nothing,
    Delete,
    Update(Box<Service>),
}

impl Owner {
    /// `existing` with this owner among its owners, or why that may not be.
    pub fn join(&self, existing: Option<&Service>) -> Result<Service, &'static str> {
        let mut entries = existing.map(entries).unwrap_or_default();
        if existing.is_some() && entries.is_empty() {
            return Err("was not made by a cluster");
        }
        let position = entries.iter().position(|entry| self.is(entry));
        match (entries.iter().find(|entry| !self.is(entry)), &self.sole_group) {
            (Some(_), Some(_)) => return Err("has another owner, and an API server proxy shares with none"),
            (Some(other), None) if !other["resource"].is_null() => {
                return Err("belongs to an API server proxy");
            }
            _ => {}
        }
        match position {
            Some(position) => entries[position] = self.entry(),
            None => entries.push(self.entry()),
        }
        Ok(with_entries(existing.cloned().unwrap_or_default(), &entries))
    }

    pub fn leave(&self, service: &Service) -> Parting {
        let (ours, others): (Vec<_>, Vec<_>) = entries(service).into_iter().partition(|entry| self.is(entry));
        match (ours.is_empty(), others.is_empty()) {
            (true, _) => Parting::Nothing,
            (false, true) => Parting::Delete,
            (false, false) => Parting::Update(Box::new(with_entries(service.clone(), &others))),
        }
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
}

fn entries(service: &Service) -> Vec<Value> {
    let annotation =
        service.annotations.get(ANNOTATION).and_then(|text| serde_json::from_str::<Value>(text).ok());
    annotation.and_then(|value| value["ownerRefs"].as_array().cloned()).unwrap_or_default()
}

fn with_entries(mut service: Service, entries: &[Value]) -> Service {
    service.annotations.insert(ANNOTATION.to_owned(), json!({"ownerRefs": entries}).to_string());
    service
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cluster(id: &str) -> Owner {
        Owner { id: id.into(), sole_group: None }
    }

    fn group(id: &str, name: &str, uid: &str) -> Owner {
        Owner { id: id.into(), sole_group: Some((name.into(), uid.into())) }
    }

    #[test]
    fn the_last_owner_to_leave_deletes_the_service() {
        let first = cluster("a").join(None).unwrap();
        let both = cluster("b").join(Some(&first)).unwrap();
        assert_eq!(cluster("a").join(Some(&both)).unwrap(), both);
        assert_eq!(cluster("c").leave(&both), Parting::Nothing);
        assert_eq!(cluster("b").leave(&both), Parting::Update(Box::new(first.clone())));
        assert_eq!(cluster("a").leave(&first), Parting::Delete);
    }

    #[test]
    fn a_service_without_readable_owners_is_neither_joined_nor_deleted() {
        for annotation in [None, Some("{"), Some(r#"{"ownerRefs":[]}"#), Some("[1]")] {
            let annotations = annotation.map(|text| (ANNOTATION.to_owned(), text.to_owned()));
            let service = Service { annotations: annotations.into_iter().collect(), ..Service::default() };
            assert!(cluster("a").join(Some(&service)).is_err());
            assert_eq!(cluster("a").leave(&service), Parting::Nothing);
        }
    }

    #[test]
    fn an_api_server_proxy_shares_with_nobody_but_its_restored_self() {
        let sole = group("a", "api", "1").join(None).unwrap();
        for other in [cluster("a"), cluster("b"), group("b", "api", "1"), group("a", "other", "2")] {
            assert!(other.join(Some(&sole)).is_err(), "{other:?}");
            assert_eq!(other.leave(&sole), Parting::Nothing);
        }
        assert_eq!(entries(&group("a", "api", "2").join(Some(&sole)).unwrap())[0]["resource"]["uid"], "2");
        assert!(group("a", "api", "1").join(Some(&cluster("a").join(None).unwrap())).is_err());
    }
}
