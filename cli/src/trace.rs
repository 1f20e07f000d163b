//! `tailspan trace`: an object's recent changes and the spans of one, from the memory of the running replicas.

use anstyle::Style;
use anyhow::{Context, ensure};
use serde::Serialize;
use tailspan_reconcile::work::{ChangeRecord, Outcome, UNCAUSED};
use tailspan_telemetry::report::Query;
use tailspan_telemetry::tree::{self, Span};

use crate::cluster;
use crate::object_name::ObjectName;
use crate::output::{BAD, CAUTION, Report, STRONG, duration, paint, printable, table};
use crate::processes::{Answer, Processes};

const PLACEHOLDER: &str = "{trace_id}";
const SHOWN_DIGITS: usize = 8;

#[derive(clap::Args)]
#[group(id = "trace")]
pub struct Args {
    #[command(flatten)]
    object: ObjectName,
    /// The trace to draw, or the start of its ID [default: that of the latest change]
    #[arg(long, value_name = "ID")]
    id: Option<String>,
    /// A link to your tracing backend, with {trace_id} in it [default: the services' own setting]
    #[arg(long, env = "TAILSPAN_TRACE_URL", value_name = "URL")]
    trace_url: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Changes {
    object: String,
    /// Newest first.
    changes: Vec<Change>,
    /// The trace whose spans are given.
    trace_id: Option<String>,
    url: Option<String>,
    spans: Vec<Span>,
    /// The processes that did not answer, each with the reason.
    unanswered: Vec<String>,
}

#[derive(Serialize)]
struct Change {
    #[serde(flatten)]
    record: ChangeRecord,
    service: String,
    replica: String,
    track: String,
    version: String,
    url: Option<String>,
}

pub async fn run(args: &Args, cluster: &cluster::Args) -> anyhow::Result<Changes> {
    let (client, key) = args.object.connect(cluster).await?;
    let processes = Processes::find(&client, &cluster.own_namespace(&client).await?).await?;
    let answers = processes.ask_or_fail(&Query { object: Some(key.to_string()), trace: None }, None).await?;
    ensure!(!answers.is_empty(), "none of Tailspan's services runs, and only they remember changes");

    let theirs = answers.iter().find_map(|answer| answer.report.as_ref()?.trace_url.clone());
    let template = args.trace_url.clone().filter(|url| !url.trim().is_empty()).or(theirs);
    let url = |id: &Option<String>| Some(link(template.as_deref()?, id.as_deref()?));
    let mut changes = Vec::new();
    for (answer, report) in answers.iter().filter_map(|answer| Some((answer, answer.report.as_ref()?))) {
        changes.extend(report.work.iter().flat_map(|work| &work.changes).map(|record| Change {
            record: record.clone(),
            service: answer.service.clone(),
            replica: answer.name.clone(),
            track: answer.track.clone(),
            version: report.version.clone(),
            url: url(&record.trace_id),
        }));
    }
    changes.sort_by_key(|change| std::cmp::Reverse(change.record.time));

    let trace_id = choose(&changes, args.id.as_deref())?;
    let mut spans = Vec::new();
    if trace_id.is_some() {
        let answers = processes.ask(&Query { object: None, trace: trace_id.clone() }, None).await;
        spans.extend(answers.into_iter().filter_map(|answer| answer.report).flat_map(|report| report.spans));
    }
    spans.sort_by_key(|span| span.start);
    let silent =
        |answer: &Answer| Some(format!("{}: {}", answer.name, answer.trouble.as_ref()?.unanswered()?));
    let unanswered = answers.iter().filter_map(silent).collect();
    Ok(Changes { object: key.to_string(), changes, url: url(&trace_id), trace_id, spans, unanswered })
}

/// A whole ID need not be listed, as one from a log line or an exemplar may not be.
fn choose(changes: &[Change], start: Option<&str>) -> anyhow::Result<Option<String>> {
    let mut ids = changes.iter().filter_map(|change| change.record.trace_id.clone());
    let Some(start) = start.map(|start| start.trim().to_ascii_lowercase()) else { return Ok(ids.next()) };
    let is_whole = start.len() == 32 && start.chars().all(|digit| digit.is_ascii_hexdigit());
    let found = ids.find(|id| id.starts_with(&start)).or(is_whole.then(|| start.clone()));
    found.map(Some).with_context(|| format!("no recent change has a trace ID that starts with {start:?}"))
}

/// A template without the placeholder gets the ID at its end.
fn link(template: &str, id: &str) -> String {
    let template = template.trim();
    if template.contains(PLACEHOLDER) { template.replace(PLACEHOLDER, id) } else { format!("{template}{id}") }
}

impl Change {
    fn row(&self) -> (Style, [String; 8]) {
        let ChangeRecord { object, cause, time, seconds, longest_wait, outcome, trace_id, .. } = &self.record;
        let style = match outcome {
            Outcome::NotReady => BAD,
            Outcome::UnderWay => CAUTION,
            Outcome::Ready | Outcome::Done | Outcome::Superseded => Style::new(),
        };
        let cause = cause.as_deref().unwrap_or(UNCAUSED);
        let cells = [
            time.strftime("%Y-%m-%d %H:%M:%SZ").to_string(),
            cause.strip_prefix(&format!("{object} ")).unwrap_or(cause).to_owned(),
            self.service.trim_start_matches("tailspan-").to_owned(),
            self.track.clone(),
            duration(*seconds),
            outcome.name().replace('_', " "),
            longest_wait
                .as_ref()
                .map_or_else(|| "-".into(), |it| format!("{} ({})", it.what, duration(it.seconds))),
            trace_id.as_ref().map_or_else(|| "-".into(), |id| id.chars().take(SHOWN_DIGITS).collect()),
        ];
        (style, cells)
    }
}

impl Report for Changes {
    fn lines(&self) -> Vec<String> {
        let header = ["TIME", "CHANGE", "SERVICE", "TRACK", "TOOK", "RESULT", "LONGEST WAIT", "TRACE"];
        let mut lines = match self.changes.is_empty() {
            true => vec![printable(&format!("No running replica remembers a change to {}.", self.object))],
            false => table(header, self.changes.iter().map(Change::row)),
        };
        if let Some(id) = &self.trace_id {
            lines.extend([String::new(), paint(STRONG, &format!("Trace {id}"))]);
            lines.extend(self.url.as_deref().map(printable));
            match self.spans.is_empty() {
                true => {
                    lines.push("No running replica has its spans: it is old, or was not sampled.".to_owned())
                }
                false => lines.extend(tree::draw(&self.spans).iter().map(|line| printable(line))),
            }
        }
        lines.extend(self.unanswered.iter().map(|why| paint(CAUTION, &format!("This lacks {why}"))));
        lines
    }

    fn is_success(&self) -> bool {
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_takes_the_id_in_its_placeholder_or_at_its_end() {
        assert_eq!(link("https://traces.example/?id={trace_id}&a", "ab"), "https://traces.example/?id=ab&a");
        assert_eq!(link(" https://traces.example/trace/\n", "ab"), "https://traces.example/trace/ab");
    }
}
