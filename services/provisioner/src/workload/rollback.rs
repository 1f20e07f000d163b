//! Lets stable undo the choices of a canary that a proxy would otherwise keep.
//!
//! Most of a proxy follows the settings of whoever owns it. Its firewall mode, an image tagged `latest` and its login
//! server stay as they are found unless a setting names another. So a canary that changes one notes the former value
//! in the same write, and plans of either track start from that note. Stable removes it once the proxy is as it wants.

use serde_json::{Value, json};
use tailspan_proto::Kinded;

use super::{Replica, Workload, adoption};
use crate::model::{FIREWALL_MODE_BEFORE_CANARY, IMAGE_BEFORE_CANARY, Plan, SERVER_BEFORE_CANARY};

pub const FIREWALL_MODE: &str = "TS_DEBUG_FIREWALL_MODE";

/// The mode that the proxies have, whatever a canary made of it. A new workload counts as having nftables.
pub fn firewall_mode<'w>(workload: &'w Workload) -> &'w str {
    workload.annotation(FIREWALL_MODE_BEFORE_CANARY).unwrap_or_else(|| live_firewall_mode(workload))
}

fn live_firewall_mode<'w>(workload: &'w Workload) -> &'w str {
    if !workload.live.is_null() {
        return firewall_mode_of(&workload.live["template"]);
    }
    let mut pods = workload.replicas().filter_map(|replica| replica.pod);
    if pods.all(|pod| pod.uses_nftables) { "nftables" } else { "auto" }
}

/// The first such variable is ours, and a later one the class's.
fn firewall_mode_of(template: &Value) -> &str {
    let mut env = template["spec"]["containers"][0]["env"].as_array().into_iter().flatten();
    env.find(|it| it["name"] == FIREWALL_MODE).and_then(|it| it["value"].as_str()).unwrap_or_default()
}

/// A setting that was forgotten in a migration must not take a device off its control server.
pub fn login_server(workload: &Workload, replica: Replica) -> String {
    let settings = workload.cx.settings;
    if settings.names_login_server || replica.device_id().is_none() {
        return settings.login_server.clone();
    }
    let noted = replica.annotation(SERVER_BEFORE_CANARY).map(str::to_owned);
    let held = noted.unwrap_or_else(|| replica.live_config().server_url);
    if held.is_empty() { settings.login_server.clone() } else { held }
}

/// The annotations that go with the write that gives the StatefulSet the template `next`.
pub fn template_notes(workload: &Workload, next: &Value) -> Vec<(&'static str, String)> {
    let mut notes = Vec::new();
    if !workload.cx.settings.is_canary {
        return notes;
    }
    let mode = live_firewall_mode(workload);
    if workload.program.keeps_its_firewall_mode() && mode != firewall_mode_of(next) {
        notes.push((FIREWALL_MODE_BEFORE_CANARY, mode.to_owned()));
    }
    let [live, next] = [&workload.live["template"], next].map(|it| adoption::image_of(workload, it));
    if live != next && next.is_some_and(|image| image.ends_with(":latest")) {
        notes.push((IMAGE_BEFORE_CANARY, live.unwrap_or_default().to_owned()));
    }
    notes.retain(|(annotation, _)| workload.annotation(annotation).is_none());
    notes
}

/// Removes the notes on a StatefulSet whose template agrees with `wanted` in what they are about.
pub fn drop_template_notes(workload: &Workload, wanted: &Value, plan: &mut Plan) {
    let set = workload.cx.children.set(&workload.name);
    let Some(set) = set.filter(|set| !workload.cx.settings.is_canary && !set.meta().deleting) else { return };
    let live = &workload.live["template"];
    let notes = [
        (FIREWALL_MODE_BEFORE_CANARY, firewall_mode_of(live) == firewall_mode_of(wanted)),
        (IMAGE_BEFORE_CANARY, adoption::image_of(workload, live) == adoption::image_of(workload, wanted)),
    ];
    let done = notes.into_iter().filter(|(note, agrees)| *agrees && workload.annotation(note).is_some());
    let nulls: Value = done.map(|(note, _)| (note, Value::Null)).collect();
    if nulls != json!({}) {
        plan.trigger(set, json!({"metadata": {"annotations": nulls}}));
    }
}

/// The value of [`SERVER_BEFORE_CANARY`] that goes with the next write of a replica's config.
pub fn server_note(workload: &Workload, replica: Replica) -> Option<String> {
    let settings = workload.cx.settings;
    let may_be_kept =
        settings.is_canary && settings.names_login_server && workload.program.keeps_its_login_server();
    (may_be_kept && replica.annotation(SERVER_BEFORE_CANARY).is_none())
        .then(|| replica.live_config().server_url)
        .filter(|live| *live != settings.login_server)
}

/// Whether a replica has a note of its login server, and is on the one that this replica wants for it.
pub fn is_server_note_spent(workload: &Workload, replica: Replica) -> bool {
    replica.annotation(SERVER_BEFORE_CANARY).is_some()
        && replica.live_config().server_url == login_server(workload, replica)
}
