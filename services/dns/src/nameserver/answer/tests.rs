use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::zones::absolute;

fn table() -> Table {
    let many = |count| (0..count).map(|host| format!("10.0.1.{host}")).collect::<Vec<_>>();
    let records = json!({
        "version": "v1alpha1",
        "ip4": {
            "db.tail1.ts.net": ["10.0.0.2", "10.0.0.1", "10.0.0.2", "fd00::9", "oops"],
            "Loud.Tail1.ts.net.": ["10.0.0.3"],
            "empty.tail1.ts.net": [],
            "bad..ts.net": ["10.0.0.4"],
            "db.example.com": ["10.0.0.5"],
            "forty.tail1.ts.net": many(40),
            "hundred.tail1.ts.net": many(100),
        },
        "ip6": {"db.tail1.ts.net": ["fd00::1"], "six.tail1.ts.net": ["fd00::6"]},
        "pending": ["down.tail1.ts.net"],
    });
    Table::new(&serde_json::from_value(records).unwrap())
}

fn query(name: &str, kind: RecordType) -> Message {
    let mut message = Message::query();
    message.add_query(Query::query(absolute(name).unwrap(), kind));
    message
}

fn send(packet: &[u8], transport: Transport) -> Option<Message> {
    let Answer::Ready(reply) = answer(packet, transport, &[absolute("ts.net").unwrap()], &table(), false)?
    else {
        return None;
    };
    Some(Message::from_vec(&reply.bytes).unwrap())
}

fn ask(message: &Message) -> Message {
    send(&message.to_vec().unwrap(), Transport::Udp).unwrap()
}

fn answers(name: &str, kind: RecordType) -> Vec<String> {
    ask(&query(name, kind)).answers.iter().map(|record| record.data.to_string()).collect()
}

#[test]
fn each_family_gets_its_valid_addresses_once() {
    assert_eq!(answers("db.tail1.ts.net", RecordType::A), ["10.0.0.1", "10.0.0.2"]);
    assert_eq!(answers("db.tail1.ts.net", RecordType::AAAA), ["fd00::1"]);
}

#[test]
fn case_is_ignored_and_echoed() {
    let reply = ask(&query("lOUD.tail1.TS.net", RecordType::A));
    assert_eq!(reply.answers[0].name.to_ascii(), "lOUD.tail1.TS.net.");
    assert!(reply.metadata.authoritative && !reply.metadata.recursion_available);
}

#[test]
fn negative_answers_tell_a_missing_type_from_a_missing_name() {
    for (name, kind, code) in [
        ("six.tail1.ts.net", RecordType::A, ResponseCode::NoError),
        ("db.tail1.ts.net", RecordType::HTTPS, ResponseCode::NoError),
        ("tail1.ts.net", RecordType::A, ResponseCode::NoError),
        ("ts.net", RecordType::A, ResponseCode::NoError),
        ("empty.tail1.ts.net", RecordType::A, ResponseCode::NXDomain),
        ("x.db.tail1.ts.net", RecordType::SRV, ResponseCode::NXDomain),
    ] {
        let reply = ask(&query(name, kind));
        assert_eq!((reply.metadata.response_code, reply.answers.len()), (code, 0), "{name}");
        assert_eq!((reply.authorities[0].record_type(), reply.authorities[0].ttl), (RecordType::SOA, 1));
    }
}

#[test]
fn a_claimed_name_without_an_address_gets_servfail() {
    for kind in [RecordType::A, RecordType::HTTPS] {
        assert_eq!(ask(&query("Down.tail1.ts.net", kind)).metadata.response_code, ResponseCode::ServFail);
    }
}

#[test]
fn only_names_of_the_zones_that_nothing_claims_are_forwarded() {
    let is_forwarded = |name, kind, table: &Table| {
        let (packet, zones) = (query(name, kind).to_vec().unwrap(), [absolute("ts.net").unwrap()]);
        matches!(answer(&packet, Transport::Udp, &zones, table, true), Some(Answer::Forward(_)))
    };
    for (name, kind, expected) in [
        ("public.tail2.ts.net", RecordType::A, true),
        ("tail1.ts.net", RecordType::TXT, true),
        ("six.tail1.ts.net", RecordType::A, false),
        ("db.tail1.ts.net", RecordType::HTTPS, false),
        ("down.tail1.ts.net", RecordType::A, false),
        ("example.com", RecordType::A, false),
        ("ts.net", RecordType::AXFR, false),
    ] {
        assert_eq!(is_forwarded(name, kind, &table()), expected, "{name}");
    }
    assert!(
        !is_forwarded("db.tail1.ts.net", RecordType::A, &Table::default()),
        "before any records are read"
    );
}

#[test]
fn other_zones_and_transfers_are_refused() {
    for (name, kind) in
        [("db.example.com", RecordType::A), ("cats.net", RecordType::A), ("ts.net", RecordType::AXFR)]
    {
        assert_eq!(ask(&query(name, kind)).metadata.response_code, ResponseCode::Refused, "{name}");
    }
}

#[test]
fn a_reply_is_truncated_at_what_the_client_takes_but_at_most_1232() {
    let mut forty = query("forty.tail1.ts.net", RecordType::A);
    assert!(ask(&forty).metadata.truncation);
    let mut edns = Edns::new();
    edns.set_max_payload(4096);
    assert_eq!(ask(forty.set_edns(edns.clone())).answers.len(), 40);

    let mut hundred = query("hundred.tail1.ts.net", RecordType::A);
    let cut = ask(hundred.set_edns(edns));
    assert!(cut.metadata.truncation && cut.edns.is_some() && cut.queries == hundred.queries);
    assert_eq!(send(&hundred.to_vec().unwrap(), Transport::Tcp).unwrap().answers.len(), 100);
}

#[test]
fn an_unknown_edns_version_gets_badvers() {
    let mut edns = Edns::new();
    edns.set_version(1);
    let reply = ask(query("db.tail1.ts.net", RecordType::A).set_edns(edns));
    assert_eq!(u16::from(reply.metadata.response_code), 16);
}

#[test]
fn a_broken_query_gets_formerr_and_a_reply_gets_nothing() {
    let request = query("db.tail1.ts.net", RecordType::A);
    let cut = send(&request.to_vec().unwrap()[..15], Transport::Udp).unwrap();
    assert_eq!(cut.metadata.response_code, ResponseCode::FormErr);
    assert_eq!(ask(&Message::query()).metadata.response_code, ResponseCode::FormErr);
    assert!(send(&ask(&request).to_vec().unwrap(), Transport::Udp).is_none());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(53), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_query_gets_a_well_formed_reply_or_none(damage: Vec<(prop::sample::Index, u8)>) {
        let mut packet = query("db.tail1.ts.net", RecordType::A).set_edns(Edns::new()).to_vec().unwrap();
        for (index, byte) in damage.into_iter().take(3) {
            *index.get_mut(&mut packet) = byte;
        }
        if let Some(reply) = send(&packet, Transport::Udp) {
            prop_assert_eq!(reply.metadata.id.to_be_bytes(), [packet[0], packet[1]]);
        }
    }
}
