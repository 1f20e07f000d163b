//! Tailspan's own ServiceAccounts, and the kinds that each one gets whatever RBAC says.

use tailspan_proto::Kind;
use tailspan_resources::{OwningController, names};
use tonic::Status;

/// Who has subscribed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Caller {
    Own(&'static str),
    /// By its Kubernetes user name.
    Outside(String),
}

impl Caller {
    pub fn name(&self) -> &str {
        match self {
            Self::Own(name) => name,
            Self::Outside(name) => name,
        }
    }
}

#[derive(Debug, PartialEq)]
pub struct Account {
    pub name: &'static str,
    kinds: &'static [Kind],
}

fn accounts() -> impl Iterator<Item = Account> {
    let services = OwningController::ALL.map(|it| Account { name: it.name(), kinds: it.kinds() });
    services.into_iter().chain([Account { name: names::NAMESERVER, kinds: &[Kind::DnsRecords] }])
}

impl Account {
    /// The account that a Kubernetes user name stands for, if it is one of ours in `namespace`.
    pub fn of(user: &str, namespace: &str) -> Option<Self> {
        let name = user.strip_prefix("system:serviceaccount:")?.strip_prefix(namespace)?.strip_prefix(':')?;
        accounts().find(|account| account.name == name)
    }

    /// A request for too much gets nothing: a kind left out in silence could pass for an empty one.
    pub fn check(&self, kinds: &[Kind]) -> Result<(), Status> {
        let denied: Vec<_> =
            kinds.iter().filter(|kind| !self.kinds.contains(kind)).map(|kind| kind.name()).collect();
        if denied.is_empty() {
            return Ok(());
        }
        Err(Status::permission_denied(format!("{} may not subscribe to {}", self.name, denied.join(", "))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_accounts_in_our_namespace_are_known() {
        let name = |user| Account::of(user, "tailscale").map(|account| account.name);
        assert_eq!(name("system:serviceaccount:tailscale:nameserver"), Some("nameserver"));
        assert_eq!(name("system:serviceaccount:tailscale-2:nameserver"), None);
        assert_eq!(name("system:serviceaccount:tailscale:default"), None);
        assert_eq!(name("nameserver"), None);
    }

    #[test]
    fn only_the_provisioner_sees_proxies_secrets() {
        let allowed = accounts().filter(|account| account.check(&[Kind::ProxySecret]).is_ok());
        assert_eq!(allowed.map(|account| account.name).collect::<Vec<_>>(), ["tailspan-provisioner"]);
    }
}
