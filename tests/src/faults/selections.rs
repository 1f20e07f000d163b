//! A replica is sent only what it has selected. These cases change the selections while the watcher is disturbed.
//!
//! Each needs a rig for [`World::WIRED_CYCLE`] with two replicas of each service.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use serde_json::Value;

use super::judge::TailnetRecord;
use super::manifests::{PEER, USERS, egress};
use super::names::GROUP;
use super::objects::members;
use super::wired::{self, GROUPS, MOVER};
use super::world::put;
use super::{Member, Rig, World, routes};
use crate::kube::Change;
use crate::{Json, Service, consistently, eventually};

/// The services whose replicas divide their keys.
const SHARING: [Service; 2] = [Service::Egress, Service::Provisioner];
const OWNED: &str = "tailspan_objects_owned";
/// Long enough for a plan that does not wait to write.
const TIME_TO_ERR: Duration = Duration::from_millis(700);
/// The provisioner asks a kubelet three times, 2 s apart, to refresh a changed file. A new owner would finish that.
const REFRESHES_DONE: Duration = Duration::from_secs(4);

/// After this, the new owner of a key would plan it.
const HAND_OVER: Duration = Duration::from_secs(1);

/// What befalls the watcher after a plan has read something new, and before it has heard of that.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Mishap {
    None,
    Pause,
    Restart,
}

/// Replicas of egress and of the provisioner leave, join and are killed, each time as the watcher restarts.
/// Nothing may be written.
pub async fn keys_move_while_the_watcher_restarts(rig: &mut Rig) -> Result<()> {
    rig.learn(&[World::Wired]).await?;
    rig.go_to(World::Wired).await?;
    let (sandbox, watcher) = (&rig.sandbox, &rig.member(Service::Watcher)?.replica);
    let totals = try_join_all(SHARING.map(|service| owned(rig, service))).await?;
    let (mark, calls) = (sandbox.audit.settle(REFRESHES_DONE).await?, sandbox.tailnet.calls().len());
    let all_are_owned = async || {
        watcher.wait_ready().await?;
        eventually("every object to have one owner", async || {
            for (service, before) in SHARING.into_iter().zip(&totals) {
                let (now, before) =
                    (owned(rig, service).await?.iter().sum::<f64>(), before.iter().sum::<f64>());
                ensure!(now == before && now > 0.0, "the replicas of {service:?} own {now} of {before}");
            }
            Ok(())
        })
        .await
    };
    let nth = |place: usize| SHARING.map(|service| rig.members_of(service)[place]);

    watcher.spawn()?;
    try_join_all(nth(0).map(Member::leave)).await?;
    all_are_owned().await.context("after a replica left")?;

    rig.revive()?;
    sandbox.wait_ready().await?;
    // The newcomers have their Leases, and wait for their keys.
    watcher.spawn()?;
    all_are_owned().await.context("after a replica joined")?;

    nth(1).iter().for_each(|member| member.replica.kill());
    watcher.spawn()?;
    all_are_owned().await.context("after a replica was killed")?;

    rig.heal()?;
    all_are_owned().await.context("after it came back")?;
    rig.expect(World::Wired).await?;
    let writes = rig.sandbox.audit.writes(mark)?;
    ensure!(writes.is_empty(), "the moves wrote {writes:#?}");
    let mut calls = rig.sandbox.tailnet.calls_after(calls);
    calls.retain(|call| call.method != "GET" && !call.path.ends_with("/token"));
    ensure!(calls.is_empty(), "the moves changed the tailnet: {calls:#?}");
    Ok(())
}

/// Ingresses and a route turn to a backend that has long existed. An egress Service moves to a group of the other
/// replica, and another leaves its own proxy. Last, a group changes its owner while it gains a member.
///
/// Nothing may be reported, no path may lapse, and only what the two Services leave behind may be deleted.
pub async fn plans_read_what_was_never_sent(rig: &mut Rig) -> Result<()> {
    rig.learn(&[World::Wired]).await?;
    rig.go_to(World::Wired).await?;
    for (edit, mishap) in (1..=wired::EDITS).zip([Mishap::None, Mishap::Pause, Mishap::Restart]) {
        let edited = edit_under(rig, edit, mishap).await;
        check(rig).and(edited).with_context(|| format!("edits with {mishap:?}"))?;
    }
    for mishap in [Mishap::Pause, Mishap::Restart] {
        let changed = change_owner_under(rig, mishap).await;
        check(rig).and(changed).with_context(|| format!("a new owner with {mishap:?}"))?;
    }
    Ok(())
}

async fn edit_under(rig: &Rig, edit: usize, mishap: Mishap) -> Result<()> {
    let (sandbox, backend) = (&rig.sandbox, wired::backend_of(edit));
    part_the_groups(rig).await?;
    let backend = sandbox.kube.get("Service", &format!("{USERS}/{backend}")).await?;
    let address = format!("//{}:80", backend.str_at("/spec/clusterIP"));
    let has_it = |object: &&&Value| serve_config(object).to_string().contains(&address);
    let turned = || rig.history.with_objects(|objects| objects.iter().filter(has_it).count());

    rig.streams().for_each(|stream| stream.set_amendments_held(mishap != Mishap::None));
    for object in wired::edited(edit) {
        put(&sandbox.kube, &object).await?;
    }
    // This also shows that the case tests something: a replica that had been sent the backend would use it.
    strike(rig, mishap, || turned() == 0).await?;

    eventually("both Ingresses and the route to lead to the new backend", async || {
        ensure!(turned() == 3, "{} do", turned());
        Ok(())
    })
    .await?;
    for name in [MOVER, &wired::joiner_of(edit)] {
        wait_only_on(rig, name, wired::group_after(edit)).await?;
    }
    Ok(())
}

