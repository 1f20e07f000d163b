//! The server for changes that are encoded already. Its messages are the API's own on the wire, so a change
//! is encoded once and not for every subscriber.

use crate::{Heartbeat, Hello, Synced};

mod generated {
    include!(concat!(env!("OUT_DIR"), "/packed/tailspan.v1.rs"));
}

pub use generated::watcher_service_server::{SERVICE_NAME, WatcherService, WatcherServiceServer};

/// Stands for [`SubscribeResponse`](crate::SubscribeResponse).
#[derive(Clone, PartialEq, prost::Message)]
pub struct Response {
    #[prost(oneof = "Message", tags = "1, 2, 3, 4")]
    pub message: Option<Message>,
}

#[derive(Clone, PartialEq, prost::Oneof)]
pub enum Message {
    #[prost(message, tag = "1")]
    Hello(Hello),
    #[prost(message, tag = "2")]
    Changes(Changes),
    #[prost(message, tag = "3")]
    Synced(Synced),
    #[prost(message, tag = "4")]
    Heartbeat(Heartbeat),
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct Changes {
    /// Each is an encoded [`Change`](crate::Change).
    #[prost(bytes = "vec", repeated, tag = "1")]
    pub changes: Vec<Vec<u8>>,
}

#[cfg(test)]
mod tests {
    use prost::Message as _;

    use super::*;
    use crate::{Change, Encoded, Kind, SubscribeResponse, subscribe_response::Message as Plain};

    #[test]
    fn every_message_is_the_same_on_the_wire() {
        let hello = Hello { version: "1".into(), ..Hello::default() };
        let synced = || {
            let mut synced = Synced::default();
            synced.set_kind(Kind::Pod);
            synced
        };
        let changes = vec![Change { removed: true, ..Change::default() }, Change::default()];
        let packed = changes.iter().map(|change| Encoded::new(change).bytes().to_vec()).collect();
        for (packed, plain) in [
            (Message::Hello(hello.clone()), Plain::Hello(hello)),
            (Message::Changes(Changes { changes: packed }), Plain::Changes(crate::Changes { changes })),
            (Message::Synced(synced()), Plain::Synced(synced())),
            (Message::Heartbeat(Heartbeat {}), Plain::Heartbeat(Heartbeat {})),
        ] {
            let expected = SubscribeResponse { message: Some(plain) }.encode_to_vec();
            assert_eq!(Response { message: Some(packed) }.encode_to_vec(), expected);
        }
    }
}
