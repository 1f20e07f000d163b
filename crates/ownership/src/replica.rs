//! A replica as its Lease describes it.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta};
use kube::ResourceExt;

use crate::args::Track;

/// The label on each of our Leases. Its value is the service, such as `tailspan-egress`.
pub const SERVICE_LABEL: &str = "tailspan.io/service";
const TRACK_LABEL: &str = "tailspan.io/track";
const SHARE_ANNOTATION: &str = "tailspan.io/canary-percent";
const VERSION_ANNOTATION: &str = "tailspan.io/version";
const ADDRESS_ANNOTATION: &str = "tailspan.io/report-address";
const DELEGATIONS_ANNOTATION: &str = "tailspan.io/delegations";

/// The identity of the peer that has each shard, by the shard's name.
pub type Delegations = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Replica {
    /// Such as `tailspan-egress`.
    pub service: String,
    /// The Pod's name and a suffix that is new for each run.
    pub identity: String,
    pub track: Track,
    /// The percentage of shards that a canary asks for. Zero on the stable track.
    pub share: u8,
    pub version: String,
    /// Where a replica that runs outside a Pod serves its report.
    pub report_address: Option<SocketAddr>,
    pub alive: bool,
    /// The shards that it has passed to peers. `None` for a release that neither gives nor takes any.
    pub delegations: Option<Delegations>,
}

/// The replicas that `leases` stand for, by service and identity. Other programs' Leases are left out.
///
/// This judges `alive` by the caller's clock, which is good enough for a report. The replicas themselves
/// compare no clocks.
pub fn replicas<'a>(leases: impl IntoIterator<Item = &'a Lease>, now: Timestamp) -> Vec<Replica> {
    let mut replicas: Vec<_> = (leases.into_iter())
        .filter_map(|lease| {
            let alive = renewed_at(lease).is_some_and(|renewed| time_since(renewed, now) < duration(lease));
            Some(Replica { alive, ..Replica::from_lease(lease)? })
        })
        .collect();
    replicas.sort();
    replicas
}

impl Replica {
    pub(crate) fn from_lease(lease: &Lease) -> Option<Self> {
        let is_canary = lease.labels().get(TRACK_LABEL).is_some_and(|track| track == Track::Canary.as_str());
        Some(Self {
            service: lease.labels().get(SERVICE_LABEL)?.clone(),
            identity: lease.spec.as_ref()?.holder_identity.clone()?,
            track: if is_canary { Track::Canary } else { Track::Stable },
            share: lease.annotations().get(SHARE_ANNOTATION).and_then(|it| it.parse().ok()).unwrap_or(0),
            version: lease.annotations().get(VERSION_ANNOTATION).cloned().unwrap_or_default(),
            report_address: lease.annotations().get(ADDRESS_ANNOTATION).and_then(|it| it.parse().ok()),
            alive: true,
            delegations: (lease.annotations().get(DELEGATIONS_ANNOTATION))
                .map(|it| serde_json::from_str(it).unwrap_or_default()),
        })
    }

    /// Whether two rosters name the same replicas, whatever those delegate.
    pub(crate) fn are_the_same(these: &[Self], those: &[Self]) -> bool {
        these.iter().map(|it| &it.identity).eq(those.iter().map(|it| &it.identity))
    }

    /// A host's name need not suit an object, so only the identity's last part is used.
    pub(crate) fn lease_name(&self) -> String {
        format!("{}-{}", self.service, self.identity.rsplit('-').next().unwrap_or_default())
    }

