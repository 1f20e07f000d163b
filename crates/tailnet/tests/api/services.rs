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
    assert_eq!(tailnet.check_services().await.unwrap_err().kind(), ErrorKind::Unsupported);
    script.finish();
}
