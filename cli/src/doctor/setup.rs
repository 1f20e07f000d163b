//! Which tailnet is meant, and where its credential is: by the flags, a values file, or what is installed.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tailspan_resources::OwningController;

use crate::migrate::handover::CREDENTIAL;
use crate::migrate::procedure::{Kind, Listing, Object, workloads};

/// The chart's default for `operatorConfig.defaultTags`.
const OPERATOR_TAGS: &str = "tag:k8s-operator";

#[derive(clap::Args, Default)]
#[group(id = "doctor")]
pub struct Args {
    /// The chart's values, to check those in place of what is installed
    #[arg(short = 'f', long, value_name = "FILE")]
    values: Option<PathBuf>,
    #[command(flatten)]
    pub access: Access,
}

/// How this machine reaches the default tailnet, where that differs from the provisioner's way.
#[derive(clap::Args, Default)]
#[group(id = "access")]
pub struct Access {
    /// The control server, as this machine reaches it [default: that of the installation]
    #[arg(long, env = "OPERATOR_LOGIN_SERVER", value_name = "URL")]
    login_server: Option<String>,
    /// A file with the OAuth client's ID, in place of the cluster's Secret
    #[arg(long, env = "CLIENT_ID_FILE", value_name = "FILE", requires = "client_secret_file")]
    client_id_file: Option<String>,
    /// A file with its secret
    #[arg(long, env = "CLIENT_SECRET_FILE", value_name = "FILE", requires = "client_id_file")]
    client_secret_file: Option<String>,
}

#[derive(Default)]
pub struct Setup {
    /// Empty for Tailscale's. `None` if nothing tells which it is.
    pub login_server: Option<String>,
    /// Comma-separated. Empty for the default.
    pub tags: String,
    /// Empty if there is none.
    pub installation_tag: String,
    /// Proxies run without privileges, unless their object or its class says otherwise.
    pub userspace: bool,
    pub headscale_user: String,
    /// The chart's API server proxy has a Tailscale Service.
    pub serves_api_as_a_service: bool,
    /// Comma-separated, if that proxy has a device's name instead.
    pub api_device_tags: Option<String>,
    pub credential: Credential,
}

/// It may hold a secret, so it has no `Debug`.
#[derive(Clone, PartialEq)]
pub enum Credential {
    OAuthSecret(String),
    /// An OAuth client under the name that an override gives, or else under the plain one.
    RenamedSecret(String),
    ApiKeySecret(String),
    Values {
        id: String,
        secret: String,
    },
    Files {
        id: String,
        secret: String,
    },
    Identity {
        id: String,
        audience: String,
        account: String,
    },
    /// Only the provisioner can read it.
    Volume,
}

impl Default for Credential {
    fn default() -> Self {
        Self::OAuthSecret(CREDENTIAL.into())
    }
}

impl Args {
    pub fn read_values(&self) -> Result<Option<Value>> {
        let read = |path: &PathBuf| {
            let mut documents =
                crate::check::input::read(path)?.objects.into_iter().filter(|it| !it.is_null());
            let values = documents.next().unwrap_or_else(|| serde_json::json!({}));
            ensure!(values.is_object() && values.get("kind").is_none(), "is not a map of chart values");
            ensure!(documents.next().is_none(), "has several documents");
            Ok(values)
        };
        self.values.as_ref().map(|path| read(path).with_context(|| path.display().to_string())).transpose()
    }
}

impl Setup {
    pub fn of(args: &Access, values: Option<&Value>, listing: &Listing) -> Self {
        let provisioner = listing.get(Kind::Deployment, OwningController::Provisioner.name());
        let installed = provisioner.or_else(|| workloads::upstream(listing)).map(Self::of_deployment);
        // A provisioner outside the cluster has files of its own.
        let outside = workloads::live_replicas(listing).iter().any(|it| it.report_address.is_some());
        let outside = outside.then(|| Self { credential: Credential::Volume, ..Self::default() });
        let mut setup = values.map(Self::of_values).or(installed).or(outside).unwrap_or_default();
        setup.login_server =
            args.login_server.clone().filter(|it| !it.trim().is_empty()).or(setup.login_server);
        if let Some((id, secret)) = args.client_id_file.clone().zip(args.client_secret_file.clone()) {
            setup.credential = Credential::Files { id, secret };
        }
        setup
    }

