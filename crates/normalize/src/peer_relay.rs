//! PeerRelays.

use kube::ResourceExt;
use kube::core::DynamicObject;
use tailspan_proto::{ElasticIp, PeerRelay};
use tailspan_resources::{PeerRelaySpec, Resource, names};

use crate::common::{Result, conditions, count, meta};
use crate::{spec, switches};

pub fn normalize(object: &DynamicObject) -> Result<PeerRelay> {
    let (spec, unknown_fields) = spec::decode::<PeerRelaySpec>(object)?;
    let tailnet = spec.tailnet.unwrap_or_default();
    let longest = spec::MAX_SET_NAME - names::relay_name("").len();
    let errors = [
        spec::unfit_name(&object.name_any(), longest),
        spec::bad_tailnet(&tailnet),
        spec::too_many(spec.replicas),
    ];
    let elastic_ips = spec.aws.into_iter().flat_map(|aws| aws.elastic_ips);
    let mut options = spec::options(None, spec.tags, spec.proxy_class);
    let (mistyped, warnings) = switches::read_for_kind(object, &mut options, "a PeerRelay");
    let errors = errors.into_iter().flatten().chain(spec::broken_rules(Resource::PeerRelay, object));
    Ok(PeerRelay {
        meta: Some(meta(object)),
        replicas: spec.replicas.map_or(1, count),
        options: Some(options),
        tailnet,
        errors: errors.chain(mistyped).collect(),
        warnings,
        unknown_fields,
        conditions: conditions(object),
        status_json: spec::status_json(object),
        hostname_prefix: spec.hostname_prefix.unwrap_or_default(),
        service_annotations: spec.service.unwrap_or_default().annotations,
        elastic_ips: elastic_ips
            .map(|ip| ElasticIp { allocation_id: ip.allocation_id, subnet_id: ip.subnet_id })
            .collect(),
    })
}
