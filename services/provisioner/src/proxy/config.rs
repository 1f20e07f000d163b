//! A replica's Secrets: its config files, its auth key and its device's tags.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;
use serde_json::{Value, json};
use tailspan_formats::{
    api_server, serve,
    tailscaled::{AppConnector, Config, GROUP_VERSION, STANDALONE_VERSIONS, file_name, file_version},
};
use tailspan_proto::{Kind, Kinded, ObjectKey, ProxySecret};
use tailspan_reconcile::{Ref, Scope, manifest::metadata_patch_json};
use tailspan_resources::names;

use super::{Children, Proxy, Purpose, Replica};
use crate::{
    Plan,
    device::{
        Change, ConfigWrite, Effect, KEY_EXPIRES, KEY_ID, KeyNeed, OWN_TAGS, Request, encoded, key_need,
        login,
    },
};

/// When a config last changed in a way that a running proxy should hear of.
pub const CHANGED: &str = "tailspan.io/config-changed";
/// A kubelet can miss a nudge, and most changes show in no report, so each change gets a few.
const NUDGES: u32 = 3;
const NUDGE_INTERVAL: Duration = Duration::from_secs(2);
const RELABEL_INTERVAL: Duration = Duration::from_secs(30);
const CLOCK_SKEW_SECONDS: i64 = 5;

