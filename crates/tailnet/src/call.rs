//! One request to the API as data, and what its reply means.

use std::time::Duration;

use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Error, ErrorKind, ExposeSecret, Secret};

const LONGEST_QUOTE: usize = 200;
const DEFAULT_RETRY_AFTER: Duration = Duration::from_secs(1);

/// A call has no `Debug`, as its body may hold a secret.
#[derive(Default)]
pub(crate) struct Call<'a> {
    /// Names the call in metrics.
    pub(crate) operation: &'static str,
    pub(crate) method: Method,
    /// The path, in which `{id}` stands for `id`.
    pub(crate) route: &'static str,
    pub(crate) id: Option<&'a str>,
    /// Stands for `{name}` in the path.
    pub(crate) name: Option<&'a str>,
    pub(crate) body: Body<'a>,
    /// The OAuth scope that it needs.
    pub(crate) scope: &'static str,
    /// The tags that it assigns.
    pub(crate) tags: &'a [String],
    /// The call may be repeated when we cannot tell whether the first took effect.
    pub(crate) is_idempotent: bool,
}

#[derive(Default)]
pub(crate) enum Body<'a> {
    #[default]
    None,
    Json(Value),
    Form(Vec<(&'static str, &'a str)>),
}

impl Call<'_> {
    pub(crate) fn new(operation: &'static str, method: Method, route: &'static str) -> Self {
        Self { operation, method, route, is_idempotent: true, ..Self::default() }
    }

    /// A device's ID comes from a Secret that its proxy can write, so it must not be able to steer the call.
    pub(crate) fn path(&self) -> Result<String, Error> {
        let Some(id) = self.id else { return Ok(self.route.to_owned()) };
        if !is_valid_id(id) {
            return Err(Error::new(
                ErrorKind::Refused,
                "the recorded ID is not one that a tailnet gives out",
            ));
        }
        if self.name.is_some_and(|name| !is_valid_id(name)) {
            return Err(Error::new(ErrorKind::Refused, "the name is not one that a device can have"));
        }
        Ok(self.route.replace("{id}", id).replace("{name}", self.name.unwrap_or_default()))
    }
}

/// Whether a tailnet could have given out this ID.
pub fn is_valid_id(id: &str) -> bool {
    (1..=128).contains(&id.len()) && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

pub(crate) struct Reply {
    pub(crate) status: StatusCode,
    pub(crate) retry_after: Option<Duration>,
    pub(crate) body: Vec<u8>,
}

/// The error bodies of Tailscale, OAuth and both generations of Headscale.
#[derive(Default, Deserialize)]
struct Problem {
    message: Option<String>,
    detail: Option<String>,
    error_description: Option<String>,
    /// A gRPC status code.
    code: Option<Value>,
}

impl Reply {
    /// The error leaves out the parser's own, which may quote the body.
    pub(crate) fn json<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::from_slice(&self.body).map_err(|_| not_the_api())
    }

    /// Only the API's own 404 means that. One from a proxy in front of it says nothing about the device.
    pub(crate) fn is_gone(&self) -> bool {
        self.status == StatusCode::NOT_FOUND && self.json::<Value>().is_ok_and(|body| body.is_object())
    }

    /// Headscale before 0.27 may answer a wrong key with a 500.
    pub(crate) fn is_unauthorized(&self) -> bool {
        self.status == StatusCode::UNAUTHORIZED
            || self.status.is_server_error() && self.body.trim_ascii() == b"Unauthorized"
    }

    /// What an unsuccessful reply to `call` means. `bearer` is what the call was authorized with.
    pub(crate) fn error(&self, call: &Call<'_>, bearer: Option<&Secret>) -> Error {
        let problem: Problem = self.json().unwrap_or_default();
        // Headscale reports mistakes such as an unknown user as a 500 with the gRPC code Unknown.
        let is_mistake = self.status.is_client_error() || problem.code == Some(2.into());
        let said = problem.message.or(problem.detail).or(problem.error_description);
        match (self.status, said.map(|said| quote(&said, bearer))) {
            (StatusCode::TOO_MANY_REQUESTS, _) => {
                Error::rate_limited(self.retry_after.unwrap_or(DEFAULT_RETRY_AFTER))
            }
            (StatusCode::REQUEST_TIMEOUT, _) => Error::outage(),
            (StatusCode::NOT_IMPLEMENTED, _) => {
                let operation = call.operation.replace('_', " ");
                Error::new(ErrorKind::Unsupported, format!("the control server has no call to {operation}"))
            }
            (_, Some(said)) if is_mistake => refusal(self.status, &said, call),
            (status, _) if status.is_server_error() => {
                self.retry_after.map_or_else(Error::outage, |pause| Error::outage().after(pause))
            }
            _ => not_the_api(),
        }
    }
}

/// A refused tag has no status code of its own, so only the server's words tell it from a missing scope.
fn refusal(status: StatusCode, said: &str, call: &Call<'_>) -> Error {
    if refuses_tags(said, call.tags) {
        let tags = call.tags.join(", ");
        let fix = "in the policy's tagOwners, make a tag of Tailspan's credentials an owner of each";
        Error::new(
            ErrorKind::RefusedTag,
            format!("the tailnet refused the tags {tags}; {fix} (it said: {said})"),
        )
    } else if status == StatusCode::FORBIDDEN && !call.scope.is_empty() {
        Error::missing_scope(call.scope)
    } else {
        let operation = call.operation.replace('_', " ");
        Error::new(ErrorKind::Refused, format!("the tailnet refused to {operation}: {said}"))
    }
}

/// The server names one of the tags, or speaks of tags and of who may use them.
fn refuses_tags(said: &str, tags: &[String]) -> bool {
    let said = said.to_ascii_lowercase();
    let words: Vec<_> = said.split(|c: char| !c.is_ascii_alphanumeric() && !":-_".contains(c)).collect();
    let has = |any: &[&str]| words.iter().any(|word| any.contains(&word.trim_end_matches(':')));
    tags.iter().any(|tag| has(&[&tag.to_ascii_lowercase()]))
        || !tags.is_empty() && has(&["tag", "tags"]) && has(&["permitted", "owned", "owner", "tagowners"])
}

pub(crate) fn not_the_api() -> Error {
    let message = "the login server did not answer as a tailnet's API does; check OPERATOR_LOGIN_SERVER, and \
                   for Headscale up to 0.29 set TAILSPAN_HEADSCALE_API_KEY_FILE";
    Error::new(ErrorKind::Refused, message)
}

/// The server's words on one short line, without any key that they repeat.
fn quote(said: &str, bearer: Option<&Secret>) -> String {
    let is_secret =
        |word: &str| word.contains("skey-") || bearer.is_some_and(|key| word.contains(key.expose_secret()));
    let words: Vec<_> =
        said.split_whitespace().map(|word| if is_secret(word) { "[redacted]" } else { word }).collect();
    words.join(" ").chars().filter(|c| !c.is_control()).take(LONGEST_QUOTE).collect()
}
