//! The server for changes that are encoded already, so that a change is encoded once and not for every subscriber.

include!(concat!(env!("OUT_DIR"), "/encoded/tailspan.v1.rs"));

pub use subscribe_response::Message;
pub use watcher_service_server::{SERVICE_NAME, WatcherService, WatcherServiceServer};

#[cfg(test)]
mod tests {
    use prost::Message as _;

    use super::*;
    use crate::subscribe_response::Message as Plain;
    use crate::{Change, Encoded, Heartbeat, Hello, Kind, ObjectName, Synced};

    #[test]
    fn every_message_is_the_same_on_the_wire() {
        let hello = Hello { version: "1".into(), ..Hello::default() };
        let synced = || {
            let mut synced = Synced::default();
            synced.set_kind(Kind::Pod);
            synced
        };
        let changes = vec![Change { removed: true, ..Change::default() }, Change::default()];
        let bytes = Vec::from_iter(changes.iter().map(|change| Encoded::new(change).bytes().to_vec()));
        let (unselected, amendment) = (vec![ObjectName { name: "a".into(), ..ObjectName::default() }], 7);
        let encoded = Changes {
            selected: bytes[..1].to_vec(),
            changes: bytes,
            unselected: unselected.clone(),
            amendment,
        };
        let plain = crate::Changes { selected: changes[..1].to_vec(), changes, unselected, amendment };
        for (encoded, plain) in [
            (Message::Hello(hello.clone()), Plain::Hello(hello)),
            (Message::Changes(encoded), Plain::Changes(plain)),
            (Message::Synced(synced()), Plain::Synced(synced())),
            (Message::Heartbeat(Heartbeat {}), Plain::Heartbeat(Heartbeat {})),
        ] {
            let expected = crate::SubscribeResponse { message: Some(plain) }.encode_to_vec();
            assert_eq!(SubscribeResponse { message: Some(encoded) }.encode_to_vec(), expected);
        }
    }
}
