//! What one run sends, and what it makes of the replies.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tailspan_normalize::normalize;
use tailspan_proto::{Kind, Object, ObjectKey};
use tailspan_resources::names;
use tokio::time::Instant;

use super::rig::Rig;
use super::toy::{child, child_key, service};
use crate::simulation::api_server::{NAMESPACE, refusal};
use crate::writer::api::Api;
use crate::{Failure, Fault, Part, Ref, Resource, Shard, Step, Write, Writer};

const NAME: &str = "ts-web";
type ToyStep = Step<&'static str>;

fn writer(rig: &Rig, is_owner: bool) -> Writer {
    let shard = Shard { name: "web".to_owned(), pinned_to_canary: false };
    Writer::new(Api { connection: Arc::new(rig.connection()), owns: Arc::new(move |_| is_owner), shard })
}

async fn run(rig: &Rig, steps: impl Into<Vec<ToyStep>>) -> Result<(), Failure> {
    writer(rig, true).execute(steps.into(), |_| async { Ok(()) }).await
}

/// Stores an object, and returns it as a plan would see it.
fn put(rig: &Rig, kind: Kind, manifest: Value) -> Object {
    let (resource, name) = (Resource::of(kind).unwrap(), manifest["metadata"]["name"].clone());
    rig.apply(resource, manifest);
    let live = serde_json::from_value(rig.get(resource, name.as_str().unwrap())).unwrap();
    normalize(resource, &live, NAMESPACE).unwrap().into_iter().find(|it| it.kind() == kind).unwrap()
}

fn with_child() -> (Rig, Object) {
    let rig = Rig::new();
    let seen = put(&rig, Kind::ConfigMap, child(NAME, "a"));
    (rig, seen)
}

fn live(rig: &Rig) -> Value {
    rig.get(Resource::ConfigMap, NAME)
}

fn remove_child(rig: &Rig) {
    rig.server.store().delete(&(Resource::ConfigMap, NAMESPACE.to_owned(), NAME.to_owned()));
}

fn to(seen: &Object) -> Ref {
    Ref::new(seen.key(), seen.meta())
}

fn patch(seen: &Object, data: Value) -> ToyStep {
    Step::Write(Write::patch(to(seen), json!({"data": data})))
}

fn create(name: &str) -> ToyStep {
    Step::Write(Write::Create { target: Ref::unseen(child_key(name)), manifest: child(name, "new") })
}

fn confirm(seen: &Object) -> ToyStep {
    Step::Confirm { target: to(seen), seen: Some(Box::new(seen.clone())) }
}

fn fault(result: Result<(), Failure>) -> Fault {
    let Err(Failure::Fault(fault)) = result else { panic!("{result:?} is no fault") };
    fault
}

#[tokio::test(start_paused = true)]
async fn a_patch_of_an_object_that_has_changed_is_stale_and_teaches_the_view() {
    let (rig, seen) = with_child();
    let newer = put(&rig, Kind::ConfigMap, child(NAME, "edited"));
    let writer = writer(&rig, true);
    let steps = vec![patch(&seen, json!({"hostname": "b"})), create("later")];
    assert_eq!(writer.execute(steps, |_| async { Ok(()) }).await, Err(Failure::Stale));
    assert_eq!(rig.methods(), ["PATCH", "GET"]);
    assert_eq!(live(&rig)["data"]["hostname"], "edited");
    let learned = writer.learned();
    assert!(learned.found_news && learned.written.is_empty());
    assert_eq!(learned.read[0].value, Some(newer));
}

#[tokio::test(start_paused = true)]
async fn a_patch_does_not_bring_a_deleted_object_back() {
    let (rig, seen) = with_child();
    remove_child(&rig);
    assert_eq!(run(&rig, [patch(&seen, json!({"hostname": "b"}))]).await, Err(Failure::Stale));
    assert!(live(&rig).is_null());
}

#[tokio::test(start_paused = true)]
async fn a_delete_spares_a_successor_and_accepts_that_its_object_is_gone() {
    let (rig, seen) = with_child();
    let delete = || [Step::Write(Write::delete(to(&seen)))];
    remove_child(&rig);
    assert_eq!(run(&rig, delete()).await, Ok(()));

    rig.apply(Resource::ConfigMap, child(NAME, "successor"));
    assert_eq!(run(&rig, delete()).await, Err(Failure::Stale));
    assert_eq!(live(&rig)["data"]["hostname"], "successor");
}

#[tokio::test(start_paused = true)]
async fn a_deleted_object_leaves_the_view_only_with_its_last_finalizer() {
    let (rig, mut held) = (Rig::new(), child(NAME, "a"));
    held["metadata"]["finalizers"] = json!(["example.test/hold"]);
    let (target, writer) = (to(&put(&rig, Kind::ConfigMap, held)), writer(&rig, true));
    writer.send(Write::delete(target.clone())).await.unwrap();
    writer.send(Write::patch(target, json!({"metadata": {"finalizers": []}}))).await.unwrap();
    let learned = writer.learned();
    let deleting = learned.written.iter().map(|it| it.value.as_ref().map(|object| object.meta().deleting));
    assert_eq!(Vec::from_iter(deleting), [Some(true), None]);
}

#[tokio::test(start_paused = true)]
async fn a_second_write_to_an_object_builds_on_the_first() {
    let (rig, seen) = with_child();
    assert_eq!(
        run(&rig, [patch(&seen, json!({"one": "1"})), patch(&seen, json!({"two": "2"}))]).await,
        Ok(())
    );
    assert_eq!(live(&rig)["data"], json!({"hostname": "a", "one": "1", "two": "2"}));
}

