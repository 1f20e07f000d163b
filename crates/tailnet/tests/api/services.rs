use serde_json::json;
use tailspan_tailnet::{ErrorKind, Service};

use crate::script::Script;

const LIST: &str = "GET /api/v2/tailnet/-/vip-services";
const GET: &str = "GET /api/v2/tailnet/-/vip-services/svc:web";
const PUT: &str = "PUT /api/v2/tailnet/-/vip-services/svc:web";

#[tokio::test]
async fn an_update_sends_back_the_addresses_and_the_fields_that_we_do_not_know() {
    let script = Script::start().await;
    let tailnet = script.client();
    script.expect(GET, 200, json!({ "name": "svc:web", "addrs": ["100.100.0.5"], "tags": null, "later": 1 }));
    script.expect(PUT, 200, "");

    let service = tailnet.service("web").await.unwrap().unwrap();
    tailnet.put_service("web", &Service { ports: vec!["tcp:443".into()], ..service }).await.unwrap();
    let sent = &script.finish()[2].body;
    assert_eq!(
        [&sent["addrs"], &sent["ports"], &sent["later"]],
        [&json!(["100.100.0.5"]), &json!(["tcp:443"]), &json!(1)]
    );
}

#[tokio::test]
async fn a_missing_service_is_told_from_a_server_that_has_none() {
    let script = Script::start().await;
    let tailnet = script.client();
    let not_found = json!({ "message": "not found" });
    script.expect(GET, 404, &not_found);
    script.expect(GET, 404, "404 page not found");
    script.expect(PUT, 404, &not_found);
    script.expect(LIST, 200, "<html></html>");

    assert_eq!(tailnet.service("web").await, Ok(None));
    assert_eq!(tailnet.service("web").await.unwrap_err().kind(), ErrorKind::Unsupported);
    assert_eq!(
        tailnet.put_service("web", &Service::default()).await.unwrap_err().kind(),
        ErrorKind::Unsupported
    );
    assert_eq!(tailnet.services().await.unwrap_err().kind(), ErrorKind::Unsupported);
    script.finish();
}

#[tokio::test]
async fn a_name_that_a_device_has_is_told_from_other_refusals() {
    let script = Script::start().await;
    let tailnet = script.client();
    script.expect(GET, 400, json!({ "message": "name exists but is not a service" }));
    script.expect(GET, 400, json!({ "message": "invalid name" }));

    assert!(tailnet.service("web").await.unwrap_err().is_name_of_a_device());
    assert!(!tailnet.service("web").await.unwrap_err().is_name_of_a_device());
    script.finish();
}

#[tokio::test]
async fn hosts_are_listed_under_either_name_for_their_id() {
    const HOSTS: &str = "GET /api/v2/tailnet/-/services/svc:web/devices";
    let script = Script::start().await;
    let tailnet = script.client();
    let hosts = json!([
        { "stableNodeID": "n1", "approvalLevel": "approved:auto" },
        { "nodeId": "n2", "approvalLevel": "not-approved" },
    ]);
    script.expect(HOSTS, 200, json!({ "hosts": hosts }));
    script.expect(HOSTS, 200, json!({ "hosts": null }));
    script.expect(HOSTS, 404, "404 page not found");

    let expected = [("n1".to_owned(), true), ("n2".to_owned(), false)];
    assert_eq!(tailnet.service_hosts("web").await, Ok(Some(expected.into())));
    assert_eq!(tailnet.service_hosts("web").await, Ok(Some([].into())));
    assert_eq!(tailnet.service_hosts("web").await, Ok(None));
    script.finish();
}
