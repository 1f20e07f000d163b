//! Which tailnet has a parent's devices, and whether it can be used.

use tailspan_formats::tailnet_status as status;
use tailspan_proto::{self as proto, ConfigMap, Kinded, Meta, Parent, Problem, ProxyGroup, ProxySecret};
use tailspan_reconcile::{IndexKey, NotReady, Scope};
use tailspan_resources::names;

use super::annotations::OWN_TAGS;

/// The reason given for a parent whose Tailnet cannot be used.
pub const NO_TAILNET: &str = "TailnetNotReady";
/// The reasons for which a Tailnet's credentials are not even tried, or not believed.
pub const INVALID_SECRET: &str = "InvalidSecret";
pub const TAILNET_CHANGED: &str = "TailnetChanged";

/// Chooses the credentials of a call. A call for one tailnet never falls back to another.
#[derive(Clone, Debug, PartialEq)]
pub enum Tailnet {
    Default,
    Named(Box<Access>),
    Unavailable { name: String, cause: NotReady },
}

/// How to reach the tailnet of a Tailnet resource.
#[derive(Clone, Debug, PartialEq)]
pub struct Access {
    pub name: String,
    pub login_url: String,
    pub secret_name: String,
    pub is_deleting: bool,
    /// `None` until its credentials have worked once.
    pub accepted: Option<Accepted>,
}

/// What the Tailnet was when it was last shown to have its devices. Proxies follow this, and not an edit.
#[derive(Clone, Debug, PartialEq)]
pub struct Accepted {
    pub login_server: String,
    pub fingerprint: String,
}

impl Access {
    pub fn of(scope: &Scope, tailnet: &proto::Tailnet) -> Self {
        let accepted = |it: &ConfigMap| {
            let (login_server, fingerprint) =
                it.data.get(status::LOGIN_SERVER).zip(it.data.get(status::FINGERPRINT))?;
            Some(Accepted { login_server: login_server.clone(), fingerprint: fingerprint.clone() })
        };
        let Meta { name, deleting, .. } = tailnet.meta();
        Self {
            name: name.clone(),
            login_url: tailnet.login_url.clone(),
            secret_name: tailnet.secret_name.clone(),
            is_deleting: *deleting,
            accepted: scope.select(accepted).child(&names::tailnet_status_name(name)).flatten(),
        }
    }
}

impl Tailnet {
    /// `name` is empty for the default tailnet. Like that one, a Tailnet that has worked stays usable through an
    /// outage, so that only the steps which need its API wait.
    pub fn find(scope: &Scope, name: &str) -> Self {
        if name.is_empty() {
            return Self::Default;
        }
        let unavailable = |cause| Self::Unavailable { name: name.to_owned(), cause };
        let failed = |what: &str| unavailable(NotReady::failed(NO_TAILNET, format!("Tailnet {name} {what}")));
        let Some(tailnet) = scope.get::<proto::Tailnet>("", name) else {
            return failed("does not exist; create it");
        };
        if !tailnet.errors.is_empty() {
            return failed(&format!("is invalid: {}", Problem::join(&tailnet.errors)));
        }
        let access = Access::of(scope, tailnet);
        if access.accepted.is_some() {
            return Self::Named(Box::new(access));
        }
        let found = scope.child::<ConfigMap>(&names::tailnet_status_name(name));
        match found.and_then(|it| it.data.get(status::MESSAGE)) {
            Some(message) => failed(&format!("is not ready: {message}")),
            None => unavailable(NotReady::waiting(format!("waiting for the first check of Tailnet {name}"))),
        }
    }

    /// Empty for the default one.
    pub fn name(&self) -> &str {
        match self {
            Self::Default => "",
            Self::Named(access) => &access.name,
            Self::Unavailable { name, .. } => name,
        }
    }

    /// `None` where the installation's own applies.
    pub fn login_server(&self) -> Option<&str> {
        let Self::Named(access) = self else { return None };
        Some(&access.accepted.as_ref()?.login_server)
    }
}

/// The Tailnet that a child is noted with. Empty for the default one.
pub fn noted(child: &Meta) -> &str {
    child.annotations.get(names::TAILNET).map_or("", String::as_str)
}

/// The Tailnet that has a parent's devices, which is `asked` until there are any. The CRDs stop an edit of
/// `spec.tailnet`, but not its removal, and an orphan has no spec.
///
/// A proxy can write its own state, so that counts last.
pub fn of_parent(scope: &Scope, parent: &Parent, asked: &str) -> String {
    let children = || IndexKey::Parent(parent.clone());
    let records = scope.select(|it: &ConfigMap| noted(it.meta()).to_owned()).by(children());
    let note = |it: &ProxySecret| (it.meta().annotations.contains_key(OWN_TAGS), noted(it.meta()).to_owned());
    let secrets = scope.select(note).by(children());
    let configured = secrets.iter().filter(|(is_configured, _)| *is_configured).map(|(_, name)| name);
    let others = secrets.iter().map(|(_, name)| name).filter(|name| !name.is_empty());
    let mut notes = records.iter().filter(|name| !name.is_empty()).chain(configured).chain(others);
    notes.next().map_or(asked, String::as_str).to_owned()
}

/// The Tailnet on which a group serves its members.
pub fn of_group(scope: &Scope, group: &str) -> String {
    let asked = scope.select(|it: &ProxyGroup| it.tailnet.clone()).get("", group);
    of_parent(scope, &Parent::group(group), &asked.unwrap_or_default())
}