    pub(crate) fn to_lease(&self, duration: Duration, renewed_at: Timestamp) -> Lease {
        let map = |pairs: [(&str, &str); 2]| BTreeMap::from(pairs.map(|(k, v)| (k.to_owned(), v.to_owned())));
        let mut annotations =
            map([(SHARE_ANNOTATION, &self.share.to_string()), (VERSION_ANNOTATION, &self.version)]);
        annotations.extend(self.report_address.map(|it| (ADDRESS_ANNOTATION.to_owned(), it.to_string())));
        // Written even when empty: it tells peers that we take delegations, and a merge patch would keep the last.
        let delegations = self.delegations.as_ref().map(|it| serde_json::json!(it).to_string());
        annotations.extend(delegations.map(|it| (DELEGATIONS_ANNOTATION.to_owned(), it)));
        Lease {
            metadata: ObjectMeta {
                name: Some(self.lease_name()),
                labels: Some(map([(SERVICE_LABEL, &self.service), (TRACK_LABEL, self.track.as_str())])),
                annotations: Some(annotations),
                ..ObjectMeta::default()
            },
            spec: Some(LeaseSpec {
                holder_identity: Some(self.identity.clone()),
                lease_duration_seconds: Some(duration.as_secs_f64().ceil() as i32),
                renew_time: Some(MicroTime(renewed_at)),
                ..LeaseSpec::default()
            }),
        }
    }
}

/// When the Lease was last renewed, by its holder's clock.
pub(crate) fn renewed_at(lease: &Lease) -> Option<Timestamp> {
    Some(lease.spec.as_ref()?.renew_time.as_ref()?.0)
}

/// When the Lease was last written, by the API server's clock and in whole seconds.
pub(crate) fn written_at(lease: &Lease) -> Option<Timestamp> {
    lease.managed_fields().iter().filter_map(|entry| Some(entry.time.as_ref()?.0)).max()
}

pub(crate) fn duration(lease: &Lease) -> Duration {
    let seconds = lease.spec.as_ref().and_then(|spec| spec.lease_duration_seconds);
    Duration::from_secs(seconds.and_then(|seconds| seconds.try_into().ok()).unwrap_or(0))
}

/// Zero if `earlier` is in fact later.
pub(crate) fn time_since(earlier: Timestamp, now: Timestamp) -> Duration {
    now.duration_since(earlier).try_into().unwrap_or_default()
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use crate::assign::Shard;

    pub(crate) fn stable(identity: &str) -> Replica {
        Replica {
            service: "tailspan-egress".into(),
            identity: identity.into(),
            track: Track::Stable,
            share: 0,
            version: "1.2.3".into(),
            report_address: None,
            alive: true,
            delegations: Some(Delegations::new()),
        }
    }

    /// Of a release that knows nothing of delegation.
    pub(crate) fn old(identity: &str) -> Replica {
        Replica { delegations: None, ..stable(identity) }
    }

    pub(crate) fn delegating(identity: &str, shard: &Shard, delegate: &str) -> Replica {
        Replica { delegations: Some([(shard.name.clone(), delegate.to_owned())].into()), ..stable(identity) }
    }

    pub(crate) fn canary(identity: &str, share: u8) -> Replica {
        Replica { track: Track::Canary, share, ..stable(identity) }
    }

    #[test]
    fn listed_leases_give_back_their_replicas_and_whether_they_live() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let ten = Duration::from_secs(10);
        let leases =
            [canary("b", 25).to_lease(ten, at(95)), stable("a").to_lease(ten, at(80)), Lease::default()];
        assert_eq!(replicas(&leases, at(100)), [Replica { alive: false, ..stable("a") }, canary("b", 25)]);
    }

    #[test]
    fn a_lease_carries_delegations_and_damaged_ones_read_as_none() {
        let lease = |replica: &Replica| replica.to_lease(Duration::from_secs(10), Timestamp::UNIX_EPOCH);
        let home = delegating("a", &Shard { name: "ProxyGroup out".into(), pinned_to_canary: false }, "b");
        assert_eq!(lease(&home).annotations()[DELEGATIONS_ANNOTATION], r#"{"ProxyGroup out":"b"}"#);
        for replica in [home.clone(), stable("a"), old("a")] {
            assert_eq!(Replica::from_lease(&lease(&replica)), Some(replica));
        }
        for damaged in ["", "null", "[]", r#"{"ProxyGroup out":"b""#, r#"{"ProxyGroup out":"b","x":1}"#] {
            let mut lease = lease(&home);
            lease.annotations_mut().insert(DELEGATIONS_ANNOTATION.into(), damaged.into());
            assert_eq!(Replica::from_lease(&lease), Some(stable("a")), "{damaged}");
        }
    }
}
