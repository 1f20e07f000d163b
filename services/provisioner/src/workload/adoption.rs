//! Whether a running Pod keeps its template and its image. No proxy is restarted by an upgrade or a takeover.
//!
//! Another version of the Tailscale operator writes other templates, and its settings may not have come along. So
//! what we would have written is noted when we first see the StatefulSet, and only a change in that counts.

use k8s_openapi::api::core::v1::PodTemplateSpec;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tailspan_children::naming::short_hash;

use super::template::{apply_class, stages};
use super::{Layout, Workload, meaning};
use crate::model::{IMAGE_BEFORE_CANARY, Plan};

/// On the StatefulSet: JSON of [`Adopted`]. It is stored in clusters.
pub const ADOPTED: &str = "tailspan.io/adopted";

/// Variables that say where a proxy sends traffic, and how.
const ESSENTIAL: [&str; 10] = [
    "EXPERIMENTAL_ALLOW_PROXYING_CLUSTER_TRAFFIC_VIA_INGRESS",
    "PORT",
    "TSRECORDER_BUCKET",
    "TSRECORDER_DST",
    "TSRECORDER_UI",
    "TS_DEST_IP",
    "TS_EXPERIMENTAL_DEST_DNS_NAME",
    "TS_TAILNET_TARGET_FQDN",
    "TS_TAILNET_TARGET_IP",
    "TS_USERSPACE",
];

/// Each part is dropped once it no longer holds.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Adopted {
    /// A digest of the template that the live one stands in for.
    template: Option<String>,
    /// The configured image, and the one that stands in for it.
    image: Option<(String, String)>,
}

/// The template for `replicas` Pods. That is `live` if it means the same, with or without our additions.
pub fn template(workload: &Workload, replicas: u32, live: &Value) -> Value {
    let stages = wanted_stages(workload, replicas);
    let has_the_image = meaning::image(&stages[0]) == meaning::image(live);
    if is_among(&stages, live) || (has_the_image && kept_template(workload, &stages[0], live).is_some()) {
        return live.clone();
    }
    let [.., mut template] = stages;
    if let Some(restarted) = live["metadata"]["annotations"].get(meaning::RESTARTED_AT) {
        json_patch::merge(
            &mut template,
            &json!({"metadata": {"annotations": {meaning::RESTARTED_AT: restarted}}}),
        );
    }
    template
}

/// The value of [`ADOPTED`]. `None` if the live StatefulSet is as we would make it.
pub fn note(workload: &Workload, replicas: u32) -> Option<String> {
    (noted(workload).is_some() || is_first_sight(workload)).then_some(())?;
    let (stages, live) = (wanted_stages(workload, replicas), &workload.live["template"]);
    let template = kept_template(workload, &stages[0], live).filter(|_| !is_among(&stages, live));
    let adopted = Adopted { template, image: kept_image(workload) };
    (adopted != Adopted::default()).then(|| json!(adopted).to_string())
}

/// Comes before any write to a Secret, which ends the first sight.
pub fn note_at_first_sight(workload: &Workload, plan: &mut Plan) {
    if let Some(set) = workload.cx.children.set(&workload.name).filter(|_| is_first_sight(workload))
        && let Some(note) = note(workload, workload.pod_count())
    {
        plan.patch(set, json!({"metadata": {"annotations": {ADOPTED: note}}}));
    }
}

fn wanted_stages(workload: &Workload, replicas: u32) -> [Value; 5] {
    let image = kept_image(workload).map(|(_, kept)| kept);
    let image = image.as_ref().unwrap_or(&workload.program.image(workload.cx.settings).name);
    stages(workload, image, replicas)
}

fn is_among(stages: &[Value], live: &Value) -> bool {
    let live = meaning::of(live);
    stages.iter().rev().any(|stage| meaning::of(stage) == live)
}

fn noted<'a>(workload: &Workload<'a>) -> Option<&'a str> {
    workload.annotation(ADOPTED)
}

fn is_first_sight(workload: &Workload) -> bool {
    !workload.live.is_null() && noted(workload).is_none() && workload.cx.children.is_unadopted()
}

fn stored(workload: &Workload) -> Adopted {
    noted(workload).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

/// The image of a template's containers whose class names none.
pub fn image_of<'t>(workload: &Workload, template: &'t Value) -> Option<&'t str> {
    let class = &workload.class;
    let containers = if class.container().image.is_some() { "initContainers" } else { "containers" };
    let names_both = containers == "initContainers" && class.init_container().image.is_some();
    template["spec"][containers][0]["image"].as_str().filter(|_| !names_both)
}

/// For containers whose class names no image: the configured one, and the one that stands in for it.
fn kept_image(workload: &Workload) -> Option<(String, String)> {
    let configured = workload.program.image(workload.cx.settings);
    let live = image_of(workload, &workload.live["template"]);
    let live = live.map(|live| workload.annotation(IMAGE_BEFORE_CANARY).unwrap_or(live));
    match live.filter(|live| is_first_sight(workload) || configured.stands_for(live)) {
        Some(live) => (live != configured.name).then(|| (configured.name.clone(), live.to_owned())),
        None => stored(workload).image.filter(|(replaced, _)| *replaced == configured.name),
    }
}

/// The digest of `wanted`, if the live template still stands in for it.
fn kept_template(workload: &Workload, wanted: &Value, live: &Value) -> Option<String> {
    let stored = stored(workload).template;
    (stored.is_some() || is_first_sight(workload)).then_some(())?;
    let digest = digest(wanted);
    (stored.is_none_or(|stored| stored == digest) && does_the_job(workload, wanted, live)).then_some(digest)
}

/// The parent may have changed while no operator was running.
fn does_the_job(workload: &Workload, wanted: &Value, live: &Value) -> bool {
    let sources = |template: &Value| -> Vec<_> {
        let volumes = template["spec"]["volumes"].as_array().into_iter().flatten();
        volumes.map(|it| (it["secret"]["secretName"].clone(), it["configMap"]["name"].clone())).collect()
    };
    let has_its_class = |live: PodTemplateSpec| {
        let mut classed = live.clone();
        apply_class(workload, &mut classed);
        meaning::same(&json!(classed), &json!(live))
    };
    let account = |template: &Value| template["spec"]["serviceAccountName"].clone();
    let (live_sources, is_recorder) = (sources(live), workload.layout() == Layout::Recorder);
    // Before v1.92 a recorder got its key from a variable.
    let needs_no_files =
        is_recorder && workload.replicas == 1 && meaning::variable(live, "TS_AUTHKEY").is_some();
    live["spec"]["containers"][0].is_object()
        && !workload.is_userspace
        && ESSENTIAL.iter().all(|name| meaning::variable(wanted, name) == meaning::variable(live, name))
        && (needs_no_files || sources(wanted).iter().all(|source| live_sources.contains(source)))
        && (!(workload.program.uses_the_api() || is_recorder) || account(wanted) == account(live))
        && PodTemplateSpec::deserialize(live).is_ok_and(has_its_class)
}

/// Without images, which are kept and rolled out by themselves.
fn digest(template: &Value) -> String {
    let mut template = template.clone();
    for pointer in ["/spec/containers/0/image", "/spec/initContainers/0/image"] {
        template.pointer_mut(pointer).map(Value::take);
    }
    short_hash(&meaning::of(&template).to_string())
}
