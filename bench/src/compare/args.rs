//! The flags of `compare`.

use tailspan_sandbox::{Builder, Sandbox};

use super::contender::Contenders;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(super) enum Workload {
    /// Many Services on one group, one on another meanwhile, a proxy Pod's end, then memory
    Burst,
    /// Many standalone proxies, with a slow tailnet API
    Standalone,
    /// From the watcher to 20 subscribers
    Stream,
    /// Ten times the Services, and ten times the groups
    Growth,
    /// One, two and four replicas of the provisioner
    Provisioners,
    /// One, two and four replicas of egress
    Replicas,
}

#[derive(clap::Args)]
pub struct Args {
    /// [default: all]
    pub(super) workloads: Vec<Workload>,
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    pub(super) rounds: u8,
    /// Services in a burst [default: 900, or 400 for growth and 800 for replicas]
    #[arg(long, value_parser = clap::value_parser!(u16).range(10..=4000))]
    pub(super) services: Option<u16>,
    /// Other Services, which are added before memory is measured
    #[arg(long, default_value_t = 10_000)]
    pub(super) unrelated: u16,
    /// In how many of the rounds memory is measured [default: all]
    #[arg(long)]
    pub(super) memory_rounds: Option<u8>,
    /// Standalone proxies [default: 200, or 160 for provisioners]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    pub(super) proxies: Option<u16>,
    /// Requests at once that the floor tries
    #[arg(long, value_delimiter = ',', default_value = "16,64", value_parser = clap::value_parser!(u16).range(1..))]
    pub(super) floor_concurrency: Vec<u16>,
    /// What the stream's subscribers ask for; 0 is every change as it comes
    #[arg(long, default_value_t = 0)]
    pub(super) messages_per_second: u32,
    /// Starts the control plane through this, such as "nice -n 19" or "taskset -c 0"
    #[arg(long, value_name = "COMMAND", default_value = "", hide_default_value = true)]
    pub(super) control_plane_under: String,
    #[command(flatten)]
    pub(super) contenders: Contenders,
}

impl Args {
    pub(super) fn sandbox(&self) -> Builder {
        Sandbox::builder().control_plane_under(&self.control_plane_under)
    }
}
