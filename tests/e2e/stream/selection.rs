//! `Select` sends what is selected, and never passes a filter off as a deletion.

use anyhow::{Context, Result};
use serde_json::json;
use tailspan_proto::Kind;
use tailspan_sandbox::{Sandbox, Service, Subscriber};
use tailspan_stream::{IndexKey, Selector};
use tonic::transport::Channel;
use tonic::{Code, Status};

use super::selecting::Selecting;
use super::support::{plain_service, set_record};

const BACKENDS: &[Kind] = &[Kind::Backend];
const NOTHING: [&str; 0] = [];

fn named(name: &str) -> Selector {
    Selector::object(Kind::Backend, "shop", name)
}

#[tokio::test]
async fn a_watcher_sends_what_is_selected_and_tells_a_deletion_from_the_end_of_a_selection() -> Result<()> {
    let sandbox = Sandbox::builder().services(&[]).start().await?;
    let apply = async |name, r#type| sandbox.kube.apply_json(&plain_service(name, r#type)).await;
    for (name, r#type) in [("web", "NodePort"), ("door", "NodePort"), ("other", "ClusterIP")] {
        apply(name, r#type).await?;
    }
    set_record(&sandbox, "db.example", 1).await?;
    let watcher = sandbox.add(Service::Watcher)?.start().await?;
    let channel = watcher.channel().await?;
    let node_ports = Selector::index(Kind::Backend, &IndexKey::NodePort);

    let mut client = Selecting::open(&channel, &[Kind::Backend, Kind::DnsRecords], BACKENDS, None).await?;
    assert_eq!(client.amend(&[]).await?, ["changed DnsRecords tailscale/dnsrecords"]);
    client.add([named("web"), named("later")]);
    client.add([node_ports]);
    assert_eq!(client.amend(&[]).await?, ["selected Backend shop/door", "selected Backend shop/web"]);

    // One watch brings these in order, so news of the first would come before that of the second.
    sandbox.kube.patch("Service", "shop/other", json!({"spec": {"ports": [{"port": 81}]}})).await?;
    apply("later", "ClusterIP").await?;
    assert_eq!(client.news().await?, ["changed Backend shop/later"]);
    sandbox.kube.delete("Service", "shop/later").await?;
    assert_eq!(client.news().await?, ["removed Backend shop/later"]);

    apply("door", "ClusterIP").await?;
    assert_eq!(client.news().await?, ["unselected Backend shop/door"]);
    sandbox.kube.delete("Service", "shop/door").await?;
    apply("next", "NodePort").await?;
    assert_eq!(client.news().await?, ["changed Backend shop/next"]);

    assert_eq!(client.amend(&[named("web")]).await?, NOTHING, "the index still selects it");
    client.add([named("next")]);
    assert_eq!(client.amend(&[node_ports]).await?, ["unselected Backend shop/web"]);

    refuses_what_is_past_a_limit(&channel).await?;
    client.add([Selector::kind(Kind::Backend)]);
    let everything = Subscriber::connect(&watcher, BACKENDS).await?.snapshot(1).await?;
    let rest = everything.iter().flat_map(|it| &it.object).filter(|it| it.meta().name != "next");
    let rest = Vec::from_iter(rest.map(|it| format!("selected {}", it.key())));
    assert!(rest.contains(&"selected Backend shop/other".to_owned()), "{rest:?}");
    assert_eq!(client.amend(&[]).await?, rest);
    sandbox.finish().await
}

async fn refuses_what_is_past_a_limit(channel: &Channel) -> Result<()> {
    let no_kind = Selecting::open(channel, &[], &[], None).await.err().context("it was let in")?;
    assert_eq!(no_kind.code(), Code::InvalidArgument);

    let mut oversized = Selecting::open(channel, BACKENDS, BACKENDS, None).await?;
    oversized.add((0..600).map(Selector));
    assert_eq!(oversized.amend(&[]).await.unwrap_err().downcast::<Status>()?.code(), Code::OutOfRange);

    let mut greedy = Selecting::open(channel, BACKENDS, BACKENDS, None).await?;
    (0..=2000).for_each(|part| greedy.add((0..500).map(|it| Selector(500 * part + it))));
    let status = greedy.amend(&[]).await.unwrap_err().downcast::<Status>()?;
    assert_eq!(
        (status.code(), status.message()),
        (Code::ResourceExhausted, "a stream takes 1000000 selectors at most")
    );
    Ok(())
}
