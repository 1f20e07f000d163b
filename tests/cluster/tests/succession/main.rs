//! Devices keep their names, and nobody else's are touched, as clusters and their objects come and go.
//!
//! It needs the settings of the cluster suite with a real proxy image and Headscale, and those of [`Options`]. Run it
//! with `--ignored`.

mod certificate;
mod ephemeral;
mod headscale;
mod neighbour;
mod parents;
mod rebuild;
mod recreate;
mod scale;
mod stage;

use std::time::Instant;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use tailspan_cluster_tests::{Settings, Site};

use crate::stage::Stage;

/// Each starts from an empty cluster, and a tailnet that has only the peer.
#[derive(Clone, Copy, Debug, ValueEnum)]
enum Part {
    Rebuild,
    Neighbour,
    Recreate,
    Ephemeral,
    Scale,
    /// Needs a control server that gives its devices certificates.
    Certificate,
}

#[derive(Parser)]
struct Options {
    /// An API key of the control server
    #[arg(long, env = "TAILSPAN_TEST_API_KEY")]
    api_key: String,
    /// Give Tailspan that key, and so /api/v1, in place of the credentials in the values
    #[arg(long, env = "TAILSPAN_TEST_INSTALL_WITH_API_KEY")]
    install_with_api_key: bool,
    #[arg(
        long,
        env = "TAILSPAN_TEST_PARTS",
        value_delimiter = ',',
        default_value = "rebuild,neighbour,recreate,ephemeral,scale"
    )]
    parts: Vec<Part>,
}

#[tokio::test]
#[ignore = "needs a throwaway cluster, a real proxy image and Headscale, as docs/contributing/testing.md describes"]
async fn names_outlast_their_objects_and_clusters() -> Result<()> {
    let options = Options::try_parse_from(["succession"])?;
    Site::run(Settings::with_real_programs()?, async |site| run(site, &options).await).await
}

/// A part that fails does not stop the others.
async fn run(site: &Site<'_>, options: &Options) -> Result<()> {
    let stage = Stage::new(site, &options.api_key, options.install_with_api_key).await?;
    let mut failed = Vec::new();
    for (index, part) in options.parts.iter().enumerate() {
        if index > 0 {
            stage.reset().await?;
        }
        eprintln!("{part:?}");
        let started = Instant::now();
        match play(&stage, *part).await {
            Ok(()) => eprintln!("{part:?} passed in {:.0?}", started.elapsed()),
            Err(error) => {
                eprintln!("{part:?} failed: {error:#}\n{}", stage.describe().await?);
                failed.push(part);
            }
        }
    }
    ensure!(failed.is_empty(), "these parts failed: {failed:?}");
    stage.reset().await
}

async fn play(stage: &Stage<'_>, part: Part) -> Result<()> {
    match part {
        Part::Rebuild => rebuild::run(stage).await,
        Part::Neighbour => neighbour::run(stage).await,
        Part::Recreate => recreate::run(stage).await,
        Part::Ephemeral => ephemeral::run(stage).await,
        Part::Scale => scale::run(stage).await,
        Part::Certificate => certificate::run(stage).await,
    }?;
    stage.site.cluster.check_services().await
}
