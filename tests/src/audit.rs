//! The API server's audit log: who asked for what.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::Value;
use tokio::time::Instant;

use crate::node::NODE_USER_AGENT;
use crate::shared::Shared;
use crate::{Json, Service, eventually};

/// One request to the API server.
#[derive(Clone, Debug)]
pub struct Request {
    pub user_agent: String,
    pub user: String,
    /// `get`, `list`, `watch`, `create`, `update`, `patch`, `delete` or `deletecollection`.
    pub verb: String,
    /// The plural, such as `services`.
    pub resource: String,
    pub subresource: String,
    pub namespace: String,
    pub name: String,
    pub uri: String,
    pub code: u64,
    /// Why the API server refused it, if it did.
    pub message: String,
    /// Null unless the sandbox was built to keep bodies.
    pub body: Value,
}

impl Request {
    /// The Tailspan service that sent it, if one did.
    pub fn service(&self) -> Option<Service> {
        let product = self.user_agent.split('/').next()?;
        Service::ALL.into_iter().find(|service| service.binary() == product)
    }

    /// Reviews are created, but store nothing.
    pub fn is_write(&self) -> bool {
        !["get", "list", "watch"].contains(&self.verb.as_str()) && !self.resource.ends_with("reviews")
    }

    fn parse(event: &Value) -> Option<Self> {
        let text = |pointer| event.str_at(pointer).to_owned();
        // A watch is logged when it starts and again when it ends.
        let repeat = event["verb"] == "watch" && event["stage"] != "ResponseStarted";
        (!repeat).then(|| Self {
            user_agent: text("/userAgent"),
            user: text("/user/username"),
            verb: text("/verb"),
            resource: text("/objectRef/resource"),
            subresource: text("/objectRef/subresource"),
            namespace: text("/objectRef/namespace"),
            name: text("/objectRef/name"),
            uri: text("/requestURI"),
            code: event["responseStatus"]["code"].as_u64().unwrap_or_default(),
            message: text("/responseStatus/message"),
            body: event["requestObject"].clone(),
        })
    }
}

fn is_services_write(request: &Request) -> bool {
    request.service().is_some() && request.is_write() && request.resource != "leases"
}

/// A position in the log.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mark(usize);

impl Mark {
    pub const START: Self = Self(0);
}

/// Holds every request but those of the control plane itself.
pub struct Audit {
    path: PathBuf,
    read: Shared<(u64, Vec<Request>)>,
}

impl Audit {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self { path, read: Shared::default() }
    }

    /// The end of the log as it is now.
    pub fn mark(&self) -> Result<Mark> {
        self.catch_up()?;
        Ok(Mark(self.read.lock().1.len()))
    }

    /// The requests after `mark` that `keep` accepts.
    pub fn requests(&self, mark: Mark, keep: impl Fn(&Request) -> bool) -> Result<Vec<Request>> {
        self.catch_up()?;
        Ok(self.read.lock().1.iter().skip(mark.0).filter(|request| keep(request)).cloned().collect())
    }

    /// What Tailspan's services wrote, or tried to write, after `mark`, Leases aside.
    pub fn writes(&self, mark: Mark) -> Result<Vec<Request>> {
        self.requests(mark, is_services_write)
    }

    /// The writes of Tailspan's services that failed `fieldValidation=Strict`, each described once.
    pub(crate) fn unknown_fields(&self) -> Result<Vec<String>> {
        let describe = |write: &Request| {
            let (_, fields) = write.message.split_once("strict decoding error: ")?;
            Some(format!("{} sent {} {} with {fields}", write.user_agent, write.verb, write.uri))
        };
        Ok(Vec::from_iter(BTreeSet::from_iter(self.writes(Mark::START)?.iter().filter_map(describe))))
    }

    /// Waits until the services have written nothing for `quiet`, and gives that position.
    pub async fn settle(&self, quiet: Duration) -> Result<Mark> {
        self.wait_for_pause(quiet, is_services_write).await
    }

    /// The same, for the simulated node and its proxies too, whose every write can give the services work.
    pub async fn settle_with_node(&self, quiet: Duration) -> Result<Mark> {
        let counts = |r: &Request| is_services_write(r) || (r.user_agent == NODE_USER_AGENT && r.is_write());
        self.wait_for_pause(quiet, counts).await
    }

    async fn wait_for_pause(&self, quiet: Duration, counts: impl Fn(&Request) -> bool) -> Result<Mark> {
        let (mut mark, mut since) = (self.mark()?, Instant::now());
        eventually("the services to stop writing", async || {
            let end = self.mark()?;
            let writes = self.requests(mark, &counts)?;
            mark = end;
            if !writes.is_empty() {
                since = Instant::now();
            }
            ensure!(since.elapsed() >= quiet, "the last write was {:?} ago: {writes:#?}", since.elapsed());
            Ok(mark)
        })
        .await
    }

    fn catch_up(&self) -> Result<()> {
        let (offset, requests) = &mut *self.read.lock();
        let mut file = BufReader::new(File::open(&self.path)?);
        file.seek(SeekFrom::Start(*offset))?;
        let mut line = Vec::new();
        while file.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            *offset += line.len() as u64;
            // An API server that is killed may leave half a line.
            requests.extend(serde_json::from_slice(&line).ok().as_ref().and_then(Request::parse));
            line.clear();
        }
        Ok(())
    }
}
