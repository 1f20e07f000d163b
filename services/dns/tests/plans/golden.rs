//! Every object that the dns service writes, against the files in `tests/golden`.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::Result;
use tailspan_dns::resolv_conf::ResolvConf;
use tailspan_dns::{Dns, Settings, zones};
use tailspan_golden::{Case, Subject, check, missing_fields, parse_flags};
use tailspan_reconcile::simulation::{NAMESPACE, Simulation};

use crate::world::World;

#[derive(clap::Args)]
struct Flags {
    #[arg(long, default_value = "tailspan-dns:1")]
    image: String,
    #[command(flatten)]
    zones: zones::Args,
    #[arg(long, default_value = "https://tailspan-watcher:8443")]
    watcher: Vec<String>,
    #[arg(long)]
    pull_secret: Vec<String>,
    #[arg(long)]
    resolver: Vec<SocketAddr>,
    #[arg(long)]
    search: Vec<String>,
}

impl Subject for World {
    type Controller = Dns;

    fn create() -> Self {
        Self::empty()
    }

    fn cluster(&mut self) -> &mut Simulation<Dns> {
        &mut self.0
    }

    fn configure(&mut self, flags: &[String]) -> Result<()> {
        let Flags { image, zones, watcher, pull_secret, resolver, search } = parse_flags(flags)?;
        let settings = Settings {
            canary_image: None,
            image,
            zones: zones.zones,
            watchers: watcher,
            cluster_dns: ResolvConf { servers: resolver, search },
            pull_secrets: pull_secret,
        };
        self.0.restart(Dns { namespace: NAMESPACE.into(), settings, ..Dns::default() })
    }

    fn come_to_rest(&mut self) -> Result<()> {
        self.0.advance(Duration::from_secs(60))
    }
}

#[test]
fn every_object_is_as_in_the_golden_files() -> Result<()> {
    check::<World>()
}

#[test]
fn every_field_of_a_dns_config_is_in_a_case() -> Result<()> {
    let cases = Case::all()?;
    let missing = missing_fields("DNSConfig", &Vec::from_iter(cases.iter().flat_map(Case::objects)))?;
    assert_eq!(missing, [].into(), "no case sets these fields");
    Ok(())
}
