//! One step of a chain, and chains as trees.

use serde::Serialize;

use crate::output::{BAD, CAUTION, FAINT, GOOD, bounded, paint, printable};

/// The name of the step that says what the user may not list.
pub const ACCESS: &str = "access";

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Done,
    /// Something is wrong, but traffic flows.
    Warning,
    /// A service or Kubernetes has yet to act.
    Waiting,
    /// The user must act.
    Failed,
    /// An earlier step is not done.
    Blocked,
}

#[derive(Clone, Debug, Serialize)]
pub struct Step {
    pub name: String,
    pub state: State,
    pub detail: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub fix: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Step>,
}

impl Step {
    pub fn new(
        name: impl Into<String>,
        state: State,
        detail: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        let [name, detail, fix] = [name.into(), detail.into(), fix.into()].map(|text| bounded(&text));
        Self { name, state, detail, fix, steps: Vec::new() }
    }

    pub fn done(name: impl Into<String>, detail: impl Into<String>) -> Self {
        Self::new(name, State::Done, detail, "")
    }

    /// The services word their messages as "cause; fix". One without a fix gets `otherwise`.
    pub fn failed(name: impl Into<String>, message: &str, otherwise: &str) -> Self {
        let (why, fix) = message.rsplit_once("; ").unwrap_or((message, otherwise));
        Self::new(name, State::Failed, why, fix)
    }

    /// A write or a tailnet call of the provisioner's that failed.
    pub fn retried(name: &str, message: &str) -> Self {
        Self::failed(name, message, "remove that cause; the provisioner keeps trying")
    }

    /// A step that is another object's chain.
    pub fn chain(name: impl Into<String>, steps: Vec<Step>) -> Self {
        let state = steps.iter().find(|step| step.blocks()).map_or(State::Done, |step| step.state);
        Self { steps, ..Self::new(name, state, "", "") }
    }

    pub fn blocks(&self) -> bool {
        matches!(self.state, State::Waiting | State::Failed)
    }

    /// Turns the obstacles in this step into warnings, for where traffic flows despite them.
    pub fn tolerated(mut self) -> Self {
        if self.blocks() {
            self.state = State::Warning;
        }
        self.steps = self.steps.into_iter().map(Self::tolerated).collect();
        self
    }
}

/// Ends a chain's verdicts at its first obstacle: what later steps lack follows from that.
pub fn settle(mut steps: Vec<Step>) -> Vec<Step> {
    for later in steps.iter_mut().skip_while(|step| !step.blocks()).skip(1).filter(|step| step.blocks()) {
        *later = Step::new(std::mem::take(&mut later.name), State::Blocked, "", "");
    }
    steps
}

pub fn first_obstacle(steps: &[Step]) -> Option<&Step> {
    let step = steps.iter().find(|step| step.blocks())?;
    first_obstacle(&step.steps).or(Some(step))
}

/// The warnings at any depth.
pub fn warnings(steps: &[Step]) -> Vec<&Step> {
    let is_one = |step: &&Step| step.state == State::Warning && !step.detail.is_empty();
    steps.iter().flat_map(|step| Some(step).filter(is_one).into_iter().chain(warnings(&step.steps))).collect()
}

pub fn tree(steps: &[Step], indent: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for (index, step) in steps.iter().enumerate() {
        let (branch, below) = if index + 1 == steps.len() { ("└─", "   ") } else { ("├─", "│  ") };
        let (style, mark) = match step.state {
            State::Done => (GOOD, '✓'),
            State::Warning => (CAUTION, '!'),
            State::Waiting => (CAUTION, '…'),
            State::Failed => (BAD, '✗'),
            State::Blocked => (FAINT, '·'),
        };
        let mut line = format!("{indent}{branch} {}", paint(style, &format!("{mark} {}", step.name)));
        if !step.detail.is_empty() {
            line += &format!(": {}", printable(&step.detail));
        }
        if step.state == State::Warning && !step.fix.is_empty() {
            line += &format!("; {}", printable(&step.fix));
        }
        lines.push(line);
        lines.extend(tree(&step.steps, &format!("{indent}{below}")));
    }
    lines
}
