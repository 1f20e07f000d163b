//! The suffix under which the cluster's Services have their names.

const DEFAULT: &str = "cluster.local";

#[derive(clap::Args, Clone, Debug, Default)]
#[group(id = "domain")]
pub struct Domain {
    /// The cluster's DNS domain [default: from the Pod's search list, else cluster.local]
    #[arg(long, env = "TAILSPAN_CLUSTER_DOMAIN")]
    pub cluster_domain: Option<String>,
}

impl Domain {
    pub fn resolve(&self, namespace: &str) -> String {
        let given =
            self.cluster_domain.as_deref().map(|domain| domain.trim().trim_matches('.').to_ascii_lowercase());
        (given.filter(|domain| !domain.is_empty()))
            .or_else(|| from_search_list(&std::fs::read("/etc/resolv.conf").ok()?, namespace))
            .unwrap_or_else(|| DEFAULT.to_owned())
    }
}

/// The kubelet starts a Pod's search list with its namespace, then all Services, then the domain.
fn from_search_list(resolv_conf: &[u8], namespace: &str) -> Option<String> {
    let (config, _errors) = resolv_conf::Config::parse_with_errors(resolv_conf);
    let search: Vec<_> = config.get_search()?.iter().map(|suffix| suffix.trim_end_matches('.')).collect();
    let [own, services, domain, ..] = search[..] else { return None };
    (own == format!("{namespace}.svc.{domain}") && services == format!("svc.{domain}"))
        .then(|| domain.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_kubelets_search_list_names_the_domain() {
        let in_a_pod = b"search ts.svc.k8s.example svc.k8s.example k8s.example lan\noptions ndots:5\n";
        assert_eq!(from_search_list(in_a_pod, "ts").as_deref(), Some("k8s.example"));
        assert_eq!(from_search_list(in_a_pod, "other"), None);
        assert_eq!(from_search_list(b"search a.example b.example c.example\n", "ts"), None);
    }
}
