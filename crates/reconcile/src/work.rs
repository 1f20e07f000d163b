//! What a controller says of its work in its report, which the `tailspan` command reads.
//!
//! The command may be older or newer than the replica, so fields are only ever added. An `object` is always one
//! that a user wrote, such as `Service shop/db`, and a `key` is what was planned for it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// The most entries in each of a report's lists, but for its changes.
pub const MOST_LISTED: usize = 1000;

/// Stands for the cause of work that no change caused.
pub const UNCAUSED: &str = "a timer, a start or a take-over";

/// Whether a replica can do its work. Each text is one line, for `/readyz` and `tailspan canary`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Fitness {
    #[default]
    Fit,
    /// It has yet to find out, as when the tailnet has not answered.
    Unknown(String),
    Unfit(String),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Work {
    pub fitness: Fitness,
    pub owned_count: usize,
    pub owned: Vec<String>,
    /// The recent ones and those under way.
    pub changes: Vec<ChangeRecord>,
    /// The keys that have work, or had within the last second. `None` if there are too many to list.
    pub busy: Option<Vec<String>>,
    pub failing: Vec<Failing>,
    /// The objects that it writes to over and over without a cause.
    pub looping: Vec<String>,
    /// What a canary changed, on taking them over, in objects that the former owner had left alone.
    pub rewrites: Vec<Difference>,
    pub compared: Compared,
    /// The owners' creations that it would have made otherwise.
    pub made_otherwise: Vec<Difference>,
    /// What it would do now for keys that another replica owns.
    pub outstanding: Vec<Outstanding>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    #[default]
    UnderWay,
    Ready,
    /// Nothing is left to do, and there is no readiness to speak of, as after a deletion.
    Done,
    NotReady,
    /// The next edit came before this one was done.
    Superseded,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ChangeRecord {
    pub object: String,
    /// Such as `Service shop/db added`. `None` for work that no change caused.
    pub cause: Option<String>,
    pub time: Timestamp,
    pub seconds: f64,
    /// Without the waits for proxies, for the watcher and for an owner.
    pub work_seconds: f64,
    /// Of that, the time in requests, which does not grow with the load.
    pub request_seconds: f64,
    pub longest_wait: Option<Wait>,
    pub outcome: Outcome,
    pub errors: u32,
    pub trace_id: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Wait {
    pub what: String,
    pub seconds: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Failing {
    pub object: String,
    pub message: String,
    /// The former owner had not got this work done either.
    pub is_inherited: bool,
}

/// How much an observer has compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Compared {
    /// Those that it plans beside their owner now.
    pub objects: usize,
    /// Changes that needed work, followed to their end.
    pub changes: usize,
    pub creations: usize,
    pub tailnet_calls: usize,
}

/// One thing that an observer would have done otherwise than the owner. Values are decoded, and never secret.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Difference {
    pub object: String,
    /// Such as `patch Service shop/db`, or a tailnet call with its values.
    pub action: String,
    /// Empty if the difference is the action as a whole.
    pub field: String,
    pub live: String,
    pub planned: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Outstanding {
    pub key: String,
    /// How long it has been planned without a change.
    pub seconds: f64,
    /// Whether its object is ready, or was until something other than an edit happened to it.
    pub is_settled: bool,
    pub differences: Vec<Difference>,
}

impl Outcome {
    /// As in the label of a metric.
    pub fn name(self) -> &'static str {
        match self {
            Self::UnderWay => "under_way",
            Self::Ready => "ready",
            Self::Done => "done",
            Self::NotReady => "not_ready",
            Self::Superseded => "superseded",
        }
    }
}
