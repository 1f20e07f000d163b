//! The list of devices, as JSON and as text.

use anstyle::Style;
use serde::Serialize;

use super::connect::Reading;
use super::row::{Row, State};
use crate::cluster::Cluster;
use crate::output::{CAUTION, Report, STRONG, bounded, paint, table};

const HINTS: [(State, &str); 3] = [
    (State::Orphan, "To delete the orphans, run: tailspan devices --prune"),
    (
        State::Kept,
        "A kept device waits for its parent or its replica to come back. To give up those whose parents have gone, run: \
         tailspan devices --prune --include-kept",
    ),
    (
        State::Unknown,
        "Nothing proves that an unknown device is this installation's, so it is never touched. If an earlier \
         installation left it, name one of its tags in the chart's devices.predecessors.",
    ),
];

#[derive(Serialize)]
pub struct Listed {
    /// Where Tailspan is installed.
    namespace: String,
    tailnets: Vec<Tailnet>,
    devices: Vec<Row>,
    unreadable: Vec<&'static str>,
}

#[derive(Serialize)]
struct Tailnet {
    /// Empty for the default one.
    name: String,
    #[serde(skip)]
    title: String,
    /// Why its devices could not be listed.
    problem: Option<String>,
}

impl Listed {
    pub fn new(cluster: &Cluster, tailnets: &[Reading], devices: Vec<Row>) -> Self {
        let tailnet = |it: &Reading| Tailnet {
            name: it.name.clone(),
            title: it.title(),
            problem: it.devices.as_ref().err().map(|why| bounded(why)),
        };
        let mut tailnets = Vec::from_iter(tailnets.iter().map(tailnet));
        for Row { tailnet: name, .. } in &devices {
            if tailnets.iter().all(|it| it.name != *name) {
                let problem = Some("it does not exist, or you may not list it".to_owned());
                tailnets.push(Tailnet { name: name.clone(), title: format!("Tailnet {name}"), problem });
            }
        }
        Self {
            namespace: cluster.namespace.clone(),
            tailnets,
            devices,
            unreadable: cluster.unreadable.clone(),
        }
    }

    fn section(&self, tailnet: &Tailnet) -> Vec<String> {
        let rows = Vec::from_iter(self.devices.iter().filter(|row| row.tailnet == tailnet.name));
        let mut lines = Vec::from_iter((self.tailnets.len() > 1).then(|| paint(STRONG, &tailnet.title)));
        lines.extend(match rows.is_empty() {
            true => vec!["No devices.".to_owned()],
            false => table(Row::HEADER, rows.iter().map(|row| row.cells())),
        });
        let own = Vec::from_iter(rows.iter().filter(|row| row.parent.is_some()));
        let caution = match &tailnet.problem {
            Some(why) => {
                format!("{} could not be read, so this is what the cluster knows: {why}", tailnet.title)
            }
            None if own.len() > 1 && own.iter().all(|row| row.state == State::Lost) => {
                "Every device is lost, so check that the credential is for the right tailnet.".to_owned()
            }
            None => return lines,
        };
        lines.push(paint(CAUTION, &caution));
        lines
    }
}

impl Report for Listed {
    fn lines(&self) -> Vec<String> {
        let hints = HINTS.iter().filter(|(state, _)| self.devices.iter().any(|row| row.state == *state));
        let mut notes = Vec::from_iter(hints.map(|(_, hint)| paint(Style::new(), hint)));
        if !self.unreadable.is_empty() {
            notes.push(paint(
                CAUTION,
                &format!("This is incomplete: you may not list {}", self.unreadable.join(", ")),
            ));
        }
        let parts =
            self.tailnets.iter().map(|it| self.section(it)).chain((!notes.is_empty()).then_some(notes));
        Vec::from_iter(parts).join(&String::new())
    }

    fn is_success(&self) -> bool {
        true
    }
}
