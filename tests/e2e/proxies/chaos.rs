//! Many parents come, change and go while the provisioner is killed and the tailnet's API fails.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use tailspan_sandbox::Service::{Provisioner, Watcher};
use tailspan_sandbox::kube::Change;
use tailspan_sandbox::{Failure, Replica, eventually_within};

use super::*;

const PATIENCE: Duration = Duration::from_secs(600);

/// Parent number `index`, before or after its edit. Its device is named `p<index>`, then `p<index>-edited`.
fn parent(index: usize, edited: bool) -> Value {
    let (name, tag) = (format!("p{index}"), if edited { "tag:edited" } else { "tag:k8s" });
    let (id, hostname) =
        (format!("shop/{name}"), if edited { format!("{name}-edited") } else { name.clone() });
    let options = [("hostname", hostname.as_str()), ("tags", tag)];
    let target = if edited { "100.64.0.10" } else { "100.64.0.9" };
    match index % 4 {
        0 => exposed(&id, &options),
        1 => external(&id, &[options[0], options[1], ("tailnet-ip", target)]),
        2 => ingress(
            &id,
            &options[1..],
            json!({"defaultBackend": backend("web"), "tls": [{"hosts": [hostname]}]}),
        ),
        _ => custom("Connector", &name, json!({"exitNode": true, "hostname": hostname, "tags": [tag]})),
    }
}

#[tokio::test]
async fn twenty_parents_survive_kills_and_tailnet_errors() -> Result<()> {
    survive(20).await
}

#[tokio::test]
#[ignore = "takes minutes; run it with --ignored"]
async fn two_hundred_parents_survive_kills_and_tailnet_errors() -> Result<()> {
    survive(200).await
}

/// `parents` is a multiple of four.
async fn survive(parents: usize) -> Result<()> {
    let seed = std::env::var("TAILSPAN_SEED").map_or(Ok(1), |text| text.parse())?;
    let builder = Sandbox::builder().services(&[Watcher, Provisioner]).whole_core(true);
    let sandbox =
        builder.env("TAILSPAN_LEASE_DURATION", "3s").env("TAILSPAN_TAILNET_RATE", 100).start().await?;
    sandbox.tailnet.allow_every_tag();
    sandbox.kube.apply_json(&service("shop/web", &[])).await?;
    let mut sets = sandbox.kube.watch("StatefulSet", Some("tailscale")).await?;

    let (done, provisioner) = (std::cell::Cell::new(false), sandbox.replica(Provisioner)?);
    let work = async {
        let outcome = create_edit_and_delete(&sandbox, parents, StdRng::seed_from_u64(seed)).await;
        done.set(true);
        outcome
    };
    let (_, kills) =
        try_join(work, disturb(&sandbox, &provisioner, parents, StdRng::seed_from_u64(seed), &done)).await?;

    assert!(no_parent_had_two(sets.drain()) >= parents * 3 / 4);
    let statuses: BTreeSet<_> = sandbox.tailnet.calls().iter().map(|call| call.status).collect();
    assert!(kills >= 3 && statuses.contains(&429) && statuses.contains(&500), "{kills} kills, {statuses:?}");
    assert!(sandbox.tailnet.devices().is_empty(), "{:?}", sandbox.tailnet.devices());
    for kind in CHILD_KINDS {
        let left = sandbox.kube.list(kind, "tailscale.com/managed").await?;
        assert!(left.is_empty(), "{kind}: {:?}", left.iter().map(Json::name).collect::<Vec<_>>());
    }
    assert!(sandbox.node.crashes().is_empty(), "{:?}", sandbox.node.crashes());
    println!(
        "{kills} kills, {} keys, {} devices",
        sandbox.tailnet.keys().len(),
        sandbox.tailnet.deleted_devices().len()
    );
    sandbox.finish().await
}

async fn create_edit_and_delete(sandbox: &Sandbox, parents: usize, mut random: StdRng) -> Result<()> {
    let kube = &sandbox.kube;
    let delete = async |index| {
        let parent = parent(index, false);
        kube.delete(parent.str_at("/kind"), &parent.id()).await
    };
    let mut order: Vec<_> = (0..parents).collect();
    for index in &order {
        kube.apply_json(&parent(*index, false)).await?;
    }
    // Some go at whatever stage they have reached, and the rest are edited at theirs.
    order.shuffle(&mut random);
    let (early, late) = order.split_at(parents / 4);
    for (turn, index) in late.iter().enumerate() {
        let arrived = parents * turn / late.len() / 2;
        eventually_within(PATIENCE, "progress", async || {
            ensure!(sandbox.tailnet.keys().len() >= arrived);
            Ok(())
        })
        .await?;
        kube.apply_json(&parent(*index, true)).await?;
        if turn % 3 == 0 {
            delete(early[turn / 3]).await?;
        }
    }
    eventually_within(PATIENCE, "one edited device for each live parent", async || {
        let devices = sandbox.tailnet.devices();
        let edited = devices
            .iter()
            .filter(|device| device.hostname.ends_with("-edited") && device.tags == ["tag:edited"]);
        ensure!(
            (edited.count(), devices.len()) == (late.len(), late.len()),
            "there are {} devices",
            devices.len()
        );
        Ok(())
    })
    .await?;
    for device in sandbox.tailnet.deleted_devices() {
        assert!(
            early.iter().any(|index| device.hostname == format!("p{index}")),
            "a live parent lost {device:?}"
        );
    }

    for index in late {
        assert!(sandbox.tailnet.device(&format!("p{index}-edited")).is_some(), "p{index} lost its device");
        delete(*index).await?;
    }
    eventually_within(PATIENCE, "every parent to go", async || {
        for kind in ["Connector", "Ingress", "Service"] {
            let left = kube.list(kind, "").await?.iter().filter(|parent| parent.is_terminating()).count();
            ensure!(left == 0, "{left} of kind {kind} are held");
        }
        Ok(())
    })
    .await
}

/// Returns the number of kills.
async fn disturb(
    sandbox: &Sandbox,
    provisioner: &Replica,
    parents: usize,
    mut random: StdRng,
    done: &std::cell::Cell<bool>,
) -> Result<u32> {
    let mut kills = 0;
    while !done.get() {
        sandbox.tailnet.fail_next(random.random_range(1..4), Failure::ServerError);
        sandbox.tailnet.fail_next(1, Failure::RateLimited { retry_after_seconds: 1 });
        // By writes and not by time, so that a slow machine sees as many kills, each in the middle of work.
        let (mark, writes) = (sandbox.audit.mark()?, random.random_range(parents / 4..parents * 3));
        let busy = async || {
            ensure!(done.get() || sandbox.audit.writes(mark)?.len() >= writes);
            Ok(())
        };
        eventually_within(PATIENCE, "the provisioner to work", busy).await?;
        provisioner.kill();
        provisioner.start().await?;
        kills += 1;
    }
    Ok(kills)
}

/// Returns how many parents had one.
fn no_parent_had_two(history: Vec<Change>) -> usize {
    let mut present = BTreeMap::<String, BTreeSet<String>>::new();
    for Change { object, deleted } in history {
        let sets = present.entry(object.label("tailscale.com/parent-resource").to_owned()).or_default();
        if deleted {
            sets.remove(object.uid())
        } else {
            sets.insert(object.uid().to_owned())
        };
        assert!(sets.len() <= 1, "{} is a second StatefulSet", object.name());
    }
    present.len()
}
