//! A consumer and a watcher of different releases.

use std::time::Duration;

use anyhow::{Result, ensure};
use tailspan_proto::object::Value;
use tailspan_proto::subscribe_response::Message;
use tailspan_proto::{Change, Kind, Object, ObjectName};
use tailspan_sandbox::{Sandbox, Service, consistently, eventually};

use super::relay::{Relay, Release};

fn without_services(message: &mut Message) {
    match message {
        Message::Hello(hello) => hello.kinds.retain(|kind| *kind != i32::from(Kind::Service)),
        Message::Changes(batch) => {
            batch.changes.retain(|c| c.object.as_ref().unwrap().kind() != Kind::Service)
        }
        _ => {}
    }
}

fn without_targets(message: &mut Message) {
    match message {
        Message::Hello(hello) => hello.fields.retain(|field| field != "Service.target"),
        Message::Changes(batch) => {
            let changes = batch.changes.iter_mut().chain(&mut batch.selected);
            for object in changes.filter_map(|change| change.object.as_mut()) {
                if let Some(Value::Service(service)) = &mut object.value {
                    service.target = None;
                }
            }
        }
        _ => {}
    }
}

/// An unknown kind decodes as an object without a value.
fn with_additions(message: &mut Message) {
    match message {
        Message::Hello(hello) => {
            hello.kinds.push(999);
            hello.index_version += 1;
            hello.fields.push("Service.added_later".into());
        }
        Message::Changes(batch) => {
            let change = Change { object: Some(Object::default()), ..Change::default() };
            batch.changes.push(change.clone());
            batch.selected.push(change);
            batch.unselected.push(ObjectName { kind: 999, namespace: "shop".into(), name: "other".into() });
        }
        _ => {}
    }
}

#[tokio::test]
async fn a_consumer_whose_watcher_lacks_a_kind_or_field_says_so_and_removes_nothing() -> Result<()> {
    let sandbox = Sandbox::start().await?;
    let (watcher, egress) = (sandbox.replica(Service::Watcher)?, sandbox.replica(Service::Egress)?);
    let target = sandbox.tailnet.add_peer("db", &["100.64.0.9"])?;
    sandbox.egress_group("out", 1).await?;
    sandbox.egress_service("shop/db", "out", &target, &[5432]).await?;
    let mark = sandbox.audit.settle_with_node(Duration::from_secs(2)).await?;

    let earlier: [(_, fn(&mut Message), _); 2] = [
        (Release::WithoutSelect, without_services, "Service;"),
        (Release::Current, without_targets, "Service.target;"),
    ];
    for (release, edit, lacking) in earlier {
        let relay = Relay::start(&watcher, edit).await?;
        relay.roll_to(release);
        egress.stop().await?;
        egress.env("TAILSPAN_WATCHER", &relay.url).spawn()?;
        let says_so = async || {
            let (status, body) = egress.admin("/readyz").await?;
            ensure!(status == 503 && body.contains(&format!("does not send {lacking}")), "{status} {body}");
            Ok(())
        };
        eventually("egress to name what is lacking", says_so).await?;
        consistently(Duration::from_secs(2), "egress to stay unready", says_so).await?;
    }
    assert!(sandbox.audit.writes(mark)?.is_empty());
    let leases = sandbox.kube.list("Lease", "tailspan.io/service=tailspan-egress").await?;
    assert!(leases.is_empty(), "a replica that cannot work must not take work from its peers");

    let later = Relay::start(&watcher, with_additions).await?;
    egress.env("TAILSPAN_WATCHER", &later.url).restart().await?;
    sandbox.egress_service("shop/other", "out", &target, &[80]).await?;
    sandbox.finish().await
}
