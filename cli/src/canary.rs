//! `tailspan canary`: a verdict on a service's canary or shadow, from the reports of its replicas and stable's.

mod assessment;
mod difference;
mod figures;
mod outages;
mod text;

use kube::api::{Api, DynamicObject, ListParams};
use tailspan_resources::{OwningController, Resource};
use tailspan_telemetry::report::Query;

use self::assessment::{Assessment, Criteria, Verdict, assess};
pub use self::difference::differences;
use self::outages::Health;
use crate::cluster;
use crate::processes::{Answer, Processes};

#[derive(clap::Args)]
#[group(id = "canary")]
pub struct Args {
    /// egress, dns or provisioner
    #[arg(value_parser = parse_service)]
    service: OwningController,
    /// Which to judge [default: the canary if there is one, else the shadow]
    #[arg(long, value_parser = ["canary", "shadow"], ignore_case = true)]
    track: Option<String>,
    /// How many changes it must have been through to be called good
    #[arg(long, value_name = "COUNT", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    min_changes: u16,
    /// An intended difference: any whose field or action contains this text is not held against it. Repeatable
    #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    expect: Vec<String>,
}

fn parse_service(text: &str) -> Result<OwningController, &'static str> {
    let name = format!("tailspan-{}", text.trim().to_ascii_lowercase().trim_start_matches("tailspan-"));
    OwningController::ALL
        .into_iter()
        .find(|service| service.name() == name)
        .ok_or("use egress, dns or provisioner")
}

pub async fn run(args: &Args, cluster: &cluster::Args) -> anyhow::Result<Assessment> {
    let client = cluster.connect().await?;
    let processes = Processes::find(&client, &cluster.own_namespace(&client).await?).await?;
    let ask = async || processes.ask_or_fail(&Query::default(), Some(args.service.name())).await;
    let mut answers = ask().await?;
    let tailnets = match args.service {
        OwningController::Provisioner => tailnets(&client, cluster).await?,
        OwningController::Egress | OwningController::Dns => Vec::new(),
    };

    let has = |track| answers.iter().any(|answer| answer.track == track);
    let is_shadow =
        args.track.as_ref().map_or(has("shadow") && !has("canary"), |it| it.eq_ignore_ascii_case("shadow"));
    let criteria = Criteria {
        service: args.service,
        track: if is_shadow { "shadow" } else { "canary" },
        min_changes: args.min_changes.into(),
        expected: &args.expect,
        tailnets: &tailnets,
    };
    let assessment = assess(&mut answers, &criteria);
    // What an observer would still do may be work that is under way, or a difference that is too young to tell.
    if assessment.verdict == Verdict::Good
        && answers.iter().filter_map(Answer::work).any(|it| !it.outstanding.is_empty())
    {
        tokio::time::sleep(difference::PATIENCE).await;
        return Ok(assess(&mut ask().await?, &criteria));
    }
    Ok(assessment)
}

/// The cluster is read only if it has a Tailnet that the user may see.
async fn tailnets(client: &kube::Client, args: &cluster::Args) -> anyhow::Result<Vec<Health>> {
    let api = Api::<DynamicObject>::all_with(client.clone(), &Resource::Tailnet.api());
    if cluster::list(api, ListParams::default()).await?.is_none_or(|all| all.is_empty()) {
        return Ok(Vec::new());
    }
    Ok(Health::of_all(&args.read_widely(client).await?.view))
}