    /// The order is that of the chart's `tailspan.credential`.
    fn of_values(values: &Value) -> Self {
        let at = |pointer| text(values.pointer(pointer).unwrap_or_default());
        let (id, audience, api_key) =
            (at("/oauth/clientId"), at("/oauth/audience"), at("/headscale/apiKeySecret"));
        let volume = &values["oauthSecretVolume"];
        let credential = if !api_key.is_empty() {
            Credential::ApiKeySecret(api_key)
        } else if volume.as_object().is_some_and(|it| !it.is_empty()) {
            secret_of(volume).map_or(Credential::Volume, Credential::OAuthSecret)
        } else if !audience.is_empty() {
            Credential::Identity { id, audience, account: OwningController::Provisioner.name().into() }
        } else if !id.is_empty() {
            Credential::Values { id, secret: at("/oauth/clientSecret") }
        } else {
            match (at("/oauth/secretName"), overridden_name(at("/fullnameOverride"), &at("/nameOverride"))) {
                (name, _) if !name.is_empty() => Credential::OAuthSecret(name),
                (_, Some(name)) => Credential::RenamedSecret(format!("{name}-oauth")),
                (_, None) => Credential::default(),
            }
        };
        let serves_api = ["true", "noauth"].contains(&&*at("/apiServerProxyConfig/mode"));
        let has_a_service = !at("/apiServerProxyConfig/hostname").is_empty();
        let device_tags = Some(at("/operatorConfig/defaultTags")).filter(|it| !it.is_empty());
        Self {
            // The file may be one of several, and another may name the server.
            login_server: Some(at("/loginServer")).filter(|it| !it.is_empty()),
            tags: at("/proxyConfig/defaultTags"),
            installation_tag: tag(&values["devices"]["installationTag"]),
            userspace: at("/proxyConfig/userspace").eq_ignore_ascii_case("true"),
            headscale_user: at("/headscale/user"),
            serves_api_as_a_service: serves_api && has_a_service,
            api_device_tags: (serves_api && !has_a_service)
                .then(|| device_tags.unwrap_or_else(|| OPERATOR_TAGS.into())),
            credential,
        }
    }

    fn of_deployment(deployment: &Object) -> Self {
        let volumes = deployment.items("/spec/template/spec/volumes");
        let volume = volumes.iter().find(|it| it["name"] == "credential" || it["name"] == "oauth");
        let is_ours = |it: &&Value| it["name"] != "stream";
        let audience = volumes
            .iter()
            .filter(is_ours)
            .find_map(|it| it.pointer("/projected/sources/0/serviceAccountToken/audience"));
        let (id, account) = (deployment.setting("CLIENT_ID").to_owned(), deployment.account().to_owned());
        let server = deployment.variable("OPERATOR_LOGIN_SERVER");
        let is_api_key = deployment.variable("TAILSPAN_HEADSCALE_API_KEY_FILE").is_some();
        let credential = match (volume.and_then(secret_of), audience) {
            (Some(name), _) if is_api_key => Credential::ApiKeySecret(name),
            (_, Some(audience)) if !id.is_empty() => {
                Credential::Identity { id, audience: text(audience), account }
            }
            (name, _) => name.map_or(Credential::Volume, Credential::OAuthSecret),
        };
        let is_indirect = server.is_some_and(|it| it.get("valueFrom").is_some());
        Self {
            login_server: (!is_indirect).then(|| deployment.setting("OPERATOR_LOGIN_SERVER").to_owned()),
            tags: deployment.setting("PROXY_TAGS").to_owned(),
            installation_tag: deployment.setting("TAILSPAN_INSTALLATION_TAG").trim().to_owned(),
            userspace: deployment.setting("TAILSPAN_PROXY_USERSPACE").trim().eq_ignore_ascii_case("true"),
            headscale_user: deployment.setting("TAILSPAN_HEADSCALE_USER").to_owned(),
            credential,
            ..Self::default()
        }
    }
}

