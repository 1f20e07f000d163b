//! From an Ingress's rules to a serve config.

use std::{
    collections::BTreeMap,
    net::{IpAddr, SocketAddr},
};

use tailspan_formats::serve::{Config, Handler, Listener, REDIRECT_TO_HTTPS, Site};
use tailspan_proto::{Backend, Ingress, IngressBackend, IngressPath, IngressRule};
use tailspan_reconcile::Event;

const MAX_EVENTS: usize = 20;

/// The paths that can be served, and what to say about the rest.
pub struct Handlers<'a> {
    ingress: &'a Ingress,
    targets: BTreeMap<String, String>,
    pub notices: Vec<Event>,
}

impl<'a> Handlers<'a> {
    pub fn of(ingress: &'a Ingress, find: impl Fn(&str) -> Option<&'a Backend>) -> Self {
        Self::under(ingress, None, find)
    }

    /// A rule's host may also be `domain`, where the full name is known beforehand.
    pub fn under(
        ingress: &'a Ingress,
        domain: Option<&str>,
        find: impl Fn(&str) -> Option<&'a Backend>,
    ) -> Self {
        let mut handlers = Self { ingress, targets: BTreeMap::new(), notices: Vec::new() };
        if let Some(backend) = &ingress.default_backend {
            handlers.add("spec.defaultBackend", "/", address(backend, &find));
        }
        for (index, rule) in ingress.rules.iter().enumerate() {
            let field = format!("spec.rules[{index}]");
            if let Some(reason) = unservable(ingress, domain, rule) {
                handlers.skip(&field, &reason);
                continue;
            }
            for (index, path) in rule.paths.iter().enumerate() {
                let field = format!("{field}.http.paths[{index}]");
                handlers.notices.extend(path_notice(ingress, &field, path));
                let prefix = if path.path.is_empty() { "/" } else { &path.path };
                handlers.add(&field, prefix, address(&path.backend.clone().unwrap_or_default(), &find));
            }
        }
        handlers.notices.truncate(MAX_EVENTS);
        handlers
    }

    fn add(&mut self, field: &str, prefix: &str, address: Result<String, String>) {
        // The proxy would expand a variable in the path, where the user meant text.
        let address = address.and_then(|address| {
            if prefix.contains("${") { Err("a path cannot contain \"${\"".to_owned()) } else { Ok(address) }
        });
        match address {
            Ok(address) => drop(self.targets.insert(prefix.to_owned(), format!("{address}{prefix}"))),
            Err(reason) => self.skip(field, &reason),
        }
    }

    fn skip(&mut self, field: &str, reason: &str) {
        self.notices.push(Event::warning(
            self.ingress,
            "InvalidIngressBackend",
            format!("{field} is skipped: {reason}"),
        ));
    }

    /// `None` if there is nothing to serve.
    pub fn serve_config(&self) -> Option<Config> {
        let mut config = Config::default();
        for (port, listener, site) in self.listeners()? {
            config.listen(port, listener, site, self.ingress.funnel);
        }
        Some(config)
    }

    /// The same for a Tailscale Service, which has a name of its own and no Funnel.
    pub fn service_config(&self, domain: &str) -> Option<Config> {
        let mut config = Config::default();
        for (port, listener, site) in self.listeners()? {
            config.listen_as(domain, port, listener, site);
        }
        Some(config)
    }

    fn listeners(&self) -> Option<Vec<(u16, Listener, Site)>> {
        let site = |handler: fn(&String) -> Handler| Site {
            handlers: self.targets.iter().map(|(prefix, target)| (prefix.clone(), handler(target))).collect(),
        };
        let backends = site(|target| Handler::Proxy(target.clone()));
        let mut listeners = vec![(443, Listener::Https(true), backends.clone())];
        if self.ingress.http_endpoint {
            listeners.push((80, Listener::Http(true), backends));
        } else if self.ingress.http_redirect {
            listeners.push((
                80,
                Listener::Http(true),
                site(|_| Handler::Redirect(REDIRECT_TO_HTTPS.to_owned())),
            ));
        }
        (!self.targets.is_empty()).then_some(listeners)
    }
}

fn unservable(ingress: &Ingress, domain: Option<&str>, rule: &IngressRule) -> Option<String> {
    let host = &rule.host;
    match ingress.tls_hosts.first() {
        _ if rule.paths.is_empty() => Some("it has no http.paths; add some, or remove the rule".to_owned()),
        _ if host.is_empty() || domain == Some(host) => None,
        None => {
            Some(format!("to serve host {host:?}, add it to spec.tls[0].hosts, or remove host from the rule"))
        }
        Some(served) if served != host => Some(format!(
            "its host is {host:?}, and an Ingress serves only the first of its tls.hosts, {served:?}"
        )),
        Some(_) => None,
    }
}

fn path_notice(ingress: &Ingress, field: &str, path: &IngressPath) -> Option<Event> {
    if path.path_type == "Exact" {
        let message = format!("{field}: pathType Exact is served as Prefix, so longer paths match too");
        Some(Event::warning(ingress, "UnsupportedPathTypeExact", message))
    } else {
        path.path
            .is_empty()
            .then(|| Event::normal(ingress, "PathUndefined", format!("{field} has no path, so it serves /")))
    }
}

/// The backend's URL without a path, or why it has none.
fn address<'a>(
    backend: &IngressBackend,
    find: impl Fn(&str) -> Option<&'a Backend>,
) -> Result<String, String> {
    let IngressBackend { service: name, port_name, port_number } = backend;
    if name.is_empty() {
        return Err("its backend must be a Service".to_owned());
    }
    let service = find(name).ok_or_else(|| format!("Service {name} does not exist in this namespace"))?;
    let ip: IpAddr = service.cluster_ip.parse().map_err(|_| {
        format!("Service {name} has no cluster IP; a headless or ExternalName Service cannot be a backend")
    })?;
    let port = match port_name.as_str() {
        "" => Some(*port_number),
        wanted => service.ports.iter().find(|port| port.name == wanted).map(|port| port.port),
    };
    let port = port
        .and_then(|port| u16::try_from(port).ok())
        .ok_or_else(|| format!("Service {name} has no port named {port_name:?}"))?;
    let scheme = if port == 443 || port_name == "https" { "https+insecure" } else { "http" };
    Ok(format!("{scheme}://{}", SocketAddr::new(ip, port)))
}
