//! Keeps a view that lags from undoing a newer serve config.
//!
//! Each write of a Gateway's config notes the objects that went into it, with their versions. The next one reads
//! directly those that its own view has lost, has in an older version, or still has though they had gone by then.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::json;
use tailspan_formats::{ingress, serve};
use tailspan_proto::{
    Gateway, HttpRoute, Kind, ObjectKey, ReferenceGrant, RouteKind, TcpRoute, TenantPolicy,
};
use tailspan_reconcile::{IndexKey, Scope, Step, Untracked, Write};

use crate::model::Plan;

/// On a Gateway's config Secret or claim: `<kind>/<namespace>/<name>@<resourceVersion>`, comma-separated.
const ANNOTATION: &str = "tailspan.io/sources";
/// An object's annotations hold 256 KiB. The newest sources are noted, as a view that lags lacks those.
const MAX_NOTED: usize = 500;
/// A read may fail for good, as for lack of a right. No watcher serves a view that is this old.
const PATIENCE: Duration = Duration::from_secs(60);
const KINDS: [Kind; 6] = [
    Kind::HttpRoute,
    Kind::TcpRoute,
    Kind::Backend,
    Kind::ReferenceGrant,
    Kind::Namespace,
    Kind::TenantPolicy,
];

type Sources = BTreeMap<ObjectKey, u128>;

pub fn guard(scope: &Scope, gateway: &Gateway, plan: &mut Plan) {
    let (view, mut doubted) = (scope.untracked(), Vec::new());
    for step in &mut plan.steps {
        let Step::Write(Write::Patch { target, patch, .. }) = step else { continue };
        let sets_config =
            [serve::FILE, ingress::claim::SERVE].iter().any(|it| patch["data"].get(it).is_some());
        let Some(holder) = view.object(&target.key).filter(|_| sets_config) else { continue };
        let noted = holder.meta().annotations.get(ANNOTATION).map(|text| parse(text)).unwrap_or_default();
        let now = read(view, gateway);
        doubted.extend(doubt(view, &noted, &now));
        patch["metadata"]["annotations"][ANNOTATION] = json!(text(&now));
    }
    doubted.retain(|key| !scope.waited(&format!("source {key}"), PATIENCE));
    doubted.iter().for_each(|key| plan.confirm(scope, key));
}

fn doubt(view: Untracked, noted: &Sources, now: &Sources) -> Vec<ObjectKey> {
    let is_behind = |(key, version): &(&ObjectKey, &u128)| {
        view.object(key).is_none_or(|object| object.meta().version() < **version)
    };
    let newest = noted.values().max().filter(|_| noted.len() < MAX_NOTED);
    let is_back = |(key, version): &(&ObjectKey, &u128)| {
        !noted.contains_key(*key) && newest.is_some_and(|newest| *version < newest)
    };
    noted.iter().filter(is_behind).chain(now.iter().filter(is_back)).map(|(key, _)| key.clone()).collect()
}

fn read(view: Untracked, gateway: &Gateway) -> Sources {
    let Gateway { meta: Some(meta), .. } = gateway else { return Sources::new() };
    let index = IndexKey::Gateway(meta.namespace.clone(), meta.name.clone());
    let http = view.by::<HttpRoute>(index.clone()).map(RouteKind::route);
    let mut keys = Vec::from_iter(view.all::<TenantPolicy>().map(ObjectKey::of));
    for route in http.chain(view.by::<TcpRoute>(index).map(RouteKind::route)) {
        keys.extend([route.key(), ObjectKey::new(Kind::Namespace, "", route.namespace)]);
        let backends = route.spec.rules.iter().flat_map(|rule| &rule.backends);
        for service in backends.filter_map(|backend| backend.target.as_ref()) {
            keys.push(ObjectKey::new(Kind::Backend, &service.namespace, &service.name));
            if service.namespace != route.namespace {
                let grants = view.by::<ReferenceGrant>(IndexKey::Namespace(service.namespace.clone()));
                keys.extend(grants.map(ObjectKey::of));
            }
        }
    }
    keys.into_iter().filter_map(|key| Some((key.clone(), view.object(&key)?.meta().version()))).collect()
}

fn text(sources: &Sources) -> String {
    let mut sources = Vec::from_iter(sources);
    sources.sort_by_key(|(_, version)| std::cmp::Reverse(**version));
    let entries = sources.into_iter().take(MAX_NOTED);
    let entries =
        entries.map(|(key, version)| format!("{}/{}/{}@{version}", key.kind.name(), key.namespace, key.name));
    Vec::from_iter(entries).join(",")
}

fn parse(text: &str) -> Sources {
    let entry = |entry: &str| {
        let (key, version) = entry.split_once('@')?;
        let (kind, id) = key.split_once('/')?;
        let (kind, (namespace, name)) =
            (KINDS.into_iter().find(|it| it.name() == kind)?, id.split_once('/')?);
        Some((ObjectKey::new(kind, namespace, name), version.parse().ok()?))
    };
    text.split(',').filter_map(entry).collect()
}
