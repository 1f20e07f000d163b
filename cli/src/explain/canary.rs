//! The step of an object that a canary owns. Its conditions are the canary's own word, so stable is asked too.

use kube::Client;
use tailspan_proto::ObjectKey;
use tailspan_telemetry::report::Query;

use super::step::{State, Step};
use crate::canary::differences;
use crate::processes::Processes;

const NAME: &str = "canary";
/// Where clients are sent. Stable's value is the one that is known to work.
const DESTINATION: &str = "spec.externalName";

/// `None` if the replicas cannot be asked, as by a user who may not forward ports.
pub async fn step(client: &Client, namespace: &str, service: &str, key: &ObjectKey) -> Option<Step> {
    let (processes, object) = (Processes::find(client, namespace).await.ok()?, key.to_string());
    let mut answers =
        processes.ask(&Query { object: Some(object.clone()), trace: None }, Some(service)).await;
    answers.retain(|answer| answer.track != "shadow");
    answers.iter().find(|answer| answer.track == "stable" && answer.work().is_some())?;

    let mut found = differences(&answers, "canary");
    found.retain(|difference| difference.object == object);
    found.sort_by_key(|difference| difference.field != DESTINATION);
    let Some(first) = found.first() else { return Some(Step::done(NAME, "stable has seen no difference")) };
    let state = if first.field == DESTINATION { State::Failed } else { State::Warning };
    let fix = format!("see: tailspan canary {}", service.trim_start_matches("tailspan-"));
    Some(Step::new(NAME, state, first.describe("canary"), fix))
}
