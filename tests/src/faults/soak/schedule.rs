//! The replicas of a soak, and the fault of each minute.

use std::time::Duration;

use crate::faults::steps::Step;
use crate::{Failure, Service};

/// How long anything may take. It is far more than a fault on a busy machine costs.
pub(super) const PATIENCE: Duration = Duration::from_secs(300);

/// They follow the two watchers among the rig's members.
pub(super) const CONSUMERS: [Service; 8] = {
    use Service::*;
    [Egress, Egress, Egress, Provisioner, Provisioner, Provisioner, Dns, Dns]
};

// Places among the members. The last replica of each service is the only one that is ever restarted.
const WATCHERS: [usize; 2] = [0, 1];
const EGRESS: [usize; 3] = [2, 3, 4];
const PROVISIONERS: [usize; 3] = [5, 6, 7];
const DNS: [usize; 2] = [8, 9];

pub(super) fn is_steady(member: usize) -> bool {
    ![WATCHERS[1], EGRESS[2], PROVISIONERS[2], DNS[1]].contains(&member)
}

/// Turns every other consumer to this watcher, and the rest to the other one.
pub(super) fn spread_streams(watcher: usize) -> Vec<Step> {
    let consumers = WATCHERS.len()..WATCHERS.len() + CONSUMERS.len();
    consumers.map(|consumer| Step::SwitchStream { consumer, watcher: (consumer + watcher) % 2 }).collect()
}

/// The faults repeat every 15 minutes, so that each quarter of an hour has the same ones.
pub(super) fn fault_of(minute: u32) -> (&'static str, Vec<Step>) {
    let move_keys = |consumer, is_killed| vec![Step::MoveKeys { consumer, is_killed, watcher: WATCHERS[1] }];
    match minute % 15 {
        0 => ("an egress replica is killed as a watcher restarts", move_keys(EGRESS[2], true)),
        1 => ("a provisioner is paused past its Lease", vec![Step::Pause(PROVISIONERS[0])]),
        2 => ("the watchers hear no amendment", vec![Step::HoldAmendments]),
        3 => ("a provisioner leaves as a watcher restarts", move_keys(PROVISIONERS[2], false)),
        4 => ("a watcher is paused", vec![Step::Pause(WATCHERS[0])]),
        5 => (
            "replies are lost",
            [EGRESS[0], EGRESS[1], PROVISIONERS[0], PROVISIONERS[1]]
                .map(|it| Step::LoseReplies(it, 2))
                .into(),
        ),
        6 => ("a watcher lags in Services", vec![Step::Lag { watcher: WATCHERS[0], resource: "services" }]),
        7 => ("an egress replica is paused past its Lease", vec![Step::Pause(EGRESS[0])]),
        8 => ("a dns replica is killed as a watcher restarts", move_keys(DNS[1], true)),
        9 => ("the tailnet's API is down", vec![Step::Outage(0), Step::FailTailnet(1, Failure::LostReply)]),
        10 => ("streams fall silent", [EGRESS[1], PROVISIONERS[1], DNS[0]].map(Step::HoldStream).into()),
        11 => ("an egress replica leaves as a watcher restarts", move_keys(EGRESS[2], false)),
        12 => ("a provisioner crashes after a write", vec![Step::CrashAfterWrites(PROVISIONERS[2], 2)]),
        13 => ("the watches are dropped", WATCHERS.map(|watcher| Step::DropWatches { watcher }).into()),
        _ => ("every consumer turns to the other watcher", spread_streams((minute as usize / 15 + 1) % 2)),
    }
}
