//! Recorders.

use kube::ResourceExt;
use kube::core::DynamicObject;
use tailspan_proto::{Problem, Recorder};
use tailspan_resources::{RecorderSpec, Resource, names};

use crate::common::{Result, conditions, count, meta};
use crate::{spec, switches};

pub fn normalize(object: &DynamicObject) -> Result<Recorder> {
    let (spec, unknown_fields) = spec::decode::<RecorderSpec>(object)?;
    let (name, tailnet) = (object.name_any(), spec.tailnet.clone().unwrap_or_default());
    let account = spec.pod().service_account.and_then(|account| account.name).unwrap_or_default();
    let unreadable = (spec.s3().is_none() && spec.enable_ui != Some(true)).then(|| {
        Problem::new(
            "spec.enableUI",
            "nobody could read the recordings; set this to true, or set spec.storage.s3",
        )
    });
    let errors = [
        spec::unfit_name(&name, spec::MAX_SET_NAME),
        reserved("metadata.name", &name),
        reserved("spec.statefulSet.pod.serviceAccount.name", &account),
        unreadable,
        spec::bad_tailnet(&tailnet),
        spec::too_many(spec.replicas),
    ];
    let mut options = spec::options(None, spec.tags, None);
    let (mistyped, warnings) = switches::read_for_kind(object, &mut options, "a Recorder");
    let errors = errors.into_iter().flatten().chain(spec::broken_rules(Resource::Recorder, object));
    Ok(Recorder {
        meta: Some(meta(object)),
        replicas: spec.replicas.map_or(1, count),
        options: Some(options),
        tailnet,
        errors: errors.chain(mistyped).collect(),
        warnings,
        unknown_fields,
        conditions: conditions(object),
        status_json: spec::status_json(object),
        spec_json: spec::json(object),
    })
}

fn reserved(field: &str, name: &str) -> Option<Problem> {
    let message = format!("{name} is the ServiceAccount of other proxies; choose another name");
    [names::AUTH_PROXY_ACCOUNT, names::SHARED_PROXY_ACCOUNT]
        .contains(&name)
        .then(|| Problem::new(field, message))
}
