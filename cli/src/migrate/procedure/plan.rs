//! What is to be done, and how it reads.

use std::fmt;

use anstyle::Style;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::Object;
use crate::output::{BAD, CAUTION, Report, STRONG, paint, printable};

#[derive(Default, Serialize)]
pub struct Plan {
    /// With any of these, nothing is changed.
    pub refusals: Vec<String>,
    /// Each begins once those before it are done.
    pub stages: Vec<Stage>,
    pub notes: Vec<String>,
    /// For Tailspan's chart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub values: Option<Value>,
    /// What is left to the user.
    pub next: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Stage {
    pub title: &'static str,
    pub changes: Vec<Change>,
    /// What others must finish before the next stage.
    pub waits_for: Vec<String>,
}

#[derive(Serialize)]
pub struct Change {
    #[serde(serialize_with = "by_name")]
    pub object: Object,
    #[serde(rename = "change")]
    pub summary: String,
    /// Never shown: a Helm release's record holds its values.
    #[serde(skip)]
    pub action: Action,
}

pub enum Action {
    Create,
    Patch(Value),
    PatchStatus(Value),
    Delete,
}

impl Plan {
    pub fn refused(reason: String) -> Self {
        Self { refusals: vec![reason], ..Self::default() }
    }

    /// A stage that is already done is left out.
    pub fn add(&mut self, stage: Stage) {
        if !stage.changes.is_empty() || !stage.waits_for.is_empty() {
            self.stages.push(stage);
        }
    }
}

impl Stage {
    pub fn new(title: &'static str, changes: impl IntoIterator<Item = Change>) -> Self {
        Self { title, changes: changes.into_iter().collect(), waits_for: Vec::new() }
    }

    pub fn waiting(self, waits_for: impl IntoIterator<Item = String>) -> Self {
        Self { waits_for: waits_for.into_iter().collect(), ..self }
    }
}

impl Change {
    /// A merge patch that holds only for the version that was listed.
    pub fn patch(object: &Object, summary: impl Into<String>, mut patch: Value) -> Self {
        patch["metadata"]["resourceVersion"] = json!(object.text("/metadata/resourceVersion"));
        Self { object: object.clone(), summary: summary.into(), action: Action::Patch(patch) }
    }

    /// The same for the status, which is written apart.
    pub fn patch_status(object: &Object, summary: impl Into<String>, status: Value) -> Self {
        let metadata = json!({"resourceVersion": object.text("/metadata/resourceVersion")});
        let action = Action::PatchStatus(json!({"metadata": metadata, "status": status}));
        Self { object: object.clone(), summary: summary.into(), action }
    }

    pub fn create(mut object: Object, summary: impl Into<String>) -> Self {
        object.json["apiVersion"] = json!(object.kind.api_version);
        object.json["kind"] = json!(object.kind.name);
        Self { object, summary: summary.into(), action: Action::Create }
    }

    /// Nothing, for an object that is already on its way out.
    pub fn delete(object: &Object) -> Option<Self> {
        let change = || Self { object: object.clone(), summary: "delete".into(), action: Action::Delete };
        (!object.is_terminating()).then(change)
    }
}

fn by_name<S: Serializer>(object: &Object, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(object)
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.object, self.summary)
    }
}

/// The report leaves out `next`, which the runner shows last.
impl Report for Plan {
    fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (index, stage) in self.stages.iter().enumerate() {
            let changes = stage.changes.iter().map(Change::to_string);
            let waits = stage.waits_for.iter().map(|what| format!("wait for {what}"));
            lines.extend(section(STRONG, &format!("{}. {}", index + 1, stage.title), changes.chain(waits)));
        }
        let values = self.values.as_ref().and_then(|values| serde_saphyr::to_string(values).ok());
        let title = "Chart values that keep the proxies as they are";
        lines.extend(section(STRONG, title, values.unwrap_or_default().lines()));
        lines.extend(section(CAUTION, "Notes", &self.notes));
        lines.extend(section(BAD, "Refused, and nothing was changed", &self.refusals));
        lines
    }

    fn is_success(&self) -> bool {
        self.refusals.is_empty()
    }
}

/// A title, the indented body and a blank line; or nothing, without a body.
pub fn section(style: Style, title: &str, body: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    let body: Vec<_> = body.into_iter().map(|line| format!("  {}", printable(line.as_ref()))).collect();
    if body.is_empty() { body } else { [vec![paint(style, title)], body, vec![String::new()]].concat() }
}