async fn change_owner_under(rig: &Rig, mishap: Mishap) -> Result<()> {
    part_the_groups(rig).await?;
    rig.streams().for_each(|stream| stream.set_amendments_held(true));
    rig.member(Service::Egress)?.leave().await?;
    let name = |group| format!("{mishap:?}-on-{group}").to_lowercase();
    for group in GROUPS {
        put(&rig.sandbox.kube, &egress(&name(group), Some(group), "100.64.0.12", &[80])).await?;
    }
    let is_child = |it: &&&Value| {
        it["kind"] == "Service" && it.label("tailscale.com/parent-resource").starts_with(&name(""))
    };
    // At most the newcomer to the group that stays can get its child.
    let waits = || rig.history.with_objects(|objects| objects.iter().filter(is_child).count() < GROUPS.len());
    consistently(HAND_OVER, "the new owner waits", async || waits().then_some(()).context("it went on"))
        .await?;
    strike(rig, mishap, waits).await?;
    for group in GROUPS {
        wait_only_on(rig, &name(group), group).await?;
    }
    rig.heal()
}

/// Lets the watcher hear the amendments only once the mishap has befallen it. Until then `waits` must hold.
async fn strike(rig: &Rig, mishap: Mishap, waits: impl Fn() -> bool) -> Result<()> {
    let watcher = &rig.member(Service::Watcher)?.replica;
    let plans_wait = async || {
        let check = async || waits().then_some(()).context("one went on");
        consistently(TIME_TO_ERR, "plans wait for what they have not been sent", check).await
    };
    let release = || rig.streams().for_each(|stream| stream.set_amendments_held(false));
    match mishap {
        Mishap::None => {}
        Mishap::Pause => {
            watcher.pause()?;
            release();
            plans_wait().await?;
            watcher.resume()?;
        }
        Mishap::Restart => {
            plans_wait().await?;
            watcher.spawn()?;
            release();
        }
    }
    Ok(())
}

/// Waits until each egress replica has one of the two groups.
async fn part_the_groups(rig: &Rig) -> Result<()> {
    rig.sandbox.wait_ready().await?;
    eventually("the two groups to be on different replicas", async || {
        let owned = owned(rig, Service::Egress).await?;
        ensure!(owned.iter().all(|count| *count > 0.0), "they own {owned:?}");
        Ok(())
    })
    .await
}

/// How many objects each running replica owns, once they all follow the watcher and see just each other.
async fn owned(rig: &Rig, service: Service) -> Result<Vec<f64>> {
    let mut running = rig.members_of(service);
    running.retain(|member| member.replica.pid().is_some());
    let mut owned = Vec::new();
    for Member { replica, .. } in &running {
        let seen = replica.metric("tailspan_replicas", &[]).await?;
        ensure!(seen == running.len() as f64, "a replica of {service:?} sees {seen} replicas");
        ensure!(replica.metric("tailspan_stream_synced", &[]).await? == 1.0, "{service:?} has no watcher");
        owned.push(replica.metric(OWNED, &[]).await?);
    }
    Ok(owned)
}

/// Waits until an egress Service is routed through this group, and has no other Service left.
async fn wait_only_on(rig: &Rig, name: &str, group: &str) -> Result<()> {
    let id = format!("{USERS}/{name}");
    eventually(&format!("{id} to be on {group} alone"), async || {
        let children = rig.sandbox.kube.children("Service", &id).await?;
        let groups = Vec::from_iter(children.iter().map(|child| child.label(GROUP)));
        ensure!(groups == [group], "its Services are on {groups:?}");
        Ok(())
    })
    .await?;
    rig.sandbox.wait_routed(&id).await.map(drop)
}

/// No view lags in these cases, so they are held to more than the invariants.
fn check(rig: &mut Rig) -> Result<()> {
    let record = TailnetRecord::read(&rig.sandbox);
    let changes = rig.history.take_changes(u64::MAX);
    let harms = BTreeSet::from_iter(changes.iter().filter_map(harm));
    rig.check_changes(&record, changes)?;
    ensure!(harms.is_empty(), "{harms:#?}");
    Ok(())
}

fn harm(Change { object, deleted }: &Change) -> Option<String> {
    let parent = object.label("tailscale.com/parent-resource");
    let config = serve_config(object);
    let site = members(&config["Services"]).next().map_or(&config, |(_, service)| service);
    let harm = match object.str_at("/kind") {
        _ if wired::moves(parent) => return None,
        _ if *deleted => "was deleted".to_owned(),
        "Event" if object["type"] == "Warning" => format!("says: {}", object.str_at("/message")),
        "EndpointSlice"
            if GROUPS.iter().any(|group| parent == format!("on-{group}"))
                && object.items_at("/endpoints").is_empty() =>
        {
            "lost its endpoint".to_owned()
        }
        "ConfigMap"
            if object.name() == "dnsrecords" && object.json_data("records.json")["ip4"][PEER].is_null() =>
        {
            "lost its record".to_owned()
        }
        _ if !config.is_null() && routes::served(site).is_empty() => "leads to no backend".to_owned(),
        _ => return None,
    };
    Some(format!("{} {} {harm}", object.str_at("/kind"), object.id()))
}

/// That in a proxy's Secret or an ingress group's ConfigMap, or null.
fn serve_config(object: &Value) -> Value {
    object.json_data(if object["kind"] == "Secret" { "serve-config" } else { "serve-config.json" })
}