impl Proxy<'_> {
    /// Steps that need the tailnet go to `later`.
    pub(super) fn ensure_secrets(&self, scope: &Scope, replica: Replica, plan: &mut Plan, later: &mut Plan) {
        let key = |kind, name: &str| ObjectKey::new(kind, scope.namespace(), name);
        let pod_name = self.pod_name(replica.ordinal);
        let has_lost_its_state = self.has_lost_its_state(replica);
        let was_there = has_lost_its_state || replica.pod.is_some() || replica.record.is_some();
        // A Secret that has lost its labels looks as if it were gone. A Pod is never deleted before a look.
        if replica.state.is_none()
            && was_there
            && (!has_lost_its_state || scope.every(&pod_name, RELABEL_INTERVAL))
        {
            let metadata = self.secret(&pod_name, "state")["metadata"].take();
            plan.effect(Effect::Relabel { secret: Ref::unseen(key(Kind::ProxySecret, &pod_name)), metadata });
        }
        if has_lost_its_state {
            return;
        }
        let need = key_need(scope, replica);
        let confirm = |plan: &mut Plan| {
            plan.confirm(scope, &self.parent.key());
            plan.confirm(scope, &key(Kind::ProxySecret, &pod_name));
        };
        if replica.state.is_none() {
            confirm(plan);
            plan.confirm(scope, &key(Kind::StatefulSet, &self.name));
            // Such a Pod holds a lost identity in memory, and would write it over the new one.
            if let Some(pod) = replica.pod {
                return plan.delete(pod);
            }
        }
        if self.is_group() {
            self.ensure_state_secret(scope, replica, plan);
        }
        match &self.purpose {
            Purpose::ApiServer { .. } => {}
            Purpose::IngressGroup { files_changed, .. } => {
                nudge(scope, replica, files_changed.as_ref(), plan)
            }
            _ => nudge(scope, replica, None, plan),
        }
        match (self.config_write(scope, replica, need), need) {
            (None, _) => {}
            (Some(write), KeyNeed::None) => {
                plan.steps.push(tailspan_reconcile::Step::Write(write.with_key(None)))
            }
            (Some(write), KeyNeed::Keep) => plan.effect(Effect::KeepKey(write)),
            (Some(write), KeyNeed::Mint) => {
                let mint = Effect::MintKey { write, tags: self.tags() };
                if let Some(effect) = login::mint_unless_in_order(scope, &self.parent, replica, mint) {
                    confirm(plan);
                    later.effect(effect);
                }
            }
        }
    }

    /// It has no owner: garbage collection would take it, and with it the ID of the device, too early.
    fn ensure_state_secret(&self, scope: &Scope, replica: Replica, plan: &mut Plan) {
        let mut manifest = self.secret(&self.pod_name(replica.ordinal), "state");
        manifest["metadata"]["ownerReferences"] = json!([]);
        let Some(live) = replica.state else { return plan.create_json::<ProxySecret>(scope, manifest) };
        if let Some(metadata) = metadata_patch_json(live.meta(), &manifest["metadata"]) {
            plan.patch(live, json!({"metadata": metadata}));
        }
        if !live.meta().owner_uid.is_empty() {
            plan.patch(live, json!({"metadata": {"ownerReferences": null}}));
        }
    }

    fn secret(&self, name: &str, kind: &str) -> Value {
        let mut manifest = self.child(name);
        if self.is_group() {
            manifest["metadata"]["labels"][names::SECRET_TYPE] = json!(kind);
        }
        manifest
    }

    /// `None` if the Secret is as it should be.
    fn config_write(&self, scope: &Scope, replica: Replica, need: KeyNeed) -> Option<ConfigWrite> {
        let name = self.config_secret_name(replica.ordinal);
        let (mut body, files) = (self.secret(&name, "config"), self.files(replica));
        // A Secret that we take over is recorded with the tags of the moment, so that nothing is retagged.
        if need == KeyNeed::Mint || recorded_tags(replica).is_none() {
            body["metadata"]["annotations"][OWN_TAGS] = json!(self.own_tags.join(","));
        }
        let serve_config =
            if let Purpose::Serve { config, .. } = &self.purpose { Some(json!(config)) } else { None };
        if let Some(config) = &serve_config {
            body["data"][serve::FILE] = json!(encoded(&config.to_string()));
        }
        let Some(live) = replica.config else {
            let target = Ref {
                is_child: true,
                ..Ref::unseen(ObjectKey::new(Kind::ProxySecret, scope.namespace(), &name))
            };
            return Some(ConfigWrite { target, body, files });
        };

        let is_news = need == KeyNeed::Mint || !holds(live, &files, serve_config.as_ref());
        let key =
            replica.newest_file().filter(|_| need == KeyNeed::Keep).map_or("", |file| &file.auth_key_digest);
        let has_right_key = files
            .keys()
            .filter_map(|name| live.config_files.get(name))
            .all(|file| file.auth_key_digest == key);
        let metadata = metadata_patch_json(live.meta(), &body["metadata"]);
        if !is_news && has_right_key && metadata.is_none() {
            return None;
        }
        body["metadata"] = metadata.unwrap_or_else(|| json!({}));
        if is_news {
            body["metadata"]["annotations"][CHANGED] = json!(scope.wall_clock());
        }
        if need == KeyNeed::None {
            body["metadata"]["annotations"][KEY_ID] = Value::Null;
            body["metadata"]["annotations"][KEY_EXPIRES] = Value::Null;
        }
        Some(ConfigWrite { target: Ref::to(live), body, files })
    }

    /// A running proxy may have chosen any file that is there, so those of other versions are kept in step.
    fn files(&self, replica: Replica) -> BTreeMap<String, Value> {
        let config = self.config(replica);
        if let Some(file) = self.api_server_file(replica.ordinal, &config) {
            return [(api_server::FILE.to_owned(), file)].into();
        }
        let ours: &[u32] = if self.is_group() { &[GROUP_VERSION] } else { &STANDALONE_VERSIONS };
        let present = replica
            .config
            .iter()
            .flat_map(|secret| secret.config_files.keys())
            .filter_map(|name| file_version(name));
        ours.iter()
            .copied()
            .chain(present)
            .map(|version| (file_name(version), json!(config.for_version(version))))
            .collect()
    }

    fn config(&self, replica: Replica) -> Config {
        let (routes, advertise) = match &self.purpose {
            Purpose::Route { routes, app_connector } => (routes.clone(), *app_connector),
            _ => (Vec::new(), false),
        };
        let live = replica.live_config();
        let has_had_routes = live.advertise_routes.is_some();
        // A setting that was forgotten in a migration must not take a device off its control server.
        let keeps_server =
            !self.settings.names_login_server && replica.device_id().is_some() && !live.server_url.is_empty();
        let endpoints =
            self.static_endpoints.as_ref().and_then(|fixed| fixed.replicas.get(replica.ordinal as usize));
        Config {
            server_url: if keeps_server { live.server_url } else { self.settings.login_server.clone() },
            hostname: self.hostname.of(replica.ordinal),
            accept_routes: self.class.accepts_routes(),
            advertise_routes: (has_had_routes || !routes.is_empty()).then_some(routes),
            advertise_services: self.purpose.advertised(replica.ordinal),
            app_connector: (!self.is_group()).then_some(AppConnector { advertise }),
            no_stateful_filtering: (!self.is_group()).then_some(true),
            static_endpoints: endpoints.map(|endpoints| endpoints.addresses.clone()).unwrap_or_default(),
            ..Config::default()
        }
    }

    fn tags(&self) -> Vec<String> {
        if self.own_tags.is_empty() { self.settings.tags.clone() } else { self.own_tags.to_vec() }
    }

    /// Only an edit of the parent's own tags counts. A new default leaves devices as they are.
    pub(super) fn retag(&self, scope: &Scope, replica: Replica, later: &mut Plan) {
        let (Some(_), Some(config), Some(recorded)) =
            (replica.logged_in(), replica.config, recorded_tags(replica))
        else {
            return;
        };
        let own = self.own_tags.join(",");
        if recorded != own {
            later.confirm(scope, &self.parent.key());
            later.effect(Effect::Device(Request::new(
                scope,
                &self.parent,
                replica,
                Change::Retag(self.tags()),
            )));
            later.patch(config, json!({"metadata": {"annotations": {OWN_TAGS: own}}}));
        }
    }
}

