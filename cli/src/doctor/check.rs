//! One finding, and how it reads.

use serde::Serialize;

use crate::output::{BAD, CAUTION, FAINT, GOOD, bounded, paint, printable};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    Ok,
    Warning,
    Failed,
    /// It does not apply, or could not be made. It never stands for a pass.
    Skipped,
}

#[derive(Debug, Serialize)]
pub struct Check {
    pub name: &'static str,
    pub state: State,
    pub detail: String,
    pub fix: String,
}

impl Check {
    fn new(name: &'static str, state: State, detail: impl AsRef<str>, fix: impl AsRef<str>) -> Self {
        Self { name, state, detail: bounded(detail.as_ref()), fix: bounded(fix.as_ref()) }
    }

    pub fn ok(name: &'static str, detail: impl AsRef<str>) -> Self {
        Self::new(name, State::Ok, detail, "")
    }

    pub fn skipped(name: &'static str, why: impl AsRef<str>) -> Self {
        Self::new(name, State::Skipped, why, "")
    }

    pub fn warning(name: &'static str, detail: impl AsRef<str>, fix: impl AsRef<str>) -> Self {
        Self::new(name, State::Warning, detail, fix)
    }

    pub fn failed(name: &'static str, detail: impl AsRef<str>, fix: impl AsRef<str>) -> Self {
        Self::new(name, State::Failed, detail, fix)
    }

    /// In one line, for another command's report.
    pub fn with_fix(self) -> String {
        if self.fix.is_empty() { self.detail } else { format!("{}; {}", self.detail, self.fix) }
    }

    pub fn lines(&self) -> Vec<String> {
        let mark = match self.state {
            State::Ok => paint(GOOD, "✓"),
            State::Warning => paint(CAUTION, "!"),
            State::Failed => paint(BAD, "✗"),
            State::Skipped => paint(FAINT, "·"),
        };
        let fix = (!self.fix.is_empty()).then(|| format!("    Fix: {}", printable(&self.fix)));
        [format!("{mark} {}: {}", self.name, printable(&self.detail))].into_iter().chain(fix).collect()
    }
}
