//! The ServiceAccounts that may subscribe, and the kinds that each one gets.

use tailspan_proto::Kind;
use tonic::Status;

#[derive(Debug, PartialEq)]
pub struct Account {
    pub name: &'static str,
    kinds: &'static [Kind],
}

const ACCOUNTS: &[Account] = &[
    Account {
        name: "tailspan-egress",
        kinds: &[
            Kind::Service,
            Kind::ProxyGroup,
            Kind::ManagedService,
            Kind::EndpointSlice,
            Kind::Pod,
            Kind::EgressReport,
            Kind::EgressConfig,
        ],
    },
    Account {
        name: "tailspan-dns",
        kinds: &[
            Kind::Service,
            Kind::Ingress,
            Kind::DnsConfig,
            Kind::ManagedService,
            Kind::EndpointSlice,
            Kind::Pod,
            Kind::DnsRecords,
            Kind::Deployment,
            Kind::ServiceAccount,
            Kind::DisruptionBudget,
            Kind::Claim,
        ],
    },
    // It may read every Secret in the namespace, so holding a kind back from it would protect nothing.
    Account { name: "tailspan-provisioner", kinds: Kind::ALL },
    Account { name: "nameserver", kinds: &[Kind::DnsRecords] },
];

impl Account {
    /// The account that a Kubernetes user name stands for, if it is one of ours in `namespace`.
    pub fn of(user: &str, namespace: &str) -> Option<&'static Self> {
        let name = user.strip_prefix("system:serviceaccount:")?.strip_prefix(namespace)?.strip_prefix(':')?;
        ACCOUNTS.iter().find(|account| account.name == name)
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
        let allowed = ACCOUNTS.iter().filter(|account| account.check(&[Kind::ProxySecret]).is_ok());
        assert_eq!(allowed.map(|account| account.name).collect::<Vec<_>>(), ["tailspan-provisioner"]);
    }
}
