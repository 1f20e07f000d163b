//! What users have applied during a soak. Each slot holds a few objects that are created, edited, moved and
//! deleted, and then come back under a new name.

use anyhow::Result;
use serde_json::{Value, json};

use crate::egress::{dns_config, group};
use crate::faults::further::{self, LAB, custom};
use crate::faults::manifests::{TEAM, USERS, backend, connector, egress, leading_to, named};
use crate::faults::names::GROUP;
use crate::faults::served::{group_of, ready_slice, served};
use crate::faults::teams::{
    class, gateway, grant, http_route, namespace, of_team, policy, restricted, rule, tcp_route,
};
use crate::faults::unprivileged::{USERSPACE, exposed, outbound};
use crate::tailnet::DOMAIN;
use crate::{Sandbox, tailnets};

const EGRESS_GROUPS: [&str; 3] = ["east", "west", "north"];
const INGRESS_GROUP: &str = "blue";
const GATEWAY: &str = "door";
/// Enough that a backend is out of every selection before its next turn.
const BACKENDS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum Stage {
    Created,
    Edited,
    Moved,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Subject {
    Member,
    LimitedMember,
    OwnEgress,
    Exposed,
    ExposedOnGroup,
    Ingress,
    Route,
    Gateway,
    Group,
    OutboundProxy,
    ApiServerProxy,
    Connector,
    Tailnet,
    Recorder,
    PeerRelay,
    DnsConfig,
    Policies,
    Bystander,
}

/// One for each slot.
pub(super) const SUBJECTS: [Subject; 22] = {
    use Subject::*;
    [
        Member,
        Ingress,
        Connector,
        Route,
        OwnEgress,
        Recorder,
        Member,
        Gateway,
        Group,
        Exposed,
        Policies,
        Member,
        Tailnet,
        Route,
        OutboundProxy,
        LimitedMember,
        DnsConfig,
        ExposedOnGroup,
        PeerRelay,
        Member,
        ApiServerProxy,
        Bystander,
    ]
};

/// Each slot has its own, as the DNS record of a name that two Services share depends on their ages.
fn peer_of(slot: usize) -> String {
    format!("peer-{slot}.{DOMAIN}")
}

pub(super) fn add_peers(sandbox: &Sandbox) -> Result<()> {
    let add = |slot| sandbox.tailnet.add_peer(&peer_of(slot), &[&format!("100.64.1.{}", slot + 1)]).map(drop);
    (0..SUBJECTS.len()).try_for_each(add)
}

/// What stays throughout.
pub(super) fn fixtures(sandbox: &Sandbox) -> Result<Vec<Value>> {
    let mut objects = vec![
        further::credentials(sandbox)?,
        class("tailspan"),
        group_of(INGRESS_GROUP, "ingress"),
        gateway(GATEWAY, INGRESS_GROUP, &[]),
        of_team(backend()),
    ];
    objects.extend(EGRESS_GROUPS.map(|name| group(name, 1)));
    // So each group has its NetworkPolicy, wherever the limited member has been.
    objects.extend(EGRESS_GROUPS.map(|name| restricted(&format!("on-{name}"), name, "100.64.0.13", USERS)));
    objects.extend((0..BACKENDS).map(|number| named(&format!("backend-{number}"), backend())));
    Ok(objects)
}

/// Every object of one life has this in its name, and no other object does.
pub(super) fn name_of(life: usize) -> String {
    format!("life{life}x")
}

/// The objects of one life of a slot at one stage, in the order in which they are applied.
pub(super) fn objects(sandbox: &Sandbox, slot: usize, life: usize, stage: Stage) -> Result<Vec<Value>> {
    let (name, is_edited, is_moved) = (&name_of(life), stage >= Stage::Edited, stage == Stage::Moved);
    let also = |suffix: &str| format!("{name}-{suffix}");
    let ports: &[u16] = if is_edited { &[80, 8080] } else { &[80] };
    let egress_group = EGRESS_GROUPS[(life + usize::from(is_moved)) % EGRESS_GROUPS.len()];
    let pool = if is_moved { INGRESS_GROUP } else { "" };
    let old_backend = &format!("backend-{}", (life + stage as usize * 5) % BACKENDS);
    let target = &if life.is_multiple_of(2) { peer_of(slot) } else { "100.64.0.10".to_owned() };
    let replicas = if stage == Stage::Edited { 2 } else { 1 };
    let with = |field: &str, value: Value, mut object: Value| {
        object["spec"][field] = value;
        object
    };
    let router = |name: &str| {
        with("hostnamePrefix", json!(name), named(name, connector(&format!("10.0.{}.0/24", stage as u8))))
    };
    Ok(match SUBJECTS[slot] {
        Subject::Member => vec![egress(name, Some(egress_group), target, ports)],
        Subject::LimitedMember => {
            vec![restricted(name, egress_group, target, if is_edited { USERS } else { "shop,lab" })]
        }
        Subject::OwnEgress => {
            let target = if is_edited { "100.64.0.12" } else { "100.64.0.11" };
            vec![egress(name, is_moved.then_some(egress_group), target, &[80])]
        }
        Subject::Exposed => vec![exposed(name, ports, json!({USERSPACE: (!is_moved).to_string()}))],
        Subject::ExposedOnGroup => {
            let group = if is_moved { "" } else { INGRESS_GROUP };
            vec![exposed(name, ports, json!({GROUP: group})), ready_slice(name)]
        }
        Subject::Ingress => vec![leading_to(old_backend, served(name, pool))],
        Subject::Route => {
            let path = format!("/{name}");
            let route = |namespace| http_route(USERS, name, &[GATEWAY], [rule(&path, namespace)].into());
            vec![grant(name), if is_moved { route(TEAM) } else { leading_to(old_backend, route(USERS)) }]
        }
        Subject::Gateway => vec![
            class(name),
            named(name, backend()),
            with("gatewayClassName", json!(name), gateway(name, pool, &[("TCP", 5432)])),
            leading_to(name, http_route(USERS, name, &[name], [rule("/", USERS)].into())),
            leading_to(old_backend, tcp_route(name, &[name], 5432)),
        ],
        Subject::Group => vec![group(name, replicas), egress(&also("member"), Some(name), target, ports)],
        Subject::OutboundProxy => vec![outbound(name, ["shop,lab", USERS, TEAM][stage as usize])],
        Subject::ApiServerProxy => {
            let group = with("replicas", json!(replicas), group_of(name, "kube-apiserver"));
            vec![with("kubeAPIServer", json!({"mode": "noauth"}), group)]
        }
        Subject::Connector => {
            let labels = json!({"statefulSet": {"labels": {"example.test/edited": is_edited.to_string()}}});
            vec![custom("ProxyClass", name, labels), with("proxyClass", json!(name), router(name))]
        }
        Subject::Tailnet => {
            let tailnet = named(name, tailnets::resource(LAB, &further::lab(sandbox)?));
            vec![tailnet, with("tailnet", json!(name), router(name))]
        }
        Subject::Recorder => {
            let storage = json!({"s3": {"endpoint": "s3.example", "bucket": "vault"}});
            vec![custom("Recorder", name, json!({"replicas": replicas, "storage": storage}))]
        }
        Subject::PeerRelay => vec![custom("PeerRelay", name, json!({"replicas": replicas}))],
        Subject::DnsConfig => {
            vec![with("nameserver", json!({"replicas": replicas}), named(name, dns_config()))]
        }
        Subject::Policies => {
            let selector = json!({"matchLabels": {"kubernetes.io/metadata.name": USERS}});
            vec![
                policy(name, json!({"namespaceSelector": selector, "funnel": false, "dryRun": !is_edited})),
                of_team(custom("ProxyGroupPolicy", name, json!({"egress": [egress_group]}))),
            ]
        }
        Subject::Bystander => {
            let labels = json!({"example.test/stage": format!("{stage:?}")});
            let service = with("ports", json!([{"port": 80 + stage as u8}]), named(name, backend()));
            vec![namespace(name, labels), service, ready_slice(name)]
        }
    })
}
