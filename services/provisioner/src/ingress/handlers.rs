//! From an Ingress's rules to a serve config. A proxy of its own and a group read the rules alike.

use std::collections::BTreeSet;

use tailspan_formats::serve::{CERT_DOMAIN, Config, Handler, Listener, REDIRECT_TO_HTTPS, Site};
use tailspan_proto::{Ingress, IngressBackend, IngressRule, Kinded};
use tailspan_reconcile::{Event, Scope};

use super::{
    backend, hostname,
    paths::{self, Path, Served},
};

const MAX_EVENTS: usize = 20;
const INVALID_BACKEND: &str = "InvalidIngressBackend";

/// What an Ingress asks for, and what to say about the paths that cannot have it.
pub struct Handlers<'a> {
    ingress: &'a Ingress,
    paths: Vec<Path<'a>>,
    /// Exact paths that stay prefixes.
    adopted: BTreeSet<&'a str>,
    /// Some path has a backend, so a proxy has something to do.
    pub has_backend: bool,
    pub notices: Vec<Event>,
    /// Each backend is warned of once, however many paths lead to it.
    warned_of: BTreeSet<String>,
}

impl<'a> Handlers<'a> {
    /// `tailnet` is the tailnet's domain, which is unknown until a proxy has logged in.
    pub fn of(scope: &Scope, ingress: &'a Ingress, tailnet: Option<&str>, served: Option<&Served>) -> Self {
        let mut handlers = Self {
            ingress,
            paths: Vec::new(),
            adopted: BTreeSet::new(),
            has_backend: false,
            notices: Vec::new(),
            warned_of: BTreeSet::new(),
        };
        if let Some(backend) = &ingress.default_backend {
            let field = "spec.defaultBackend".to_owned();
            let backend = handlers.resolve(scope, &field, "/", backend);
            handlers.paths.push(Path { field, text: "/", is_exact: false, backend });
        }
        for (index, rule) in ingress.rules.iter().enumerate() {
            let field = format!("spec.rules[{index}]");
            match is_for_this_name(ingress, tailnet, rule) {
                Ok(is_certain) => handlers.add_rule(scope, &field, rule, is_certain),
                Err(why) => handlers.warn(INVALID_BACKEND, format!("{field} is skipped: {why}")),
            }
        }
        handlers.adopted = served.map(|served| served.adopted(&handlers.paths)).unwrap_or_default();
        handlers.warn_of_inexact_paths();
        handlers.notices.truncate(MAX_EVENTS);
        handlers
    }

    /// The paths of a rule that may turn out to be for another name answer with an error until that is known.
    fn add_rule(&mut self, scope: &Scope, field: &str, rule: &'a IngressRule, is_certain: bool) {
        for (index, path) in rule.paths.iter().enumerate() {
            let field = format!("{field}.http.paths[{index}]");
            if path.path.is_empty() {
                let message = format!("{field} has no path, so it serves /");
                self.notices.push(Event::normal(self.ingress, "PathUndefined", message));
            }
            let text = if path.path.is_empty() { "/" } else { &path.path };
            let backend = self.resolve(scope, &field, text, &path.backend.clone().unwrap_or_default());
            // The proxy would expand this even in the key of a handler that only refuses.
            if !text.contains(CERT_DOMAIN) {
                let (is_exact, backend) = (path.path_type == "Exact", backend.filter(|_| is_certain));
                self.paths.push(Path { field, text, is_exact, backend });
            }
        }
    }

    fn resolve(
        &mut self,
        scope: &Scope,
        field: &str,
        path: &str,
        backend: &IngressBackend,
    ) -> Option<String> {
        let destination = match path.contains("${") {
            // The proxy would expand a variable in the path, where the user meant text.
            true => Err("a path cannot contain \"${\"".to_owned()),
            false => backend::resolve(scope, &self.ingress.meta().namespace, backend),
        };
        let destination = destination
            .map_err(|why| self.warn(INVALID_BACKEND, format!("{field} is not served: {why}")))
            .ok()?;
        if let Some((reason, message)) = destination.warning
            && self.warned_of.insert(message.clone())
        {
            self.warn(reason, format!("{field}: {message}"));
        }
        self.has_backend = true;
        Some(destination.url)
    }

    fn warn_of_inexact_paths(&mut self) {
        let site = paths::site(&self.paths, &self.adopted);
        for Path { field, text, backend, .. } in self.paths.iter().filter(|path| path.is_exact) {
            let message = if self.adopted.contains(text) {
                "pathType Exact is still served as Prefix, as it was when Tailspan took the Ingress over; set \
                 pathType to Prefix, and back to Exact if longer paths are not to match"
            } else if !paths::can_be_exact(text)
                && site.handler_for(text).and_then(Handler::backend) != backend.as_deref()
            {
                "the path is not served, as the proxy cannot match one that ends in a slash exactly; remove the \
                 slash, or use pathType Prefix"
            } else {
                continue;
            };
            let message = format!("{field}: {message}");
            self.notices.push(Event::warning(self.ingress, "UnsupportedPathTypeExact", message));
        }
    }

    fn warn(&mut self, reason: &str, message: String) {
        self.notices.push(Event::warning(self.ingress, reason, message));
    }

    /// The value for [`paths::EXACT_AS_PREFIX`].
    pub fn record(&self) -> String {
        paths::record(&self.adopted)
    }

    /// For a proxy of the Ingress's own.
    pub fn serve_config(&self) -> Config {
        let mut config = Config::default();
        for (port, listener, site) in self.listeners() {
            config.listen(port, listener, site, self.ingress.funnel);
        }
        config
    }

    /// For a Tailscale Service, which has a name of its own and no Funnel.
    pub fn service_config(&self, domain: &str) -> Config {
        let mut config = Config::default();
        for (port, listener, site) in self.listeners() {
            config.listen_as(domain, port, listener, site);
        }
        config
    }

    fn listeners(&self) -> Vec<(u16, Listener, Site)> {
        let backends = paths::site(&self.paths, &self.adopted);
        let mut listeners = vec![(443, Listener::Https(true), backends.clone())];
        if self.ingress.http_endpoint {
            listeners.push((80, Listener::Http(true), backends));
        } else if self.ingress.http_redirect {
            let redirect =
                |path: &Path| (path.text.to_owned(), Handler::Redirect(REDIRECT_TO_HTTPS.to_owned()));
            listeners.push((
                80,
                Listener::Http(true),
                Site { handlers: self.paths.iter().map(redirect).collect() },
            ));
        }
        listeners
    }
}

/// `Ok(false)` if that depends on the tailnet's domain, which is unknown. An error says why the rule is not.
fn is_for_this_name(ingress: &Ingress, tailnet: Option<&str>, rule: &IngressRule) -> Result<bool, String> {
    let host = &rule.host;
    let domain =
        host.split_once('.').filter(|(name, _)| *name == hostname(ingress)).map(|(_, domain)| domain);
    match ingress.tls_hosts.first() {
        _ if rule.paths.is_empty() => Err("it has no http.paths; add some, or remove the rule".to_owned()),
        first if host.is_empty() || first == Some(host) => Ok(true),
        _ if domain.is_some() && (tailnet.is_none() || tailnet == domain) => Ok(tailnet.is_some()),
        None => {
            Err(format!("to serve host {host:?}, add it to spec.tls[0].hosts, or remove host from the rule"))
        }
        Some(served) => Err(format!(
            "its host is {host:?}, and an Ingress serves only the first of its tls.hosts, {served:?}"
        )),
    }
}
