//! Nameservers and their upstream servers, all on loopback.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use hickory_server::proto::op::{OpCode, ResponseCode};
use hickory_server::proto::rr::rdata::SOA;
use hickory_server::proto::rr::{RData, Record, RecordType};
use tailspan_stream::Resolve;
use tokio::net::UdpSocket;
use tokio::task::JoinSet;

use super::*;
use crate::nameserver::answer::Transport;
use crate::nameserver::cluster_dns::ClusterDns;
use crate::nameserver::listen::{Respond, Response, Sockets};
use crate::nameserver::table::Table;
use crate::nameserver::{Queries, Responder};
use crate::zones::{Zones, absolute};

struct Server {
    address: SocketAddr,
    _tasks: JoinSet<()>,
}

async fn bind() -> Sockets {
    Sockets::bind("127.0.0.1:0").await.unwrap()
}

fn serve(sockets: Sockets, responder: Arc<impl Respond>) -> Server {
    Server { address: sockets.address().unwrap(), _tasks: sockets.serve(responder) }
}

fn upstreams(servers: &[SocketAddr]) -> Upstreams {
    Upstreams::parse(&servers.iter().map(ToString::to_string).collect::<Vec<_>>()).unwrap()
}

fn nameserver(sockets: Sockets, servers: &[SocketAddr]) -> (Server, Queries) {
    let (_, table) = watch::channel(Table::new(&Default::default()));
    let (forwarder, queries) = (Forwarder::new(upstreams(servers)), Queries::default());
    let responder = Responder { zones: Zones::default(), table, forwarder, queries: queries.clone() };
    (serve(sockets, Arc::new(responder)), queries)
}

async fn ask(server: SocketAddr, name: &str) -> Message {
    let mut request = Message::query();
    request.add_query(Query::query(absolute(name).unwrap(), RecordType::A));
    let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    socket.send_to(&request.to_vec().unwrap(), server).await.unwrap();
    let mut buffer = [0; 512];
    let length = socket.recv(&mut buffer).await.unwrap();
    let reply = Message::from_vec(&buffer[..length]).unwrap();
    assert_eq!((reply.metadata.id, &reply.queries), (request.metadata.id, &request.queries));
    reply
}

/// Knows two names, of which `long` fits only over TCP.
struct Public;

impl Respond for Public {
    fn respond(&self, packet: &[u8], transport: Transport) -> Option<Response> {
        let request = Message::from_vec(packet).unwrap();
        let name = request.queries[0].name.clone();
        let mut reply = Message::response(request.metadata.id, OpCode::Query);
        reply.queries = request.queries;
        match (name.to_ascii().as_str(), transport) {
            ("long.tail2.ts.net.", Transport::Udp) => reply.metadata.truncation = true,
            ("long.tail2.ts.net." | "shop.tail2.ts.net.", _) => {
                reply.answers.push(Record::from_rdata(
                    name,
                    300,
                    RData::A(Ipv4Addr::new(192, 0, 2, 7).into()),
                ));
            }
            _ => {
                reply.metadata.response_code = ResponseCode::NXDomain;
                let soa = SOA::new(name.clone(), name.clone(), 1, 1, 1, 1, 300);
                reply.authorities.push(Record::from_rdata(name, 300, RData::SOA(soa)));
            }
        }
        Some(Response::Now(reply.to_vec().unwrap()))
    }
}

struct Silent;

impl Respond for Silent {
    fn respond(&self, _: &[u8], _: Transport) -> Option<Response> {
        None
    }
}

/// Asks `target` for the name in a query of its own, which lacks our mark.
struct Relay {
    target: SocketAddr,
    queries: AtomicUsize,
}

impl Respond for Relay {
    fn respond(&self, packet: &[u8], _: Transport) -> Option<Response> {
        let (request, target) = (Message::from_vec(packet).unwrap(), self.target);
        self.queries.fetch_add(1, Relaxed);
        Some(Response::Later(Box::pin(async move {
            let mut reply = ask(target, &request.queries[0].name.to_ascii()).await;
            reply.metadata.id = request.metadata.id;
            reply.to_vec().ok()
        })))
    }
}

#[tokio::test]
async fn an_unclaimed_name_gets_the_answer_of_the_first_server_that_has_one() {
    let (silent, public) = (serve(bind().await, Arc::new(Silent)), serve(bind().await, Arc::new(Public)));
    let (ours, _) = nameserver(bind().await, &[silent.address, public.address]);
    for name in ["shop.tail2.ts.net", "long.tail2.ts.net"] {
        let reply = ask(ours.address, name).await;
        assert_eq!((reply.answers[0].data.to_string().as_str(), reply.answers[0].ttl), ("192.0.2.7", 30));
        assert!(!reply.metadata.authoritative);
    }
    let absent = ask(ours.address, "absent.tail2.ts.net").await;
    assert_eq!((absent.metadata.response_code, absent.authorities[0].ttl), (ResponseCode::NXDomain, 1));
}

#[tokio::test]
async fn a_query_that_comes_back_is_not_forwarded_again() {
    let (first, second) = (bind().await, bind().await);
    let (second, seen_by_second) = nameserver(second, &[first.address().unwrap()]);
    let (first, seen_by_first) = nameserver(first, &[second.address]);
    assert_eq!(ask(first.address, "shop.tail2.ts.net").await.metadata.response_code, ResponseCode::ServFail);
    let failures = |queries: Queries| queries.0.get_or_create(&[("rcode", "SERVFAIL")]).get();
    assert_eq!((failures(seen_by_first), failures(seen_by_second)), (1, 2));
}

#[tokio::test]
async fn a_loop_through_a_server_that_drops_the_mark_ends_too() {
    let sockets = bind().await;
    let relay = Arc::new(Relay { target: sockets.address().unwrap(), queries: AtomicUsize::new(0) });
    let upstream = serve(bind().await, relay.clone());
    let (ours, _) = nameserver(sockets, &[upstream.address]);
    for _ in 0..2 {
        assert_eq!(
            ask(ours.address, "shop.tail2.ts.net").await.metadata.response_code,
            ResponseCode::ServFail
        );
    }
    assert_eq!(relay.queries.load(Relaxed), 2);
}

#[tokio::test]
async fn questions_under_way_are_limited() {
    let silent = serve(bind().await, Arc::new(Silent));
    let forwarder = Forwarder::new(upstreams(&[silent.address])).unwrap();
    let query = |number: usize| Query::query(absolute(&format!("n{number}.ts.net")).unwrap(), RecordType::A);
    assert!((0..MAX_QUESTIONS).all(|number| forwarder.ask(&query(number)).is_some()));
    assert!(forwarder.ask(&query(MAX_QUESTIONS)).is_none() && forwarder.ask(&query(0)).is_some());
}

#[tokio::test]
async fn the_watchers_name_is_tried_under_each_search_domain() {
    let public = serve(bind().await, Arc::new(Public));
    let search = vec!["tail1.ts.net".to_owned(), "tail2.ts.net".to_owned()];
    let cluster_dns = ClusterDns { servers: upstreams(&[public.address]), search };
    assert_eq!(cluster_dns.resolve("shop").await.unwrap().to_string(), "192.0.2.7");
    assert!(cluster_dns.resolve("absent").await.is_err());
}
