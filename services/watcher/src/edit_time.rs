//! When a user edited an object. The watcher may hear of it late: after a start, or over a watch that lags.

use std::time::{Duration, SystemTime};

use kube::core::ObjectMeta;
use tailspan_resources::edits::LONGEST_PENDING;

const SECOND: Duration = Duration::from_secs(1);

/// What the API server has noted on an object, in whole seconds since the Unix epoch.
#[derive(Clone, Copy, Debug, Default)]
pub struct WriteTimes {
    /// Its creation, its deletion or the last write that was neither ours nor of its status.
    pub edited: u32,
    /// The last write of ours.
    pub answered: u32,
    pub created: u32,
}

impl WriteTimes {
    pub fn of(metadata: &ObjectMeta) -> Self {
        let seconds = |time: &Option<k8s_openapi::apimachinery::pkg::apis::meta::v1::Time>| {
            time.as_ref().and_then(|time| u32::try_from(time.0.as_second()).ok()).unwrap_or(0)
        };
        let created = seconds(&metadata.creation_timestamp);
        let mut times =
            Self { edited: created.max(seconds(&metadata.deletion_timestamp)), answered: 0, created };
        for entry in metadata.managed_fields.iter().flatten() {
            if entry.manager.as_ref().is_some_and(|manager| manager.starts_with("tailspan-")) {
                times.answered = times.answered.max(seconds(&entry.time));
            } else if entry.subresource.as_deref() != Some("status") {
                times.edited = times.edited.max(seconds(&entry.time));
            }
        }
        times
    }

    /// When the edit that we heard of at `observed` was made, unless that was long ago.
    pub fn edit_made(self, observed: SystemTime) -> Option<SystemTime> {
        let latest = SystemTime::UNIX_EPOCH + SECOND * self.edited + SECOND;
        let Ok(delay) = observed.duration_since(latest) else { return Some(observed) };
        // The longer the delay, the less `observed` says of where in that second the edit was.
        (delay < LONGEST_PENDING).then(|| latest - delay.min(SECOND / 2))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn our_writes_and_those_of_the_status_are_no_edits() {
        let at = |second| format!("1970-01-01T00:00:{second}Z");
        let metadata = json!({"creationTimestamp": at(10), "managedFields": [
            {"manager": "helm", "time": at(20)},
            {"manager": "tailspan-egress", "time": at(30)},
            {"manager": "balancer", "subresource": "status", "time": at(40)},
        ]});
        let times = WriteTimes::of(&serde_json::from_value(metadata).unwrap());
        assert_eq!((times.created, times.edited, times.answered), (10, 20, 30));
    }

    #[test]
    fn an_edit_counts_from_when_it_was_seen_unless_that_was_late() {
        let at = |millis| SystemTime::UNIX_EPOCH + Duration::from_millis(millis);
        let made = |observed| WriteTimes { edited: 20, ..WriteTimes::default() }.edit_made(at(observed));
        assert_eq!([20_300, 21_100, 50_000].map(made), [20_300, 20_900, 20_500].map(|it| Some(at(it))));
        assert_eq!(made(4_000_000), None);
    }
}