/// As the chart's `tailspan.operatorName`, for a release with the name that the manual uses.
fn overridden_name(full: String, name: &str) -> Option<String> {
    const RELEASE: &str = "tailspan";
    let name = match (full.is_empty(), name) {
        (false, _) => full,
        (true, "") => return None,
        (true, name) if RELEASE.contains(name) => RELEASE.to_owned(),
        (true, name) => format!("{RELEASE}-{name}"),
    };
    Some(String::from_iter(name.chars().take(63)).trim_end_matches('-').to_owned())
}

/// The name of the Secret that a volume mounts as it is.
fn secret_of(volume: &Value) -> Option<String> {
    Some(volume["secret"]["secretName"].as_str().filter(|_| volume["secret"]["items"].is_null())?.to_owned())
}

/// As the chart's `tailspan.tags` reads one tag: `tag:` may be left out, or have been taken for a key.
fn tag(value: &Value) -> String {
    let value = value.as_array().filter(|items| items.len() == 1).map_or(value, |items| &items[0]);
    let written = text(value.get("tag").unwrap_or(value));
    let name =
        written.split_once(':').filter(|it| it.0.eq_ignore_ascii_case("tag")).map_or(&*written, |it| it.1);
    if written.is_empty() { written } else { format!("tag:{}", name.trim()) }
}

/// A value as the chart reads it. A list gets commas.
fn text(value: &Value) -> String {
    match value {
        Value::Null | Value::Object(_) => String::new(),
        Value::String(text) => text.trim().to_owned(),
        Value::Array(items) => Vec::from_iter(items.iter().map(text)).join(","),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::migrate::procedure::fixtures::{listing, operator, with};

    #[test]
    fn values_choose_the_credential_as_the_chart_does() {
        let secret = |name: &str| Credential::OAuthSecret(name.into());
        for (values, credential) in [
            (json!({"oauth": null, "oauthSecretVolume": {}}), secret("operator-oauth")),
            (
                json!({"oauth": {"clientId": 7, "clientSecret": "s"}}),
                Credential::Values { id: "7".into(), secret: "s".into() },
            ),
            (
                json!({"oauth": {"clientId": "i"}, "oauthSecretVolume": {"secret": {"secretName": "own"}}}),
                secret("own"),
            ),
            (json!({"fullnameOverride": "ts"}), Credential::RenamedSecret("ts-oauth".into())),
            (json!({"nameOverride": "op"}), Credential::RenamedSecret("tailspan-op-oauth".into())),
            (json!({"fullnameOverride": "ts", "oauth": {"secretName": "own"}}), secret("own")),
            (json!({"oauthSecretVolume": {"csi": {"driver": "vault"}}}), Credential::Volume),
            (
                json!({"oauth": {"audience": "a"}, "headscale": {"apiKeySecret": "k"}}),
                Credential::ApiKeySecret("k".into()),
            ),
        ] {
            assert!(Setup::of_values(&values).credential == credential, "{values}");
        }
        assert_eq!(
            Setup::of_values(&json!({"proxyConfig": {"defaultTags": ["tag:a", "tag:b"]}})).tags,
            "tag:a,tag:b"
        );
    }

    #[test]
    fn the_installations_tag_is_read_in_each_form_that_the_chart_takes() {
        for value in
            [json!("prod"), json!("tag:prod"), json!("Tag: prod"), json!({"tag": "prod"}), json!(["prod"])]
        {
            assert_eq!(tag(&value), "tag:prod", "{value}");
        }
        assert_eq!(tag(&Value::Null), "");
    }

    #[test]
    fn before_a_migration_the_tailscale_operator_tells() {
        let volumes = json!([{"name": "oauth", "secret": {"secretName": "theirs"}}]);
        let operator = operator(&[("OPERATOR_LOGIN_SERVER", "https://hs.example")]);
        let operator = with(operator, json!({"spec": {"template": {"spec": {"volumes": volumes}}}}));
        let setup = Setup::of(&Access::default(), None, &listing([operator]));
        assert_eq!(setup.login_server.as_deref(), Some("https://hs.example"));
        assert!(setup.credential == Credential::OAuthSecret("theirs".into()));
        assert_eq!(Setup::of(&Access::default(), None, &listing([])).login_server, None);
    }
}
