//! Several tailnets. Each numbers its devices from 1, so a call to the wrong one would find a device.

mod credentials;
mod lifetime;
mod separation;

use serde_json::{Value, json};
use tailspan_provisioner::Args;
use tailspan_reconcile::Resource;

use crate::parents::{credentials, merged};
use crate::tailnet::{Shared, login_url};
use crate::world::{World, custom};

/// Each kind that can name a Tailnet, with the name of its object and its reason while the Tailnet cannot be used.
const USERS: [(Resource, &str, &str); 4] = [
    (Resource::Connector, "exit", "ConnectorCreationFailed"),
    (Resource::ProxyGroup, "in", "ProxyGroupTailnetUnavailable"),
    (Resource::Recorder, "rec", "RecorderTailnetUnavailable"),
    (Resource::PeerRelay, "relay", "TailnetUnavailable"),
];

/// A parent with one device.
fn user(resource: Resource, name: &str, tailnet: Option<&str>) -> Value {
    let spec = match resource {
        Resource::Connector => json!({"exitNode": true}),
        Resource::ProxyGroup => json!({"type": "ingress"}),
        Resource::Recorder => json!({"storage": {"s3": {"endpoint": "s3.test", "bucket": "sessions"}}}),
        _ => json!({}),
    };
    custom(name, merged(spec, json!({"replicas": 1, "tailnet": tailnet})))
}

/// With the Tailnet `blue`, and a Connector that holds the IDs 1 to 4 on the default tailnet.
fn world() -> (World, Shared) {
    let mut world = World::new();
    world.tailnet.borrow_mut().counts_ids = true;
    let blue = world.add_tailnet("blue");
    world.apply(
        Resource::Connector,
        custom("home", json!({"exitNode": true, "replicas": 4, "hostnamePrefix": "home"})),
    );
    (world, blue)
}

impl World {
    fn add_users(&mut self, tailnet: Option<&str>) {
        for (resource, name, _) in USERS {
            self.cluster.apply(resource, user(resource, name, tailnet)).unwrap();
        }
        self.settle();
        if !self.child(Resource::Service, "peerrelay-relay-0").is_null() {
            self.give_addresses("peerrelay-relay-0", json!([{"ip": "203.0.113.1"}]));
        }
    }

    fn edit_users(&mut self, patch: Value) {
        for (resource, name, _) in USERS {
            self.cluster.apply(resource, merged(patch.clone(), json!({"metadata": {"name": name}}))).unwrap();
        }
        self.settle();
    }

    fn remove_users(&mut self) {
        USERS.into_iter().for_each(|(resource, name, _)| self.cluster.delete(resource, "", name).unwrap());
        self.settle();
    }

    fn count_users(&self) -> usize {
        USERS.into_iter().filter(|(resource, name, _)| !self.global(*resource, name).is_null()).count()
    }

    #[track_caller]
    fn expect_users_ready(&self) {
        USERS.into_iter().for_each(|(resource, name, _)| self.expect_ready(resource, name));
    }

    #[track_caller]
    fn expect_users_held_up(&self, words: &str) {
        USERS
            .into_iter()
            .for_each(|(resource, name, reason)| self.expect_unready(resource, name, reason, words));
    }

    /// The default tailnet has had no key, retag or deletion since [`world`] made its devices.
    #[track_caller]
    fn expect_default_untouched(&self) {
        assert_eq!(self.tailnet.device_ids(), ["1", "2", "3", "4"]);
        assert_eq!((self.tailnet.borrow().minted, self.tailnet.borrow().retags), (4, 0));
        assert!(!self.said("DeviceMismatch"), "a device was looked up on the wrong tailnet");
    }
}
