//! The floor: a plain client that sends the writes of a recorded run, and waits for nothing else.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use reqwest::Method;
use serde_json::json;
use tailspan_sandbox::audit::Request;
use tailspan_sandbox::node::NODE_USER_AGENT;
use tailspan_sandbox::{Json, Kube, Mark, Sandbox};

use super::contender::is_work;

pub const NAME: &str = "floor";

pub fn name(concurrency: u16) -> String {
    format!("{NAME}, {concurrency} at once")
}

/// What the user and Tailspan wrote with success. The sandbox must keep bodies.
pub fn recording(sandbox: &Sandbox, since: Mark) -> Result<Vec<Request>> {
    sandbox.audit.requests(since, |request| {
        is_work(request) && request.code < 300 && request.user_agent != NODE_USER_AGENT
    })
}

/// The writes to each object stay in order. Objects start in the order of their first writes.
pub fn by_object(requests: &[Request]) -> Vec<Vec<&Request>> {
    let mut places = HashMap::new();
    let mut chains: Vec<Vec<&Request>> = Vec::new();
    for request in requests {
        let place =
            *places.entry((&request.resource, &request.namespace, &request.name)).or_insert(chains.len());
        chains.resize(chains.len().max(place + 1), Vec::new());
        chains[place].push(request);
    }
    // The log can show a create after the patch that answered it.
    chains.iter_mut().for_each(|chain| chain.sort_by_key(|request| request.verb != "create"));
    chains
}

pub async fn replay(kube: &Kube, chains: &[Vec<&Request>], concurrency: u16) -> Result<Duration> {
    let started = Instant::now();
    let in_order = async |chain: &Vec<&Request>| {
        for request in chain {
            send(kube, request).await?;
        }
        anyhow::Ok(())
    };
    stream::iter(chains).map(in_order).buffer_unordered(concurrency.into()).try_collect::<()>().await?;
    Ok(started.elapsed())
}

async fn send(kube: &Kube, request: &Request) -> Result<()> {
    let mut body = request.body.clone();
    // The versions and UIDs are those of another cluster.
    if !body.str_at("/metadata/resourceVersion").is_empty() {
        body["metadata"]["resourceVersion"] = json!(null);
    }
    let (method, content_type, body) = match request.verb.as_str() {
        "create" => (Method::POST, "application/json", body),
        "delete" => (Method::DELETE, "application/json", json!({})),
        _ if request.resource == "pods" => (Method::PATCH, "application/strategic-merge-patch+json", body),
        _ => (Method::PATCH, "application/merge-patch+json", body),
    };
    kube.send(method, &request.uri, content_type, &body).await.map(drop)
}
