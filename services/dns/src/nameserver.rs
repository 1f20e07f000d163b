//! `tailspan-dns serve`: answers for tailnet names from `dnsrecords`.

mod answer;
mod cluster_dns;
mod forward;
mod listen;
mod source;
mod table;
mod upstream;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use hickory_server::proto::op::ResponseCode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use tailspan_proto::Kind;
use tailspan_telemetry::{Process, Readiness};
use tokio::sync::watch;

use self::answer::{Answer, Reply, Transport};
use self::cluster_dns::ClusterDns;
use self::forward::Forwarder;
use self::listen::{Respond, Response, Sockets};
use self::source::Source;
use self::table::Table;
use self::upstream::Upstreams;
use crate::zones::{self, Zones};

#[derive(clap::Args, Clone, Debug)]
#[group(id = "nameserver")]
pub struct Args {
    /// Where to answer, over UDP and TCP
    #[arg(long, env = "TAILSPAN_DNS_ADDR", value_name = "[HOST]:PORT", default_value = ":1053")]
    pub dns_addr: String,

    /// The records to serve while no watcher can be reached
    #[arg(long, env = "TAILSPAN_DNS_RECORDS_FILE", default_value = "/config/records.json")]
    pub records_file: PathBuf,

    /// How long to keep answering after SIGTERM, while traffic moves to other Pods
    #[arg(long, env = "TAILSPAN_DNS_DRAIN", default_value = "0s", value_parser = humantime::parse_duration)]
    pub drain: Duration,

    /// Where to ask for names of the zones that nothing claims: addresses, or the path of a resolv.conf
    #[arg(long, env = "TAILSPAN_DNS_UPSTREAMS", value_name = "SERVER", value_delimiter = ',')]
    pub upstreams: Vec<String>,

    /// Where to ask for the watcher's name [default: the system's resolver]
    #[arg(long, env = "TAILSPAN_DNS_CLUSTER_SERVERS", value_name = "SERVER", value_delimiter = ',')]
    pub cluster_servers: Vec<String>,

    /// The domains to try after the watcher's name, with --cluster-servers
    #[arg(long, env = "TAILSPAN_DNS_CLUSTER_SEARCH", value_name = "DOMAIN", value_delimiter = ',')]
    pub cluster_search: Vec<String>,

    #[command(flatten)]
    pub zones: zones::Args,
    #[command(flatten)]
    pub stream: tailspan_stream::Args,
}

pub async fn run(mut args: Args, process: Process) -> anyhow::Result<()> {
    let gate = process.readiness.gate("nameserver");
    let upstreams = Upstreams::parse(&args.upstreams).context("cannot use TAILSPAN_DNS_UPSTREAMS")?;
    let servers =
        Upstreams::parse(&args.cluster_servers).context("cannot use TAILSPAN_DNS_CLUSTER_SERVERS")?;
    if !servers.servers().is_empty() {
        args.stream.resolver = Some(Arc::new(ClusterDns { servers, search: args.cluster_search }));
    }
    // The stream gets gates of its own, as the nameserver must stay ready without a watcher.
    let aside = Process { readiness: Readiness::default(), ..process.clone() };
    let updates =
        tailspan_stream::subscribe(&args.stream, &[Kind::DnsRecords], None, tailspan_stream::PROMPT, &aside)?;
    let source = Source::new(args.records_file, &process.metrics);
    let queries = Queries::new(&process);
    let forwarded_to = format!("{:?}", upstreams.servers());
    let forwarder = Forwarder::new(upstreams);
    let responder = Responder { zones: args.zones.zones, table: source.table(), forwarder, queries };

    let sockets = Sockets::bind(args.dns_addr.trim())
        .await
        .with_context(|| format!("cannot listen on {} (TAILSPAN_DNS_ADDR)", args.dns_addr))?;
    tracing::info!(address = %sockets.address()?, zones = %responder.zones, upstreams = forwarded_to, "answering");
    let mut tasks = sockets.serve(Arc::new(responder));
    tasks.spawn(source.follow(updates));
    gate.open();

    tokio::select! {
        () = process.shutdown.cancelled() => {}
        ended = tasks.join_next() => bail!("a part of the nameserver ended: {ended:?}"),
    }
    gate.close("stopping");
    tokio::time::sleep(args.drain).await;
    Ok(())
}

struct Responder {
    zones: Zones,
    table: watch::Receiver<Table>,
    forwarder: Option<Arc<Forwarder>>,
    queries: Queries,
}

impl Respond for Responder {
    fn respond(&self, packet: &[u8], transport: Transport) -> Option<Response> {
        let forwards = self.forwarder.is_some();
        let answer = answer::answer(packet, transport, &self.zones.0, &self.table.borrow(), forwards);
        let reply = match answer {
            Some(Answer::Forward(unanswered)) => {
                match self.forwarder.as_ref().and_then(|forwarder| forwarder.ask(&unanswered.query)) {
                    Some(pending) => {
                        let queries = self.queries.clone();
                        let reply = async move {
                            let upstream = pending.reply().await;
                            queries.count(unanswered.finish(upstream.as_deref()))
                        };
                        return Some(Response::Later(Box::pin(reply)));
                    }
                    None => unanswered.finish(None),
                }
            }
            Some(Answer::Ready(reply)) => Some(reply),
            None => None,
        };
        self.queries.count(reply).map(Response::Now)
    }
}

#[derive(Clone, Default)]
struct Queries(Family<[(&'static str, &'static str); 1], Counter>);

impl Queries {
    fn new(process: &Process) -> Self {
        let queries =
            Self(process.metrics.register("dns_queries", "DNS queries, by response code", Family::default()));
        // An alert on a rate misses the first failures of a series that does not start at 0.
        for code in ["NOERROR", "SERVFAIL"] {
            queries.0.get_or_create(&[("rcode", code)]).inc_by(0);
        }
        queries
    }

    fn count(&self, reply: Option<Reply>) -> Option<Vec<u8>> {
        let code = match reply.as_ref().map(|reply| reply.code) {
            Some(ResponseCode::NoError) => "NOERROR",
            Some(ResponseCode::NXDomain) => "NXDOMAIN",
            Some(ResponseCode::ServFail) => "SERVFAIL",
            Some(ResponseCode::Refused) => "REFUSED",
            Some(ResponseCode::FormErr) => "FORMERR",
            Some(_) => "other",
            None => "dropped",
        };
        self.0.get_or_create(&[("rcode", code)]).inc();
        reply.map(|reply| reply.bytes)
    }
}
