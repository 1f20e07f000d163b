//! A client whose calls go to a function, so that tests of its users need no socket, file or real time.

use std::sync::Arc;
use std::time::Duration;

use reqwest::StatusCode;
use serde_json::Value;

use crate::args::Args;
use crate::call::{Body, Call, Reply};
use crate::error::Error;

/// What every server error asks for. It is long enough that no call is repeated.
const RETRY_AFTER: Duration = Duration::from_secs(3);

/// Stands in for `/api/v2`: from a request line such as `GET /api/v2/device/n1` and a body, to a status and a body.
pub type Server = Arc<dyn Fn(&str, &Value) -> (u16, Value) + Send + Sync>;

/// For a further tailnet, whose request lines have its server before the path.
pub(crate) fn at(server: &Server, args: &Args) -> Server {
    let (server, base) = (server.clone(), format!(" {}", args.login_server().unwrap_or_default()));
    Arc::new(move |line, body| server(&line.replacen(' ', &base, 1), body))
}

pub(crate) fn call(server: &Server, call: &Call<'_>) -> Result<Option<Reply>, Error> {
    let body = if let Body::Json(body) = &call.body { body } else { &Value::Null };
    let (status, body) = server(&format!("{} {}", call.method, call.path()?), body);
    let status = StatusCode::from_u16(status).map_err(|_| Error::outage())?;
    let retry_after = status.is_server_error().then_some(RETRY_AFTER);
    match (Reply { status, retry_after, body: body.to_string().into_bytes() }) {
        reply if status.is_success() => Ok(Some(reply)),
        reply if reply.is_gone() && call.id.is_some() => Ok(None),
        reply => Err(reply.error(call, None)),
    }
}
