//! The checks that requests to the stand-in's API must pass, and its error replies.

use axum::Json as Body;
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::state::State;

pub(super) type Reply = Result<Body<Value>, Problem>;

pub(super) struct Problem(pub(super) StatusCode, pub(super) String);

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.0, Body(json!({"message": self.1}))).into_response()
    }
}

pub(super) fn require(holds: bool, status: StatusCode, message: impl Into<String>) -> Result<(), Problem> {
    if holds { Ok(()) } else { Err(Problem(status, message.into())) }
}

pub(super) fn not_found() -> Problem {
    Problem(StatusCode::NOT_FOUND, "not found".into())
}

pub(super) fn credentials<'a>(headers: &'a HeaderMap, scheme: &str) -> Option<&'a str> {
    headers.get(AUTHORIZATION)?.to_str().ok()?.strip_prefix(scheme)?.strip_prefix(' ')
}

pub(super) fn authorize(state: &State, headers: &HeaderMap, scope: &str) -> Result<(), Problem> {
    let expires = credentials(headers, "Bearer").and_then(|token| state.tokens.get(token));
    require(expires.is_some_and(|at| *at > Timestamp::now()), StatusCode::UNAUTHORIZED, "API token invalid")?;
    let message = "calling actor does not have enough permissions to perform this function";
    require(state.scopes.contains(scope), StatusCode::FORBIDDEN, message)
}

pub(super) fn permitted_tags(state: &State, tags: &Value) -> Result<Vec<String>, Problem> {
    let tags: Vec<String> = serde_json::from_value(tags.clone()).unwrap_or_default();
    require(!tags.is_empty(), StatusCode::BAD_REQUEST, "at least one tag is required")?;
    let refused = state.refused_tags(&tags).join(" ");
    let message = format!("requested tags [{refused}] are invalid or not permitted");
    require(state.refused_tags(&tags).is_empty(), StatusCode::BAD_REQUEST, message)?;
    Ok(tags)
}
