//! What a replica finds out about its credential, from a server on loopback.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::Request;
use axum::http::StatusCode;
use serde_json::{Value, json};
use tailspan_provisioner::{Args, Provisioner};
use tailspan_reconcile::{Controller, Fitness};
use tailspan_tailnet::Tailnet;
use tempfile::TempDir;

use crate::world::settings;

/// It gives every request the same answer.
struct Server {
    answer: Arc<Mutex<(u16, Value)>>,
    paths: Arc<Mutex<Vec<String>>>,
    files: TempDir,
    url: String,
}

impl Server {
    async fn start(status: u16) -> Self {
        let (answer, paths) = (Arc::new(Mutex::new((status, Value::Null))), Arc::<Mutex<Vec<_>>>::default());
        let (given, seen) = (answer.clone(), paths.clone());
        let router = axum::Router::new().fallback(move |request: Request| {
            seen.lock().unwrap().push(request.uri().path().to_owned());
            let (status, body) = given.lock().unwrap().clone();
            async move { (StatusCode::from_u16(status).unwrap(), body.to_string()) }
        });
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, router).into_future());
        Self { answer, paths, files: TempDir::new().unwrap(), url }
    }

    fn answer(&self, status: u16, scope: &str) {
        *self.answer.lock().unwrap() = (status, json!({"access_token": "t", "scope": scope}));
    }

    fn write_credential(&self, text: &str) {
        let draft = self.files.path().join("draft");
        std::fs::write(&draft, text).unwrap();
        std::fs::rename(draft, self.files.path().join("credential")).unwrap();
    }

    fn shadow(&self) -> Provisioner {
        let file = Some(self.files.path().join("credential").display().to_string());
        let (login_server, client_id_file) = (Some(self.url.clone()), file.clone());
        let args = tailspan_tailnet::Args {
            login_server,
            client_id_file,
            client_secret_file: file,
            ..Default::default()
        };
        Provisioner::shadow(settings(&Args::default()), Tailnet::new(&args, &Default::default()).unwrap())
    }

    fn requests(&self) -> usize {
        self.paths.lock().unwrap().len()
    }
}

async fn until(what: &str, holds: impl Fn() -> bool) {
    let poll = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(90), poll).await.unwrap_or_else(|_| panic!("never {what}"));
}

fn is_unfit(replica: &Provisioner, text: &str) -> bool {
    matches!(replica.fitness(), Fitness::Unfit(why) if why.contains(text))
}

#[tokio::test]
async fn a_shadow_is_unfit_until_its_credential_is_there_accepted_and_has_its_scopes() {
    let server = Server::start(401).await;
    let shadow = server.shadow();
    until("missing", || is_unfit(&shadow, "does not exist yet")).await;
    server.write_credential("wrong");
    until("refused", || is_unfit(&shadow, "refused the OAuth client")).await;
    server.answer(200, "auth_keys:read devices:core");
    server.write_credential("narrow");
    until("without a scope", || is_unfit(&shadow, "auth_keys")).await;
    server.answer(200, "auth_keys devices:core");
    until("fit", || shadow.fitness() == Fitness::Fit).await;
    assert!(server.paths.lock().unwrap().iter().all(|path| path.ends_with("/oauth/token")));
}

#[tokio::test]
async fn without_an_answer_it_keeps_trying_and_an_outage_changes_no_verdict() {
    let server = Server::start(404).await;
    server.write_credential("first");
    let shadow = server.shadow();
    let is_lost =
        || matches!(shadow.fitness(), Fitness::Unknown(why) if why.contains("OPERATOR_LOGIN_SERVER"));
    until("at a wrong server", is_lost).await;
    server.answer(200, "all");
    until("fit", || shadow.fitness() == Fitness::Fit).await;

    // The check of a third credential starts only after that of the second has had its chance.
    server.answer(503, "");
    for credential in ["second", "third"] {
        let before = server.requests();
        server.write_credential(credential);
        until("checked", || server.requests() > before).await;
    }
    assert_eq!(shadow.fitness(), Fitness::Fit);
}
