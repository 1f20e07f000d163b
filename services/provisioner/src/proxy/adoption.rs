//! A proxy that the Tailscale operator made keeps its template and its image until its user asks for a change.
//!
//! Another version of that operator writes other templates, and its settings may not have come along. So what we
//! would have written is noted when we first see the StatefulSet, and only a change in that counts.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tailspan_children::naming::short_hash;
use tailspan_proto::{Kinded, StatefulSet};

use super::{Proxy, meaning};
use crate::Plan;

/// On the StatefulSet: JSON of [`Adopted`]. It is stored in clusters.
pub const ADOPTED: &str = "tailspan.io/adopted";

/// Variables that say where a proxy sends traffic, and how.
const ESSENTIAL: [&str; 7] = [
    "EXPERIMENTAL_ALLOW_PROXYING_CLUSTER_TRAFFIC_VIA_INGRESS",
    "PORT",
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

impl Proxy<'_> {
    fn noted(&self) -> Option<&String> {
        self.children.set(&self.name)?.meta().annotations.get(ADOPTED)
    }

    fn is_first_sight(&self) -> bool {
        !self.live.is_null() && self.noted().is_none() && self.children.is_unadopted()
    }

    fn stored(&self) -> Adopted {
        self.noted().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    /// The image of containers whose class names none.
    pub(super) fn image(&self) -> String {
        self.kept_image().map_or_else(|| self.configured_image().name.clone(), |(_, kept)| kept)
    }

    fn kept_image(&self) -> Option<(String, String)> {
        let configured = self.configured_image();
        let containers = if self.class.container().image.is_some() { "initContainers" } else { "containers" };
        let names_both = containers == "initContainers" && self.class.init_container().image.is_some();
        let live = self.live["template"]["spec"][containers][0]["image"].as_str().filter(|_| !names_both);
        match live.filter(|live| self.is_first_sight() || configured.stands_for(live)) {
            Some(live) => (live != configured.name).then(|| (configured.name.clone(), live.to_owned())),
            None => self.stored().image.filter(|(replaced, _)| *replaced == configured.name),
        }
    }

    /// The digest of `wanted`, if the live template still stands in for it.
    fn kept_template(&self, wanted: &Value, live: &Value) -> Option<String> {
        let stored = self.stored().template;
        if stored.is_none() && !self.is_first_sight() {
            return None;
        }
        let digest = digest(wanted);
        (stored.is_none_or(|stored| stored == digest) && self.does_the_job(wanted, live)).then_some(digest)
    }

    /// `wanted` has its class, and none of our additions.
    pub(super) fn stands_in_for(&self, wanted: &Value, live: &Value) -> bool {
        let image = |template: &Value| template["spec"]["containers"][0]["image"].clone();
        image(wanted) == image(live) && self.kept_template(wanted, live).is_some()
    }

    /// The parent may have changed while no operator was running.
    fn does_the_job(&self, wanted: &Value, live: &Value) -> bool {
        let has_source = |volume: &Value| {
            let source = |it: &Value| (it["secret"]["secretName"].clone(), it["configMap"]["name"].clone());
            live["spec"]["volumes"]
                .as_array()
                .into_iter()
                .flatten()
                .any(|held| source(held) == source(volume))
        };
        let with_class = || {
            let mut template = live.clone();
            self.apply_class(&mut template);
            template
        };
        let account = |template: &Value| template["spec"]["serviceAccountName"].clone();
        live["spec"]["containers"][0].is_object()
            && ESSENTIAL.iter().all(|name| meaning::variable(wanted, name) == meaning::variable(live, name))
            && wanted["spec"]["volumes"].as_array().into_iter().flatten().all(has_source)
            && (!self.serves_api() || account(wanted) == account(live))
            && meaning::same(&with_class(), live)
    }

    /// The value of [`ADOPTED`], or null if the live StatefulSet is as we would make it.
    pub(super) fn adoption_note(&self, replicas: u32) -> Value {
        if self.noted().is_none() && !self.is_first_sight() {
            return Value::Null;
        }
        let (wanted, live) = (self.classed_template(replicas), &self.live["template"]);
        let template = self.kept_template(&wanted, live).filter(|_| !self.is_ours(&wanted, replicas, live));
        let adopted = Adopted { template, image: self.kept_image() };
        json!((adopted != Adopted::default()).then(|| json!(adopted).to_string()))
    }

    /// Comes before any write to a Secret, which ends the first sight.
    pub(super) fn note_adoption(&self, plan: &mut Plan) {
        let set: Option<&StatefulSet> = self.children.set(&self.name).filter(|_| self.is_first_sight());
        let note = set.map(|_| self.adoption_note(self.replicas)).filter(|note| !note.is_null());
        if let Some((set, note)) = set.zip(note) {
            plan.patch(set, json!({"metadata": {"annotations": {ADOPTED: note}}}));
        }
    }
}

/// Without images, which are kept and rolled out by themselves.
fn digest(template: &Value) -> String {
    let mut template = template.clone();
    for pointer in ["/spec/containers/0/image", "/spec/initContainers/0/image"] {
        template.pointer_mut(pointer).map(Value::take);
    }
    short_hash(&meaning::of(&template).to_string())
}
