//! The cloud's load balancers, which only peer relays ask for. Each gets an address from a range for documentation.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::timeout;

use super::host::Host;
use crate::Json;
use crate::kube::{Change, Watch, tolerate};

pub(super) const SELECTOR: &str = "tailscale.com/parent-resource-type=peerrelay";

pub(super) async fn run(host: Host, mut services: Watch) {
    let (mut waiting, mut given) = (HashMap::<String, Value>::new(), 0_u8);
    loop {
        match timeout(Duration::from_millis(200), services.next()).await {
            Ok(Some(Change { object, deleted: false })) if lacks_an_address(&object) => {
                waiting.insert(object.uid().to_owned(), object);
            }
            Ok(Some(Change { object, .. })) => drop(waiting.remove(object.uid())),
            Ok(None) => return,
            Err(_) => {}
        }
        if host.state.lock().load_balancers_held {
            continue;
        }
        for (uid, service) in std::mem::take(&mut waiting) {
            given = given % 250 + 1;
            let patch = json!({
                "metadata": {"resourceVersion": service["metadata"]["resourceVersion"]},
                "status": {"loadBalancer": {"ingress": [{"ip": format!("198.51.100.{given}")}]}},
            });
            // After a conflict, the watch brings the newer version.
            let written = tolerate(409, host.kube.patch_status("Service", &service.id(), patch).await);
            if tolerate(404, written).is_err() {
                waiting.insert(uid, service);
            }
        }
    }
}

fn lacks_an_address(service: &Value) -> bool {
    service["spec"]["type"] == "LoadBalancer" && service.items_at("/status/loadBalancer/ingress").is_empty()
}
