//! From routes to a serve config. A proxy of the parent's own and a group serve them alike.

use std::collections::BTreeSet;

use tailspan_formats::serve::{Config, Handler, Listener, REDIRECT_TO_HTTPS, Site};

use super::paths::{self, Route};

/// What port 80 does.
#[derive(Default)]
pub enum PlainHttp {
    #[default]
    Closed,
    Serves,
    Redirects,
}

#[derive(Default)]
pub struct RouteTable<'a> {
    pub routes: Vec<Route<'a>>,
    /// Exact paths that stay prefixes.
    pub adopted: BTreeSet<&'a str>,
    pub plain_http: PlainHttp,
    pub funnel: bool,
}

impl RouteTable<'_> {
    /// The value for [`paths::record_adopted`].
    pub fn record(&self) -> String {
        paths::record(&self.adopted)
    }

    /// For a proxy of the parent's own.
    pub fn serve_config(&self) -> Config {
        let mut config = Config::default();
        for (port, listener, site) in self.listeners() {
            config.listen(port, listener, site, self.funnel);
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
        let backends = paths::site(&self.routes, &self.adopted);
        let redirect =
            |route: &Route| (route.path.to_owned(), Handler::Redirect(REDIRECT_TO_HTTPS.to_owned()));
        let plain = match self.plain_http {
            PlainHttp::Closed => None,
            PlainHttp::Serves => Some(backends.clone()),
            PlainHttp::Redirects => Some(Site { handlers: self.routes.iter().map(redirect).collect() }),
        };
        [(443, Listener::Https(true), backends)]
            .into_iter()
            .chain(plain.map(|site| (80, Listener::Http(true), site)))
            .collect()
    }
}
