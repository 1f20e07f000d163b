//! What an egress group's proxies are told, and what they report.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};

/// The key in the group's ConfigMap (`binaryData`) and in each proxy's state Secret.
pub const FILE: &str = "egress-services";
/// How many health checks must miss a terminating proxy before it stops.
pub const HEALTH_PINGS_FILE: &str = "hep-pings";
/// No proxy reads this file, but any change in its folder makes them resolve names again.
pub const RETRY_FILE: &str = "tailspan-retry";
/// Where a proxy answers health checks.
pub const HEALTH_PORT: u32 = 9002;

pub type Config = BTreeMap<String, Entry>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Entry {
    pub health_check_endpoint: String,
    pub tailnet_target: Target,
    #[serde(deserialize_with = "null_as_empty")]
    pub ports: Vec<PortMapping>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Target {
    pub ip: String,
    pub fqdn: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PortMapping {
    pub protocol: String,
    pub match_port: u32,
    pub target_port: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    #[serde(rename = "podIPv4", alias = "podIP")]
    pub pod_ipv4: String,
    #[serde(rename = "podIPv6", skip_serializing_if = "String::is_empty")]
    pub pod_ipv6: String,
    #[serde(deserialize_with = "null_as_empty")]
    pub services: BTreeMap<String, Forwarded>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Forwarded {
    #[serde(deserialize_with = "null_as_empty")]
    pub ports: Vec<PortMapping>,
    #[serde(rename = "tailnetTargetIPs", deserialize_with = "null_as_empty")]
    pub target_ips: Vec<String>,
    #[serde(rename = "tailnetTarget")]
    pub target: Target,
}

/// Go writes an empty list or map as `null`.
pub(crate) fn null_as_empty<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_may_hold_nulls() {
        let emptied: Report = serde_json::from_str(r#"{"podIPv4":"10.1.0.7","services":null}"#).unwrap();
        assert!(emptied.services.is_empty());

        let unresolved =
            r#"{"services":{"a-b":{"ports":[],"tailnetTargetIPs":null,"tailnetTarget":{"fqdn":"x"}}}}"#;
        let report: Report = serde_json::from_str(unresolved).unwrap();
        assert!(report.services["a-b"].target_ips.is_empty());
    }

    #[test]
    fn an_entry_is_written_with_every_field() {
        let ports = vec![PortMapping { protocol: "TCP".into(), match_port: 10000, target_port: 80 }];
        assert_eq!(
            serde_json::to_string(&Entry { ports, ..Entry::default() }).unwrap(),
            r#"{"healthCheckEndpoint":"","tailnetTarget":{"ip":"","fqdn":""},"ports":[{"protocol":"TCP","matchPort":10000,"targetPort":80}]}"#
        );
    }
}
