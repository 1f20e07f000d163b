//! `tailspan-dns serve`, asked with `dig`.

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};
use tailspan_sandbox::dns::slice;
use tailspan_sandbox::{Json, NAMESPACE, Result, Sandbox, Service};
use tokio::net::{TcpStream, UdpSocket};

const DB: &str = "db.tail1.ts.net";

fn mount(sb: &Sandbox, ip4: Value) -> Result<()> {
    let staged = sb.write_file("staged", json!({"version": "v1alpha1", "ip4": ip4}).to_string())?;
    Ok(std::fs::rename(staged, sb.path("records.json"))?)
}

#[tokio::test]
async fn it_speaks_dns_from_the_file_alone_and_shrugs_off_abuse() -> Result<()> {
    let sb = Sandbox::builder().services(&[]).start().await?;
    let many: Vec<_> = (1..=100).map(|host| format!("10.2.0.{host}")).collect();
    mount(&sb, json!({DB: ["10.1.0.1"], "many.tail1.ts.net": many, "db.corp.example": ["10.1.0.2"]}))?;
    let (replica, dns) = sb.nameserver()?;
    let absent = tailspan_sandbox::Port::reserve()?;
    replica
        .env("TAILSPAN_WATCHER", &absent)
        .env("TAILSPAN_DNS_ZONES", "ts.net, Corp.Example.")
        .env("TAILSPAN_TRACK", "canary")
        .start()
        .await?;

    for (question, expected) in [
        ("dB.TAIL1.ts.net", &["flags: qr aa rd;", "dB.TAIL1.ts.net.\t0\tIN\tA\t10.1.0.1", "udp: 1232"][..]),
        ("db.corp.example +tcp", &["10.1.0.2"]),
        ("db.tail1.ts.net AAAA", &["status: NOERROR", "ANSWER: 0", "1\tIN\tSOA"]),
        ("db.tail1.ts.net TYPE65", &["status: NOERROR", "ANSWER: 0"]),
        ("nobody.tail1.ts.net", &["status: NXDOMAIN", "1\tIN\tSOA"]),
        ("ts.net SOA", &["status: NOERROR", "ANSWER: 1"]),
        ("example.com", &["status: REFUSED"]),
        ("db.tail1.ts.net +edns=1 +noednsnegotiation", &["status: BADVERS"]),
        ("many.tail1.ts.net +ignore", &["flags: qr aa tc rd;"]),
        ("many.tail1.ts.net +noedns", &["ANSWER: 100"]),
    ] {
        let reply = dns.dig(question).await?;
        assert!(expected.iter().all(|text| reply.contains(text)), "{question}: {reply}");
    }

    let mut idle = Vec::new();
    for _ in 0..300 {
        idle.push(TcpStream::connect(dns.port.address()).await?);
    }
    let (socket, mut random) = (UdpSocket::bind("127.0.0.1:0").await?, StdRng::seed_from_u64(53));
    for _ in 0..20_000 {
        let noise: Vec<u8> = (0..random.random_range(0..64)).map(|_| random.random()).collect();
        socket.send_to(&noise, dns.port.address()).await?;
    }
    dns.wait_answers(DB, &["10.1.0.1"]).await?;
    assert_eq!(dns.dig(&format!("{DB} +tcp +short")).await?, "10.1.0.1\n");
    assert!(replica.metric("tailspan_dns_queries_total", &["rcode=\"dropped\""]).await? > 0.0);
    assert!(replica.metric("tailspan_dns_queries_total", &["track=\"canary\""]).await? > 0.0);
    sb.finish().await
}

#[tokio::test]
async fn it_keeps_answering_with_the_newest_records_while_everything_else_is_down() -> Result<()> {
    let sb = Sandbox::builder().services(&[Service::Watcher, Service::Dns]).start().await?;
    mount(&sb, json!({DB: ["10.1.0.1"]}))?;
    sb.dns_config().await?;
    sb.bare_proxy("db", DB, "10.1.0.2").await?;
    let (replica, dns) = sb.nameserver()?;
    replica.env("TAILSPAN_DNS_DRAIN", "3s").start().await?;
    dns.wait_answers(DB, &["10.1.0.2"]).await?;

    let watcher = sb.replica(Service::Watcher)?;
    watcher.kill();
    replica.wait_log("no stream from the watcher").await?;
    sb.write_file("records.json", "{oops")?;
    replica.wait_log("keeping the last good records").await?;
    assert_eq!(dns.dig(&format!("{DB} +short")).await?, "10.1.0.2\n");
    assert!(replica.is_ready().await);
    mount(&sb, json!({DB: ["10.1.0.3"]}))?;
    dns.wait_answers(DB, &["10.1.0.3"]).await?;

    sb.kube.apply_json(&slice("db", &["10.1.0.4"])).await?;
    watcher.start().await?;
    dns.wait_answers(DB, &["10.1.0.4"]).await?;

    let while_draining = async {
        replica.wait_log("stopping").await?;
        dns.dig(&format!("{DB} +short")).await
    };
    let (exit, answer) = tokio::try_join!(replica.stop(), while_draining)?;
    assert_eq!((exit.success(), answer.as_str()), (true, "10.1.0.4\n"));
    sb.finish().await
}

#[tokio::test]
async fn it_finds_the_watcher_through_cluster_dns_and_checks_its_name() -> Result<()> {
    const WATCHER: &str = "tailspan-watcher.tailscale.svc";
    let sb = Sandbox::builder().services(&[]).start().await?;
    let watcher = sb.add(Service::Watcher)?.without_env("TAILSPAN_INSECURE").start().await?;
    let named = |kind, name| json!({"apiVersion": "v1", "kind": kind, "metadata": {"namespace": NAMESPACE, "name": name}});
    let mut records = named("ConfigMap", "dnsrecords");
    records["data"]["records.json"] =
        json!(json!({"version": "v1alpha1", "ip4": {DB: ["10.1.0.1"]}}).to_string());
    sb.kube.create(&records).await?;
    sb.kube.create(&named("ServiceAccount", "nameserver")).await?;
    let token = sb.write_file("token", sb.kube.token("nameserver", &["tailspan-watcher"]).await?)?;
    let ca =
        sb.write_file("ca.crt", sb.kube.get("ConfigMap", "tailspan-ca").await?.data("ca.crt").unwrap())?;

    let cluster_dns = sb.coredns(&format!("hosts /dev/null {{\n127.0.0.1 {WATCHER}.cluster.ts.net\n}}"))?;
    cluster_dns.wait_answers(&format!("{WATCHER}.cluster.ts.net"), &["127.0.0.1"]).await?;
    let (replica, dns) = sb.nameserver()?;
    (replica.without_env("TAILSPAN_INSECURE"))
        .env("TAILSPAN_WATCHER", format!("https://{}", watcher.grpc_address()).replace("127.0.0.1", WATCHER))
        .env("TAILSPAN_WATCHER_CA_FILE", ca.display())
        .env("TAILSPAN_WATCHER_TOKEN_FILE", token.display())
        .env("TAILSPAN_DNS_CLUSTER_SERVERS", &cluster_dns.port)
        .env("TAILSPAN_DNS_CLUSTER_SEARCH", "cluster.ts.net")
        .start()
        .await?;
    dns.wait_answers(DB, &["10.1.0.1"]).await?;
    sb.finish().await
}
