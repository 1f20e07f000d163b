//! Tailnets.

use kube::ResourceExt;
use kube::core::DynamicObject;
use tailspan_proto::{Problem, Tailnet};
use tailspan_resources::TailnetSpec;

use crate::common::{Result, conditions, meta};
use crate::spec;

/// A claim's name holds a hostname and the Tailnet's name.
const MAX_NAME: usize = 150;
const MAX_URL: usize = 2048;

pub fn normalize(object: &DynamicObject) -> Result<Tailnet> {
    let (spec, unknown_fields) = spec::decode::<TailnetSpec>(object)?;
    let (login_url, secret_name) = (spec.login_url.unwrap_or_default(), spec.credentials.secret_name);
    let url_problem = (!login_url.is_empty() && !is_server_url(&login_url)).then(|| {
        let message = "must start with https:// or http://, and have no user, password, query or spaces";
        Problem::new("spec.loginUrl", message)
    });
    let long_name = (object.name_any().len() > MAX_NAME)
        .then(|| Problem::new("metadata.name", format!("must have at most {MAX_NAME} characters")));
    Ok(Tailnet {
        meta: Some(meta(object)),
        // It may hold a password.
        login_url: if url_problem.is_none() { login_url } else { String::new() },
        errors: [long_name, url_problem, spec::no_object_name("spec.credentials.secretName", &secret_name)]
            .into_iter()
            .flatten()
            .collect(),
        secret_name,
        unknown_fields,
        conditions: conditions(object),
    })
}

fn is_server_url(text: &str) -> bool {
    let has_scheme = |url: http::Uri| matches!(url.scheme_str(), Some("http" | "https"));
    text.len() <= MAX_URL && !text.contains(['@', '?', '#', '$']) && text.parse().is_ok_and(has_scheme)
}