/// Gives a replica's device another MagicDNS name. An empty one makes it follow the hostname again.
pub fn rename(scope: &Scope, children: &Children, replica: Replica, name: &str, plan: &mut Plan) {
    plan.effect(Effect::Device(Request::new(
        scope,
        &children.parent,
        replica,
        Change::Rename(name.to_owned()),
    )));
}

fn recorded_tags<'a>(replica: Replica<'a>) -> Option<&'a str> {
    replica.config?.meta().annotations.get(OWN_TAGS).map(String::as_str)
}

fn holds(secret: &ProxySecret, files: &BTreeMap<String, Value>, serve_config: Option<&Value>) -> bool {
    let says =
        |text: &str, wanted: &Value| serde_json::from_str::<Value>(text).is_ok_and(|live| live == *wanted);
    files
        .iter()
        .all(|(name, config)| secret.config_files.get(name).is_some_and(|file| says(&file.json, config)))
        && serve_config.is_none_or(|wanted| says(&secret.serve_config, wanted))
}

/// Has the kubelet refresh the files of a Pod that is older than the last change. The annotation counts the nudges.
pub fn nudge(scope: &Scope, replica: Replica, shared_change: Option<&String>, plan: &mut Plan) {
    let own_change = replica.config.and_then(|config| config.meta().annotations.get(CHANGED));
    let changed = own_change.into_iter().chain(shared_change).max_by_key(|at| at.parse::<Timestamp>().ok());
    let (Some(pod), Some(changed)) = (replica.pod.filter(|pod| !pod.meta().deleting), changed) else {
        return;
    };
    if changed.parse::<Timestamp>().is_ok_and(|at| at.as_second() + CLOCK_SKEW_SECONDS < pod.meta().created) {
        return;
    }
    let held = pod.meta().annotations.get(names::CONFIG_REFRESH);
    let sent = held.and_then(|value| value.strip_prefix(changed)?.trim().parse().ok()).unwrap_or(0);
    let label = format!("nudge {} {changed} {sent}", replica.ordinal);
    if sent == 0 || (sent < NUDGES && scope.waited(&label, NUDGE_INTERVAL)) {
        plan.refresh_pod_volumes(pod, names::CONFIG_REFRESH, &format!("{changed} {}", sent + 1));
    }
}
