//! Reads the tailnet's credential with the user's own rights. It stays in memory.

use k8s_openapi::api::authentication::v1::{TokenRequest, TokenRequestSpec};
use k8s_openapi::api::core::v1::{Secret, ServiceAccount};
use kube::api::PostParams;
use kube::{Api, Client};
use tailspan_tailnet::{Args, ExposeSecret, Supplied, read_credential_file};
use tailspan_telemetry::one_line;

use super::check::{Check, State};
use super::setup::{Credential, Setup};
use crate::migrate::handover::CREDENTIAL;

pub const NAME: &str = "Credential";
const OAUTH_FILES: &str = "--from-file=client_id --from-file=client_secret";

/// The settings of a client that holds the credential, or else the finding.
pub async fn read(client: &Client, namespace: &str, setup: &Setup) -> Result<Args, Check> {
    let mut args = Args {
        login_server: setup.login_server.clone(),
        headscale_user: Some(setup.headscale_user.clone()),
        ..Args::default()
    };
    let supplied = match &setup.credential {
        Credential::Volume => {
            let why = "only the provisioner can read it; pass --client-id-file and --client-secret-file";
            return Err(Check::skipped(NAME, why));
        }
        Credential::Files { id, secret } => {
            // Each is read once, as it may be a pipe.
            let read = async |path: &str| {
                read_credential_file(path)
                    .await
                    .map_err(|error| Check::failed(NAME, format!("{path}: {error}"), "correct the path"))
            };
            Supplied::new(
                "the files that you named",
                [("client_id", read(id).await?), ("client_secret", read(secret).await?)],
            )
        }
        Credential::Values { id, secret } => {
            Supplied::new("the value oauth", [("client_id", id), ("client_secret", secret)])
        }
        Credential::OAuthSecret(name) => secret(client, namespace, name, OAUTH_FILES).await?,
        Credential::RenamedSecret(name) => match secret(client, namespace, name, OAUTH_FILES).await {
            Err(missing) if missing.state == State::Failed => {
                secret(client, namespace, CREDENTIAL, OAUTH_FILES).await.map_err(|_| missing)?
            }
            found => found?,
        },
        Credential::ApiKeySecret(name) => {
            args.headscale_api_key_file = Some("api_key".into());
            secret(client, namespace, name, "--from-file=api_key").await?
        }
        Credential::Identity { id, audience, account } => {
            args.client_id = Some(id.clone());
            let token =
                token(client, namespace, account, audience).await.map_err(|why| Check::skipped(NAME, why))?;
            Supplied::new("the account's token", [("token", token)])
        }
    };
    let args = Args { supplied: Some(supplied), ..args };
    if !has_a_server(&args) {
        let detail =
            "it is not one of Tailscale's, and no other control server is named, so it was sent nowhere";
        return Err(Check::warning(
            NAME,
            detail,
            "pass --login-server, or give the doctor values that set loginServer",
        ));
    }
    Ok(args)
}

/// With no server named, the credential would go to Tailscale, which must not get another server's secret.
fn has_a_server(args: &Args) -> bool {
    let secret = args.supplied.as_ref().and_then(|it| it.get("client_secret"));
    let is_tailscales = !args.is_headscale() && secret.is_none_or(|it| it.expose_secret().contains("tskey-"));
    args.login_server.is_some() || is_tailscales
}

async fn secret(client: &Client, namespace: &str, name: &str, files: &str) -> Result<Supplied, Check> {
    match Api::<Secret>::namespaced(client.clone(), namespace).get_opt(name).await {
        Ok(Some(secret)) => {
            let data = secret.data.unwrap_or_default();
            let origin = format!("the Secret {namespace}/{name}");
            Ok(Supplied::new(&origin, data.iter().map(|(key, value)| (key.as_str(), &value.0))))
        }
        Ok(None) => {
            let fix = format!("kubectl -n {namespace} create secret generic {name} {files}");
            Err(Check::failed(NAME, format!("the Secret {namespace}/{name} does not exist"), fix))
        }
        Err(error) => Err(Check::skipped(NAME, format!("cannot read its Secret: {}", cause(error.into())))),
    }
}

/// The API server's own sentence, where it gave one.
pub fn cause(error: anyhow::Error) -> String {
    match error.downcast_ref() {
        Some(kube::Error::Api(status)) => status.message.clone(),
        _ => one_line(&error),
    }
}

pub async fn token(
    client: &Client,
    namespace: &str,
    account: &str,
    audience: &str,
) -> Result<String, String> {
    // The API server issues no shorter one.
    let spec = TokenRequestSpec {
        audiences: vec![audience.to_owned()],
        expiration_seconds: Some(600),
        ..Default::default()
    };
    let accounts = Api::<ServiceAccount>::namespaced(client.clone(), namespace);
    let request = TokenRequest { spec, ..Default::default() };
    match accounts.create_token_request(account, &PostParams::default(), &request).await {
        Ok(reply) => Ok(reply.status.map(|status| status.token).unwrap_or_default()),
        Err(error) => Err(format!("no token can be had for the account {account}: {}", cause(error.into()))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_secret_of_tailscales_goes_to_tailscale_unasked() {
        let args = |secret: &str, server: Option<&str>| Args {
            supplied: Some(Supplied::new("", [("client_secret", secret)])),
            login_server: server.map(str::to_owned),
            ..Args::default()
        };
        assert!(has_a_server(&args("tskey-client-1", None)));
        assert!(!has_a_server(&args("hskey-client-1", None)));
        assert!(has_a_server(&args("hskey-client-1", Some("https://hs.example"))));
    }
}
