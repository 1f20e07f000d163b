//! `tailspan-dns serve`: answers for tailnet names from `dnsrecords`.

mod answer;
mod listen;
mod source;
mod table;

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

use self::answer::Transport;
use self::listen::{Respond, Sockets};
use self::source::Source;
use self::table::Table;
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

    #[command(flatten)]
    pub zones: zones::Args,
    #[command(flatten)]
    pub stream: tailspan_stream::Args,
}

pub async fn run(args: Args, process: Process) -> anyhow::Result<()> {
    let gate = process.readiness.gate("nameserver");
    // The stream gets gates of its own, as the nameserver must stay ready without a watcher.
    let aside = Process { readiness: Readiness::default(), ..process.clone() };
    let updates =
        tailspan_stream::subscribe(&args.stream, &[Kind::DnsRecords], tailspan_stream::PROMPT, &aside)?;
    let source = Source::new(args.records_file, &process.metrics);
    let queries = Queries::new(&process);
    let responder = Responder { zones: args.zones.zones, table: source.table(), queries };

    let sockets = Sockets::bind(args.dns_addr.trim())
        .await
        .with_context(|| format!("cannot listen on {} (TAILSPAN_DNS_ADDR)", args.dns_addr))?;
    tracing::info!(address = %sockets.address()?, zones = %responder.zones, "answering");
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
    queries: Queries,
}

impl Respond for Responder {
    fn respond(&self, packet: &[u8], transport: Transport) -> Option<Vec<u8>> {
        let reply = answer::reply(packet, transport, &self.zones.0, &self.table.borrow());
        self.queries.count(reply.as_ref().map(|reply| reply.code));
        reply.map(|reply| reply.bytes)
    }
}

struct Queries(Family<[(&'static str, &'static str); 1], Counter>);

impl Queries {
    fn new(process: &Process) -> Self {
        Self(process.metrics.register("dns_queries", "DNS queries, by response code", Family::default()))
    }

    fn count(&self, code: Option<ResponseCode>) {
        let code = match code {
            Some(ResponseCode::NoError) => "NOERROR",
            Some(ResponseCode::NXDomain) => "NXDOMAIN",
            Some(ResponseCode::Refused) => "REFUSED",
            Some(ResponseCode::FormErr) => "FORMERR",
            Some(_) => "other",
            None => "dropped",
        };
        self.0.get_or_create(&[("rcode", code)]).inc();
    }
}
