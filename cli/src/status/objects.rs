//! The managed objects, and the flags that choose among them.

use anstyle::Style;
use serde::Serialize;
use tailspan_proto::{Kind, ObjectKey};

use crate::explain::{Explainer, Explanation};
use crate::object_name::parse_kind;
use crate::output::{BAD, CAUTION, or_dash};

#[derive(clap::Args)]
#[group(id = "status")]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    /// Only objects of this kind, such as service
    #[arg(long, value_parser = parse_kind)]
    kind: Option<Kind>,
    /// Only objects that this track owns
    #[arg(long, value_parser = ["stable", "canary"], ignore_case = true)]
    track: Option<String>,
    /// Only objects of this service, such as egress, or of the replica whose name starts so
    #[arg(long, value_name = "NAME")]
    owner: Option<String>,
    /// Only objects whose devices have this tag
    #[arg(long)]
    tag: Option<String>,
    /// Only objects that are not ready
    #[arg(long)]
    not_ready: bool,
}

#[derive(Serialize)]
pub struct Object {
    #[serde(skip)]
    key: ObjectKey,
    kind: &'static str,
    namespace: String,
    name: String,
    ready: bool,
    /// Why it is not ready, or else its last step.
    detail: String,
    /// What is wrong without stopping traffic.
    warnings: Vec<String>,
    service: &'static str,
    /// The replica, unless none that runs has it.
    pub owner: Option<String>,
    track: Option<&'static str>,
    tags: Vec<String>,
}

impl Filters {
    pub fn admit(&self, object: &Object) -> bool {
        let is_owner = |name: &String| {
            let is_service =
                object.service.trim_start_matches("tailspan-") == name.trim_start_matches("tailspan-");
            is_service || object.owner.as_ref().is_some_and(|owner| owner.starts_with(name))
        };
        let is_tag = |tag: &String| object.tags.contains(&format!("tag:{}", tag.trim_start_matches("tag:")));
        self.kind.is_none_or(|kind| kind == object.key.kind)
            && self
                .track
                .as_ref()
                .is_none_or(|track| object.track.is_some_and(|it| it.eq_ignore_ascii_case(track)))
            && self.owner.as_ref().is_none_or(is_owner)
            && self.tag.as_ref().is_none_or(is_tag)
            && !(self.not_ready && object.ready)
    }
}

impl Object {
    pub fn of(explainer: &Explainer, key: &ObjectKey) -> Self {
        let Explanation { kind, namespace, name, ready, warnings, mut steps, cause, owner, .. } =
            explainer.explain(key);
        let detail = cause.map(|cause| cause.why).or(steps.pop().map(|step| step.detail)).unwrap_or_default();
        let (key, tags) = (key.clone(), explainer.tags(key));
        let (service, track, owner) = (owner.service, owner.track, owner.replica);
        Self { key, kind, namespace, name, ready, detail, warnings, service, owner, track, tags }
    }

    pub fn row(&self) -> (Style, [String; 8]) {
        let (style, ready, detail) = match &self.warnings[..] {
            _ if !self.ready => (BAD, "no", self.detail.clone()),
            [] => (Style::new(), "yes", self.detail.clone()),
            [only] => (CAUTION, "yes", format!("warning: {only}")),
            all @ [first, ..] => (CAUTION, "yes", format!("{} warnings, the first: {first}", all.len())),
        };
        let (owner, track) = (self.owner.as_deref().unwrap_or_default(), self.track.unwrap_or_default());
        let cells =
            [self.kind, &self.namespace, &self.name, ready, owner, track, &self.tags.join(","), &detail];
        (style, cells.map(or_dash))
    }
}
