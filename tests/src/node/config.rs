//! The proxy's `cap-<N>.hujson` files, read as strictly as tailscaled reads them.

use ipnet::IpNet;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::volumes::Files;

/// That of the image which is simulated, v1.102.3.
pub(super) const CAPABILITY_VERSION: u32 = 142;

/// Fields that tailscaled knows and the simulation has no use for.
const IGNORED: &[&str] = &[
    "enabled",
    "operatoruser",
    "acceptdns",
    "acceptroutes",
    "exitnode",
    "allowlanwhileusingexitnode",
    "disablesnat",
    "netfiltermode",
    "nostatefulfiltering",
    "posturechecking",
    "runsshserver",
    "runwebclient",
    "autoupdate",
    "serveconfigtemp",
    "staticendpoints",
    "relayserverport",
    "relayserverstaticendpoints",
];

/// Names match in any case, so they are lower-cased before they get here.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Config {
    version: String,
    pub(super) locked: Option<bool>,
    #[serde(rename = "serverurl")]
    pub(super) server_url: Option<String>,
    #[serde(rename = "authkey")]
    pub(super) auth_key: Option<String>,
    pub(super) hostname: Option<String>,
    #[serde(rename = "advertiseroutes")]
    pub(super) routes: Option<Vec<String>>,
    #[serde(rename = "advertiseservices")]
    pub(super) services: Vec<String>,
    #[serde(rename = "appconnector")]
    pub(super) app_connector: Option<Value>,
    #[serde(rename = "shieldsup")]
    pub(super) shields_up: Option<bool>,
}

impl Config {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let fields: Map<String, Value> = serde_json::from_str(text).map_err(|error| error.to_string())?;
        let fields = fields.into_iter().map(|(name, value)| (name.to_lowercase(), value));
        let fields = fields.filter(|(name, _)| !IGNORED.contains(&name.as_str())).collect();
        let config: Self =
            serde_json::from_value(Value::Object(fields)).map_err(|error| error.to_string())?;
        if config.version != "alpha0" {
            return Err(format!("version {:?} is not supported", config.version));
        }
        let is_network = |route: &str| route.parse::<IpNet>().is_ok_and(|net| net == net.trunc());
        match config.routes.iter().flatten().find(|route| !is_network(route)) {
            Some(route) => Err(format!("route {route} is not a network")),
            None => Ok(config),
        }
    }
}

/// The file with the highest version that the image understands.
pub(super) fn choose(folder: &Files) -> Option<&str> {
    let version = |name: &str| name.strip_prefix("cap-")?.strip_suffix(".hujson")?.parse::<u32>().ok();
    let files = folder.keys().filter_map(|name| Some((version(name)?, name.as_str())));
    files.filter(|(version, _)| *version <= CAPABILITY_VERSION).max().map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_file_that_the_image_understands_is_chosen() {
        let names = ["cap-95.hujson", "cap-107.hujson", "cap-143.hujson", "serve-config"];
        let folder = names.map(|name| (name.to_owned(), String::new())).into();
        assert_eq!(choose(&folder), Some("cap-107.hujson"));
    }

    #[test]
    fn unknown_fields_wrong_versions_and_host_bits_are_fatal() {
        assert!(Config::parse(r#"{"Version":"alpha0","acceptDNS":false,"HOSTNAME":"a"}"#).is_ok());
        assert!(Config::parse(r#"{"Version":"alpha0","Tags":[]}"#).is_err());
        assert!(Config::parse(r#"{"Hostname":"a"}"#).is_err());
        assert!(Config::parse(r#"{"Version":"alpha0","AdvertiseRoutes":["10.0.0.1/24"]}"#).is_err());
    }
}