#[tokio::test(start_paused = true)]
async fn status_goes_to_its_subresource_and_a_pods_other_conditions_stay() {
    let (rig, condition) = (Rig::new(), |kind| json!({"type": kind, "status": "True"}));
    let metadata = json!({"namespace": NAMESPACE, "name": "pod", "labels": {names::MANAGED: "true"}});
    let pod = json!({"metadata": metadata, "status": {"conditions": [condition("Ready")]}});
    let patch = json!({"status": {"conditions": [condition("Ours")]}});
    for (part, expected) in [
        (Part::Main, json!([condition("Ready")])),
        (Part::Status, json!([condition("Ours")])),
        (Part::PodStatus, json!([condition("Ready"), condition("Ours")])),
    ] {
        let write =
            Write::Patch { target: to(&put(&rig, Kind::Pod, pod.clone())), part, patch: patch.clone() };
        assert_eq!(run(&rig, [Step::Write(write)]).await, Ok(()));
        assert_eq!(rig.get(Resource::Pod, "pod")["status"]["conditions"], expected, "{part:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_confirmation_passes_a_new_version_and_stops_at_a_new_meaning() {
    let rig = Rig::new();
    let parent = put(&rig, Kind::Service, service("web", Some("a")));
    let mut unimportant = service("web", Some("a"));
    unimportant["spec"]["sessionAffinity"] = json!("ClientIP");
    assert_ne!(put(&rig, Kind::Service, unimportant).meta().version(), parent.meta().version());
    assert_eq!(run(&rig, [confirm(&parent), create("first")]).await, Ok(()));

    rig.apply(Resource::Service, service("web", Some("b")));
    assert_eq!(run(&rig, [confirm(&parent), create("second")]).await, Err(Failure::Stale));
    assert!(
        rig.get(Resource::ConfigMap, "first").is_object() && rig.get(Resource::ConfigMap, "second").is_null()
    );
}

#[tokio::test(start_paused = true)]
async fn all_confirmations_are_read_even_after_an_absence_has_proved_false() {
    let (rig, seen) = with_child();
    let absent =
        || Step::Confirm { target: Ref::unseen(ObjectKey::new(Kind::Service, "shop", "web")), seen: None };
    assert_eq!(run(&rig, [absent()]).await, Ok(()));

    rig.apply(Resource::Service, service("web", Some("a")));
    assert_eq!(run(&rig, [absent(), confirm(&seen), create("later")]).await, Err(Failure::Stale));
    assert_eq!(rig.methods(), ["GET"; 3]);
}

#[tokio::test(start_paused = true)]
async fn a_child_that_the_stream_has_not_shown_yet_is_left_as_it_is() {
    let (rig, _) = with_child();
    assert_eq!(run(&rig, [create(NAME)]).await, Err(Failure::Stale));
    assert_eq!(rig.methods(), ["POST", "GET"]);
}

#[tokio::test(start_paused = true)]
async fn a_name_that_a_stranger_has_is_a_fault_and_a_child_without_labels_gets_them_back() {
    let rig = Rig::new();
    let labels = |name| rig.get(Resource::ConfigMap, name)["metadata"]["labels"].clone();
    for name in ["chosen", NAME] {
        rig.apply(Resource::ConfigMap, json!({"metadata": {"namespace": NAMESPACE, "name": name}}));
    }
    let taken = fault(run(&rig, [create("chosen")]).await);
    assert_eq!((taken.reason, taken.rejected, labels("chosen")), ("NameTaken", true, Value::Null));

    assert_eq!(run(&rig, [create(NAME)]).await, Err(Failure::Stale));
    assert_eq!(labels(NAME), json!({names::MANAGED: "true"}));

    // An effect may know by other means that the object is ours.
    let (target, metadata) = (Ref::unseen(child_key("chosen")), &child("chosen", "")["metadata"]);
    assert_eq!(writer(&rig, true).relabel(&target, metadata).await, Err(Failure::Stale));
    assert_eq!(labels("chosen"), json!({names::MANAGED: "true"}));
}

#[tokio::test(start_paused = true)]
async fn a_replica_that_has_lost_the_shard_reads_but_neither_writes_nor_performs() {
    let (rig, seen) = with_child();
    for step in [create("later"), Step::Effect("mint")] {
        let performed = |_| async { Err(Failure::rejected("Performed", "")) };
        assert_eq!(
            writer(&rig, false).execute(vec![confirm(&seen), step], performed).await,
            Err(Failure::Disowned)
        );
    }
    assert_eq!(rig.methods(), ["GET"; 2]);
}

#[tokio::test(start_paused = true)]
async fn a_request_has_fifteen_seconds() {
    let (rig, start) = (Rig::new(), Instant::now());
    rig.wire().latency = Duration::from_secs(3600);
    let fault = fault(run(&rig, [create(NAME)]).await);
    assert_eq!((fault.reason, fault.rejected, start.elapsed().as_secs()), ("Timeout", false, 15));
    assert_eq!(fault.message, "cannot create ConfigMap tailscale/ts-web: no answer within 15s");
}

#[tokio::test(start_paused = true)]
async fn each_status_has_its_reason_and_says_whether_the_request_was_rejected() {
    for (code, reason, rejected) in [
        (400, "Invalid", true),
        (401, "Unauthorized", false),
        (403, "Forbidden", true),
        (404, "NotFound", true),
        (413, "Invalid", true),
        (422, "Invalid", true),
        (429, "Throttled", false),
        (500, "ServerError", false),
        (503, "ServerError", false),
    ] {
        let rig = Rig::new();
        rig.wire().refusal = Some(("configmaps", refusal(code, "no")));
        let fault = fault(run(&rig, [create(NAME)]).await);
        assert_eq!((fault.reason, fault.rejected), (reason, rejected), "{code}");
        assert!(fault.message.starts_with("cannot create ConfigMap tailscale/ts-web: "), "{fault:?}");
    }
}
