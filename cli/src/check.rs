//! `tailspan check`: what the API server and the services would say of some manifests.

pub mod input;
mod meaning;
mod schema;
mod shape;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;
use tailspan_proto::Problem;

use self::meaning::DryRun;
use self::shape::{Severity, Shapes};
use crate::output::{BAD, CAUTION, Report, bounded, count, paint, printable};

#[derive(clap::Args)]
#[group(id = "check")]
pub struct Args {
    /// YAML or JSON files, folders of them, or - for standard input
    #[arg(value_name = "FILE", default_value = input::STDIN)]
    files: Vec<PathBuf>,
    /// Fail on warnings too
    #[arg(long, env = "TAILSPAN_STRICT")]
    strict: bool,
    /// The ingressClassName that Tailspan serves [default: tailscale]
    #[arg(long, env = "OPERATOR_INGRESS_CLASS_NAME", value_name = "NAME")]
    ingress_class_name: Option<String>,
    /// The cluster's tags for what names none, separated by commas [default: tag:k8s]
    #[arg(long, env = "PROXY_TAGS", value_name = "TAGS")]
    proxy_tags: Option<String>,
    /// The cluster's ProxyClass for what names none
    #[arg(long, env = "PROXY_DEFAULT_CLASS", value_name = "NAME")]
    proxy_default_class: Option<String>,
    /// Whether the cluster runs proxies without privileges unless they say otherwise [default: false]
    #[arg(long, env = "TAILSPAN_PROXY_USERSPACE", value_name = "BOOL")]
    proxy_userspace: Option<String>,
}

#[derive(Serialize)]
struct Finding {
    severity: Severity,
    file: String,
    /// Empty, like `field`, for a finding about the whole.
    object: String,
    field: String,
    message: String,
}

#[derive(Default, Serialize)]
pub struct Checked {
    valid: bool,
    /// Objects of the kinds that Tailspan reads.
    checked: usize,
    skipped: usize,
    findings: Vec<Finding>,
}

pub fn run(args: &Args) -> anyhow::Result<Checked> {
    let mut report = Checked::default();
    let files: Vec<_> = args.files.iter().flat_map(|path| report.read_all(path)).collect();
    let mut shapes = Shapes::new();
    let settings = tailspan_provisioner::Args {
        ingress_class_name: args.ingress_class_name.clone(),
        proxy_tags: args.proxy_tags.clone(),
        proxy_default_class: args.proxy_default_class.clone(),
        proxy_userspace: args.proxy_userspace.clone(),
        ..Default::default()
    };
    let mut dry_run = DryRun::new(&settings, files.iter().flat_map(|(_, objects)| objects))?;
    for (file, objects) in &files {
        for (index, object) in objects.iter().enumerate() {
            let Some(mut remarks) = shapes.check(object) else {
                report.skipped += 1;
                continue;
            };
            if remarks.iter().all(|(severity, _)| *severity != Severity::Error) {
                remarks.extend(dry_run.check(object));
            }
            report.checked += 1;
            for (severity, problem) in remarks {
                report.add(severity, file, &title(object, index), problem);
            }
        }
    }
    if report.checked + report.skipped == 0 && report.findings.is_empty() {
        report.add(Severity::Warning, "", "", Problem::new("", "the input holds no objects"));
    }
    let order: BTreeMap<_, _> = files.iter().enumerate().map(|(place, (file, _))| (file, place)).collect();
    report.findings.sort_by_key(|finding| order.get(&finding.file).copied());
    report.valid =
        report.number(Severity::Error) == 0 && !(args.strict && report.number(Severity::Warning) > 0);
    Ok(report)
}

fn title(object: &Value, index: usize) -> String {
    let metadata = &object["metadata"];
    match (object["kind"].as_str(), metadata["namespace"].as_str(), metadata["name"].as_str()) {
        (Some(kind), Some(namespace), Some(name)) => format!("{kind} {namespace}/{name}"),
        (Some(kind), None, Some(name)) => format!("{kind} {name}"),
        _ => format!("object {}", index + 1),
    }
}

impl Checked {
    fn read_all(&mut self, path: &Path) -> Vec<(String, Vec<Value>)> {
        let files = input::files(path).unwrap_or_else(|error| {
            self.add(Severity::Error, &path.display().to_string(), "", Problem::new("", error.to_string()));
            Vec::new()
        });
        files.iter().map(|file| self.read(file)).collect()
    }

    fn read(&mut self, path: &Path) -> (String, Vec<Value>) {
        let file =
            if path == input::STDIN { "standard input".to_owned() } else { path.display().to_string() };
        let (objects, remark) = match input::read(path) {
            Ok(parsed) => (parsed.objects, parsed.repeated_key.map(|place| (Severity::Warning, place))),
            Err(error) => (Vec::new(), Some((Severity::Error, format!("{error:#}")))),
        };
        remark
            .into_iter()
            .for_each(|(severity, message)| self.add(severity, &file, "", Problem::new("", message)));
        (file, objects)
    }

    fn add(&mut self, severity: Severity, file: &str, object: &str, Problem { field, message }: Problem) {
        self.findings.push(Finding {
            severity,
            file: file.to_owned(),
            object: bounded(object),
            field: bounded(&field),
            message: bounded(&message),
        });
    }

    fn number(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }
}

impl Report for Checked {
    fn lines(&self) -> Vec<String> {
        let line = |finding: &Finding| {
            let severity = match finding.severity {
                Severity::Error => paint(BAD, "error"),
                Severity::Warning => paint(CAUTION, "warning"),
            };
            let parts = [&finding.file, &finding.object, &finding.field, &finding.message];
            let parts: Vec<_> =
                parts.into_iter().filter(|part| !part.is_empty()).map(|part| printable(part)).collect();
            format!("{severity}: {}", parts.join(": "))
        };
        let summary = format!(
            "{} checked, {} of other kinds skipped: {}, {}",
            count(self.checked, "object"),
            self.skipped,
            count(self.number(Severity::Error), "error"),
            count(self.number(Severity::Warning), "warning"),
        );
        self.findings.iter().map(line).chain([summary]).collect()
    }

    fn is_success(&self) -> bool {
        self.valid
    }
}
