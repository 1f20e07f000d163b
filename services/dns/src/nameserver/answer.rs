//! From a query's bytes to the reply's bytes.

use hickory_server::proto::op::{Edns, Header, Message, MessageType, Metadata, OpCode, Query, ResponseCode};
use hickory_server::proto::rr::rdata::SOA;
use hickory_server::proto::rr::{DNSClass, Name, RData, Record, RecordType};
use hickory_server::proto::serialize::binary::{BinDecodable, BinEncodable, BinEncoder};

use super::table::{Host, Table};
use super::upstream::{self, MAX_UDP_REPLY};

/// A proxy's address may change at any moment, so nobody should keep it.
const ADDRESS_TTL: u32 = 0;
/// Short, as a client often asks for a name just before it exists.
const NEGATIVE_TTL: u32 = 1;
/// The most for a forwarded record, as an object may ask for its name at any moment.
const FORWARDED_TTL: u32 = 30;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transport {
    Udp,
    Tcp,
}

pub struct Reply {
    pub bytes: Vec<u8>,
    pub code: ResponseCode,
}

pub enum Answer {
    Ready(Reply),
    /// For a name in our zones that no object asks for.
    Forward(Box<Unanswered>),
}

/// A reply that lacks only what an upstream server says.
pub struct Unanswered {
    pub query: Query,
    reply: Message,
    limit: u16,
}

impl Unanswered {
    /// `None` stands for no answer from any server.
    pub fn finish(mut self, upstream: Option<&Message>) -> Option<Reply> {
        self.reply.metadata.recursion_available = true;
        self.reply.metadata.response_code =
            upstream.map_or(ResponseCode::ServFail, |m| m.metadata.response_code);
        if let Some(upstream) = upstream {
            let capped = |record: &Record, most: u32| {
                let mut record = record.clone();
                record.ttl = record.ttl.min(most);
                record
            };
            self.reply.answers =
                upstream.answers.iter().map(|record| capped(record, FORWARDED_TTL)).collect();
            let negative =
                upstream.authorities.iter().filter(|record| record.record_type() == RecordType::SOA);
            self.reply.authorities = negative.map(|record| capped(record, NEGATIVE_TTL)).collect();
        }
        encode(&self.reply, self.limit)
    }
}

/// `None` for what is no query at all: a reply to that could start a loop between two servers.
pub fn answer(
    packet: &[u8],
    transport: Transport,
    zones: &[Name],
    table: &Table,
    forwards: bool,
) -> Option<Answer> {
    let header = Header::from_bytes(packet).ok()?;
    if header.metadata.message_type != MessageType::Query {
        return None;
    }
    let mut reply = Message::response(header.metadata.id, header.metadata.op_code);
    reply.metadata = Metadata::response_from_request(&header.metadata);
    // The counts are checked first because the decoder reserves memory for as many records as they state.
    let counts = header.counts;
    let plausible =
        counts.queries == 1 && counts.answers.max(counts.authorities).max(counts.additionals) <= 2;
    let Some(request) = plausible.then(|| Message::from_vec(packet).ok()).flatten() else {
        reply.metadata.response_code = ResponseCode::FormErr;
        return encode(&reply, MAX_UDP_REPLY).map(Answer::Ready);
    };
    let code = resolve(&request, zones, table, forwards, &mut reply);
    reply.edns = request.edns.as_ref().map(our_edns);
    let limit = match transport {
        Transport::Udp => request.max_payload().min(MAX_UDP_REPLY),
        Transport::Tcp => u16::MAX,
    };
    reply.queries = request.queries;
    let Some(code) = code else {
        let query = reply.queries.first()?.clone();
        return Some(Answer::Forward(Box::new(Unanswered { query, reply, limit })));
    };
    reply.metadata.response_code = code;
    encode(&reply, limit).map(Answer::Ready)
}

/// `None` if the query is to be forwarded.
fn resolve(
    request: &Message,
    zones: &[Name],
    table: &Table,
    forwards: bool,
    reply: &mut Message,
) -> Option<ResponseCode> {
    let [query] = request.queries.as_slice() else { return Some(ResponseCode::FormErr) };
    if request.version() > 0 {
        return Some(ResponseCode::BADVERS);
    }
    if request.metadata.op_code != OpCode::Query {
        return Some(ResponseCode::NotImp);
    }
    let zone = zones.iter().filter(|zone| zone.zone_of(&query.name)).max_by_key(|zone| zone.num_labels());
    let Some(zone) = zone.filter(|_| is_served(query)) else { return Some(ResponseCode::Refused) };

    let host = table.get(&query.name);
    // Clients take NXDOMAIN as final, and try again after this.
    if host.is_some_and(|host| host.is_pending) {
        return Some(ResponseCode::ServFail);
    }
    if forwards && !host.is_some_and(Host::has_address) {
        return (!table.is_loaded || upstream::has_looped(request)).then_some(ResponseCode::ServFail);
    }

    reply.metadata.authoritative = true;
    let at_apex = *zone == query.name;
    if at_apex && query.query_type == RecordType::SOA {
        reply.answers.push(soa(zone));
    } else if let Some(host) = host {
        reply.answers = addresses(query, host);
    }
    if reply.answers.is_empty() {
        reply.authorities.push(soa(zone));
    }
    Some(if host.is_some() || at_apex { ResponseCode::NoError } else { ResponseCode::NXDomain })
}

fn is_served(query: &Query) -> bool {
    query.query_class == DNSClass::IN && !matches!(query.query_type, RecordType::AXFR | RecordType::IXFR)
}

fn addresses(query: &Query, host: &Host) -> Vec<Record> {
    let wants = |kind| query.query_type == kind || query.query_type == RecordType::ANY;
    let ip4 = host.ip4.iter().filter(|_| wants(RecordType::A)).map(|ip| RData::A((*ip).into()));
    let ip6 = host.ip6.iter().filter(|_| wants(RecordType::AAAA)).map(|ip| RData::AAAA((*ip).into()));
    ip4.chain(ip6).map(|data| Record::from_rdata(query.name.clone(), ADDRESS_TTL, data)).collect()
}

/// No secondary copies the zone, so only the negative TTL means anything.
fn soa(zone: &Name) -> Record {
    let soa = SOA::new(zone.clone(), zone.clone(), 1, 3600, 600, 86400, NEGATIVE_TTL);
    Record::from_rdata(zone.clone(), NEGATIVE_TTL, RData::SOA(soa))
}

fn our_edns(theirs: &Edns) -> Edns {
    let mut edns = Edns::new();
    edns.set_max_payload(MAX_UDP_REPLY).set_dnssec_ok(theirs.flags().dnssec_ok);
    edns
}

/// A reply that does not fit goes out without records, so that the client asks again over TCP.
fn encode(reply: &Message, limit: u16) -> Option<Reply> {
    let mut bytes = Vec::with_capacity(512);
    reply.emit(&mut BinEncoder::new(&mut bytes)).ok()?;
    if bytes.len() > limit.into() {
        bytes = reply.truncate().to_vec().ok()?;
    }
    Some(Reply { bytes, code: reply.metadata.response_code })
}

#[cfg(test)]
mod tests;
