//! A server that expects certain requests in a certain order, and a client pointed at it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::{Form, FromRequest, Json, Request, State};
use axum::http::{HeaderMap, StatusCode};
use serde_json::{Value, json};
use tailspan_tailnet::{Args, AuthKey, Error, KeyRequest, Tailnet};
use tailspan_telemetry::Metrics;
use tempfile::TempDir;

pub const DAY: Duration = Duration::from_secs(86_400);
pub const TOKEN: &str = "POST /api/v2/oauth/token";
pub const KEYS: &str = "POST /api/v2/tailnet/-/keys";
pub const DELETE_DEVICE: &str = "DELETE /api/v2/device/n1";

#[derive(Clone, Debug)]
pub struct Seen {
    pub line: String,
    pub headers: HeaderMap,
    /// JSON, or the fields of a form.
    pub body: Value,
}

impl Seen {
    pub fn bearer(&self) -> &str {
        self.headers["authorization"].to_str().unwrap().strip_prefix("Bearer ").unwrap()
    }
}

type Answer = (StatusCode, HeaderMap, String);

#[derive(Default)]
struct Exchanges {
    expected: VecDeque<(String, Answer)>,
    seen: Vec<Seen>,
    unexpected: Vec<String>,
}

pub struct Script {
    exchanges: Arc<Mutex<Exchanges>>,
    files: TempDir,
    pub url: String,
    pub metrics: Metrics,
}

impl Script {
    pub async fn start() -> Self {
        let exchanges = Arc::<Mutex<Exchanges>>::default();
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let router = axum::Router::new().fallback(answer).with_state(exchanges.clone());
        tokio::spawn(axum::serve(listener, router).into_future());
        Self { exchanges, files: TempDir::new().unwrap(), url, metrics: Metrics::default() }
    }

    pub fn path(&self, name: &str) -> Option<String> {
        Some(self.files.path().join(name).display().to_string())
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Option<String> {
        std::fs::write(self.files.path().join(name), content).unwrap();
        self.path(name)
    }

    pub fn args(&self) -> Args {
        Args {
            login_server: Some(format!("{}/", self.url)),
            client_id_file: self.write("client_id", "id"),
            client_secret_file: self.write("client_secret", "tskey-client-one"),
            ..Args::default()
        }
    }

    pub fn client_with(&self, args: &Args) -> Tailnet {
        Tailnet::new(args, &self.metrics).unwrap()
    }

    /// An OAuth client, whose first request gets the token `t1`.
    pub fn client(&self) -> Tailnet {
        self.expect_token("t1");
        self.client_with(&self.args())
    }

    pub fn expect_token(&self, token: &str) {
        self.expect(TOKEN, 200, json!({ "access_token": token, "token_type": "Bearer", "expires_in": 3600 }));
    }

    pub fn expect_key(&self) {
        self.expect(
            KEYS,
            200,
            json!({ "id": "k1", "key": "tskey-auth-k1", "expires": "2030-01-02T03:04:05Z" }),
        );
    }

    pub fn expect(&self, line: &str, status: u16, body: impl ToString) {
        self.expect_with(line, status, &[], body);
    }

    pub fn expect_with(&self, line: &str, status: u16, headers: &[(&str, &str)], body: impl ToString) {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        let answer = (StatusCode::from_u16(status).unwrap(), headers.collect(), body.to_string());
        self.exchanges.lock().unwrap().expected.push_back((line.to_owned(), answer));
    }

    /// The requests so far, which must be all of the expected ones and no other.
    #[track_caller]
    pub fn finish(&self) -> Vec<Seen> {
        let exchanges = self.exchanges.lock().unwrap();
        assert_eq!(exchanges.unexpected, [""; 0], "unexpected requests");
        assert!(exchanges.expected.is_empty(), "never requested: {:?}", exchanges.expected);
        exchanges.seen.clone()
    }

    pub fn has_metric(&self, line: &str) -> bool {
        self.metrics.encode().unwrap().lines().any(|sample| sample == line)
    }
}

pub fn request(tags: &[String]) -> KeyRequest<'_> {
    KeyRequest { tags, description: "web", expiry: DAY, is_ephemeral: false }
}

pub async fn mint(tailnet: &Tailnet) -> Result<AuthKey, Error> {
    tailnet.create_key(request(&["tag:k8s".to_owned()])).await
}

async fn answer(State(exchanges): State<Arc<Mutex<Exchanges>>>, request: Request) -> Answer {
    let (line, headers) = (format!("{} {}", request.method(), request.uri()), request.headers().clone());
    let body = match headers.get("content-type").map(|value| value.to_str().unwrap()) {
        None => Value::Null,
        Some("application/json") => Json::<Value>::from_request(request, &()).await.unwrap().0,
        Some(_) => json!(Form::<BTreeMap<String, String>>::from_request(request, &()).await.unwrap().0),
    };
    let mut exchanges = exchanges.lock().unwrap();
    exchanges.seen.push(Seen { line: line.clone(), headers, body });
    match exchanges.expected.pop_front() {
        Some((expected, answer)) if expected == line => answer,
        _ => {
            exchanges.unexpected.push(line);
            (StatusCode::IM_A_TEAPOT, HeaderMap::new(), String::new())
        }
    }
}
