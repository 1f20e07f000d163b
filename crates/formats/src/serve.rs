//! The serve config, which tells an Ingress proxy what to answer.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The key in a standalone proxy's Secret.
pub const FILE: &str = "serve-config";
/// What a proxy reports as its HTTPS endpoint in a tailnet that issues no certificates.
pub const NO_HTTPS: &str = "no-https";
/// The proxy replaces this with its own certificate domain.
pub const CERT_DOMAIN: &str = "${TS_CERT_DOMAIN}";
/// tailscaled fills in both variables for each request.
pub const REDIRECT_TO_HTTPS: &str = "301:https://${HOST}${REQUEST_URI}";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Config {
    #[serde(rename = "TCP")]
    pub tcp: BTreeMap<u16, Listener>,
    /// By `<host>:<port>`.
    #[serde(rename = "Web")]
    pub web: BTreeMap<String, Site>,
    /// By `<host>:<port>`.
    #[serde(rename = "AllowFunnel", skip_serializing_if = "BTreeMap::is_empty")]
    pub allow_funnel: BTreeMap<String, bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Listener {
    #[serde(rename = "HTTP")]
    Http(bool),
    #[serde(rename = "HTTPS")]
    Https(bool),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Site {
    /// By path prefix.
    #[serde(rename = "Handlers")]
    pub handlers: BTreeMap<String, Handler>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Handler {
    Proxy(String),
    Redirect(String),
}

impl Config {
    /// Answers on one more port of the proxy's own name.
    pub fn listen(&mut self, port: u16, listener: Listener, site: Site, funnel: bool) {
        if funnel {
            self.allow_funnel.insert(format!("{CERT_DOMAIN}:{port}"), true);
        }
        self.listen_as(CERT_DOMAIN, port, listener, site);
    }

    pub fn listen_as(&mut self, host: &str, port: u16, listener: Listener, site: Site) {
        self.tcp.insert(port, listener);
        self.web.insert(format!("{host}:{port}"), site);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_spelled_as_tailscaled_reads_them() {
        let handlers = [("/api".to_owned(), Handler::Proxy("http://10.96.0.7:8080/api".into()))].into();
        let mut config = Config::default();
        config.listen(443, Listener::Https(true), Site { handlers }, true);
        assert_eq!(
            serde_json::to_string(&config).unwrap(),
            r#"{"TCP":{"443":{"HTTPS":true}},"Web":{"${TS_CERT_DOMAIN}:443":{"Handlers":{"/api":{"Proxy":"http://10.96.0.7:8080/api"}}}},"AllowFunnel":{"${TS_CERT_DOMAIN}:443":true}}"#
        );
    }
}
