//! tailscaled's config file, `cap-<version>.hujson`.
//!
//! A proxy picks the highest version that it understands, once, and exits on a field that it does not know.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The versions written for a standalone proxy.
pub const STANDALONE_VERSIONS: [u32; 2] = [95, APP_CONNECTOR_SINCE];
/// The version written for a group's proxy.
pub const GROUP_VERSION: u32 = 106;
/// The version written for a peer relay.
pub const RELAY_VERSION: u32 = 142;
const APP_CONNECTOR_SINCE: u32 = 107;

pub fn file_name(version: u32) -> String {
    format!("cap-{version}.hujson")
}

/// `None` for a file that is no config file.
pub fn file_version(name: &str) -> Option<u32> {
    name.strip_prefix("cap-")?.strip_suffix(".hujson")?.parse().ok()
}

/// The file is laid over stored preferences, so an absent field mostly keeps its old value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Config {
    pub version: Version,
    /// Must be written: absent means locked, and a locked proxy cannot serve.
    pub locked: bool,
    #[serde(rename = "ServerURL", skip_serializing_if = "String::is_empty")]
    pub server_url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auth_key: Option<AuthKey>,
    pub hostname: String,
    #[serde(rename = "acceptDNS")]
    pub accept_dns: bool,
    #[serde(rename = "acceptRoutes")]
    pub accept_routes: bool,
    /// An empty list withdraws all routes; an absent one keeps them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advertise_routes: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub advertise_services: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub app_connector: Option<AppConnector>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_stateful_filtering: Option<bool>,
    /// Peers can open no connection to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shields_up: Option<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub static_endpoints: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relay_server_port: Option<u16>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub relay_server_static_endpoints: Vec<String>,
}

impl Config {
    /// The config without the fields that a proxy of this version would exit on.
    pub fn for_version(&self, version: u32) -> Self {
        Self { app_connector: self.app_connector.filter(|_| version >= APP_CONNECTOR_SINCE), ..self.clone() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Version {
    #[default]
    #[serde(rename = "alpha0")]
    Alpha0,
    /// The file of an API server proxy, which spells its hostname, Services and endpoints alike.
    #[serde(rename = "v1alpha1")]
    ApiServer,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct AppConnector {
    pub advertise: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct AuthKey(pub String);

impl fmt::Debug for AuthKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("AuthKey(..)")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn standalone() -> Config {
        Config {
            server_url: "https://ctl.example".into(),
            auth_key: Some(AuthKey("k1".into())),
            hostname: "shop-web".into(),
            app_connector: Some(AppConnector { advertise: false }),
            no_stateful_filtering: Some(true),
            ..Config::default()
        }
    }

    #[test]
    fn fields_are_spelled_as_tailscaled_reads_them() {
        assert_eq!(
            serde_json::to_string(&standalone()).unwrap(),
            r#"{"Version":"alpha0","Locked":false,"ServerURL":"https://ctl.example","AuthKey":"k1","Hostname":"shop-web","acceptDNS":false,"acceptRoutes":false,"AppConnector":{"Advertise":false},"NoStatefulFiltering":true}"#
        );
    }

    #[test]
    fn an_old_proxy_is_not_told_of_app_connectors() {
        assert_eq!(standalone().for_version(106).app_connector, None);
        assert_eq!(standalone().for_version(107), standalone());
    }

    #[test]
    fn debug_output_hides_the_key() {
        assert!(!format!("{:?}", standalone()).contains("k1"));
    }

    #[test]
    fn only_config_files_have_a_version() {
        assert_eq!(file_version(&file_name(95)), Some(95));
        assert_eq!(file_version("serve-config"), None);
    }
}
