//! The keys that are due, and whose turn it is.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::Duration;

use futures::StreamExt;
use futures::channel::mpsc;
use futures::stream::BoxStream;
use kube::runtime::scheduler::{ScheduleRequest, scheduler};
use tailspan_proto::ObjectKey;
use tokio::time::Instant;

/// Lanes take turns, so that a burst in one shard does not hold up the others.
pub struct Queue {
    alarm_requests: mpsc::UnboundedSender<ScheduleRequest<ObjectKey>>,
    alarms: BoxStream<'static, ObjectKey>,
    /// The keys that have set an alarm since they last left the queue.
    alarmed: HashSet<ObjectKey>,
    queued: HashSet<ObjectKey>,
    lanes: HashMap<String, VecDeque<(ObjectKey, Instant)>>,
    turns: VecDeque<String>,
}

impl Queue {
    pub fn new() -> Self {
        let (alarm_requests, requests) = mpsc::unbounded();
        let alarms = scheduler(requests).boxed();
        let (alarmed, queued, lanes, turns) = Default::default();
        Self { alarm_requests, alarms, alarmed, queued, lanes, turns }
    }

    /// Of several alarms for one key, only the earliest rings. None does if the key has been planned since, as each
    /// plan sets those that it still needs.
    pub fn set_alarm(&mut self, key: &ObjectKey, when: Instant) {
        self.alarmed.insert(key.clone());
        // The receiver lives as long as we do.
        let _ = self.alarm_requests.unbounded_send(ScheduleRequest { message: key.clone(), run_at: when });
    }

    /// Cancel-safe.
    pub async fn next_alarm(&mut self) -> Option<ObjectKey> {
        loop {
            let key = self.alarms.next().await?;
            if self.alarmed.remove(&key) {
                return Some(key);
            }
        }
    }

    pub fn push(&mut self, key: &ObjectKey, lane: impl FnOnce() -> String) {
        if self.queued.contains(key) {
            return;
        }
        self.queued.insert(key.clone());
        let name = lane();
        let lane = self.lanes.entry(name.clone()).or_default();
        if lane.is_empty() {
            self.turns.push_back(name);
        }
        lane.push_back((key.clone(), Instant::now()));
    }

    pub fn pop(&mut self) -> Option<ObjectKey> {
        let name = self.turns.pop_front()?;
        let lane = self.lanes.get_mut(&name)?;
        let (key, _) = lane.pop_front()?;
        if lane.is_empty() {
            self.lanes.remove(&name);
        } else {
            self.turns.push_back(name);
        }
        self.queued.remove(&key);
        self.alarmed.remove(&key);
        Some(key)
    }

    pub fn len(&self) -> usize {
        self.queued.len()
    }

    pub fn longest_wait(&self) -> Duration {
        let fronts = self.lanes.values().filter_map(VecDeque::front);
        fronts.map(|(_, since)| since.elapsed()).max().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use tailspan_proto::Kind;

    use super::*;

    #[tokio::test]
    async fn a_key_is_queued_once_and_does_not_wait_for_another_lanes_burst() {
        let mut queue = Queue::new();
        for (name, lane) in [("a1", "a"), ("a2", "a"), ("a1", "a"), ("a3", "a"), ("b1", "b")] {
            queue.push(&ObjectKey::new(Kind::Service, "", name), || lane.to_owned());
        }
        let order: Vec<_> = std::iter::from_fn(|| queue.pop()).map(|key| key.name).collect();
        assert_eq!(order, ["a1", "b1", "a2", "a3"]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_key_that_was_planned_since_is_woken_only_if_it_set_its_alarm_again() {
        let (mut queue, now) = (Queue::new(), Instant::now());
        let [done, waiting] = ["done", "waiting"].map(|name| ObjectKey::new(Kind::Service, "", name));
        for (key, seconds) in [(&done, 1), (&waiting, 2)] {
            queue.set_alarm(key, now + Duration::from_secs(seconds));
            queue.push(key, String::new);
            queue.pop();
        }
        queue.set_alarm(&waiting, now + Duration::from_secs(2));
        assert_eq!(queue.next_alarm().await, Some(waiting));
    }
}
