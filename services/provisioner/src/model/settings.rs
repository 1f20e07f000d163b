//! What applies to every proxy. The variables without TAILSPAN_ are those of the Tailscale operator.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Context, ensure};

const DEFAULT_LOGIN_SERVER: &str = "https://controlplane.tailscale.com";
const FIREWALL_MODES: [&str; 3] = ["auto", "iptables", "nftables"];
/// The version of the proxies that this release was tested with.
const PROXY_VERSION: &str = "v1.102.3";

/// Charts render an unset value as an empty one, so the defaults are applied later, by [`Args::resolve`].
#[derive(clap::Args, Clone, Debug, Default)]
#[group(id = "proxies")]
pub struct Args {
    /// The proxies' image [default: tailscale/tailscale:v1.102.3]
    #[arg(long, env = "PROXY_IMAGE", value_name = "IMAGE")]
    pub proxy_image: Option<String>,
    /// The image of API server proxies [default: tailscale/k8s-proxy:v1.102.3]
    #[arg(long, env = "K8S_PROXY_IMAGE", value_name = "IMAGE")]
    pub k8s_proxy_image: Option<String>,
    /// An image with /usr/local/bin/tailspan, which a group that stands in for the Tailscale operator's device runs
    #[arg(long, env = "TAILSPAN_FORWARDER_IMAGE", value_name = "IMAGE")]
    pub forwarder_image: Option<String>,
    /// The Secret in which the Tailscale operator kept its own device [default: operator]
    #[arg(long, env = "OPERATOR_SECRET", value_name = "NAME")]
    pub operator_secret: Option<String>,
    /// Let ingress groups share one ACME account for each tailnet [default: false]
    #[arg(long, env = "OPERATOR_SHARED_ACME_ACCOUNT_KEY", value_name = "BOOL")]
    pub shared_acme_account_key: Option<String>,
    /// Secrets with which to pull the proxies' images, comma-separated. They go on each proxy's ServiceAccount
    #[arg(long, env = "TAILSPAN_PROXY_PULL_SECRETS", value_name = "NAME", value_delimiter = ',')]
    pub proxy_pull_secrets: Vec<String>,
    /// Stands for this cluster among the owners of a Tailscale Service [default: kept in a Secret]
    #[arg(long, env = "TAILSPAN_OWNER_ID", value_name = "ID")]
    pub owner_id: Option<String>,
    /// Comma-separated tags for devices whose parent names none [default: tag:k8s]
    #[arg(long, env = "PROXY_TAGS", value_name = "TAGS")]
    pub proxy_tags: Option<String>,
    /// Run proxies without privileges, unless their parent or its ProxyClass says otherwise [default: false]
    #[arg(long, env = "TAILSPAN_PROXY_USERSPACE", value_name = "BOOL")]
    pub proxy_userspace: Option<String>,
    /// Make new devices ephemeral, unless their parent or its ProxyClass says otherwise [default: false]
    #[arg(long, env = "TAILSPAN_PROXY_EPHEMERAL", value_name = "BOOL")]
    pub proxy_ephemeral: Option<String>,
    /// A tag that every device of this installation gets, and that no other installation may use
    #[arg(long, env = "TAILSPAN_INSTALLATION_TAG", value_name = "TAG")]
    pub installation_tag: Option<String>,
    /// Comma-separated tags of earlier installations, whose dead devices give up their names to this one
    #[arg(long, env = "TAILSPAN_PREDECESSORS", value_name = "TAGS")]
    pub predecessors: Option<String>,
    /// auto, iptables or nftables. With auto, new egress groups use nftables [default: auto]
    #[arg(long, env = "PROXY_FIREWALL_MODE", value_name = "MODE")]
    pub proxy_firewall_mode: Option<String>,
    /// The ProxyClass of Services, Ingresses and ProxyGroups that name none
    #[arg(long, env = "PROXY_DEFAULT_CLASS", value_name = "NAME")]
    pub proxy_default_class: Option<String>,
    /// The PriorityClass of proxies whose ProxyClass names none
    #[arg(long, env = "PROXY_PRIORITY_CLASS_NAME", value_name = "NAME")]
    pub proxy_priority_class_name: Option<String>,
    /// The ingressClassName to serve [default: tailscale]
    #[arg(long, env = "OPERATOR_INGRESS_CLASS_NAME", value_name = "NAME")]
    pub ingress_class_name: Option<String>,
    /// Also serve LoadBalancer Services that name no class [default: false]
    #[arg(long, env = "OPERATOR_DEFAULT_LOAD_BALANCER", value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    pub default_load_balancer: Option<String>,
    /// Give proxies with several replicas a PodDisruptionBudget [default: true]
    #[arg(long, env = "TAILSPAN_DISRUPTION_BUDGETS", value_name = "BOOL")]
    pub disruption_budgets: Option<String>,
    /// Write the admission policies that enforce ProxyGroupPolicies [default: true]
    #[arg(long, env = "TAILSPAN_ENFORCE_POLICIES", value_name = "BOOL")]
    pub enforce_policies: Option<String>,
    /// How often the tailnet is read for lost devices, edited Services and moved names [default: 1m]
    #[arg(long, env = "TAILSPAN_TAILNET_CHECK_INTERVAL", value_name = "DURATION")]
    pub tailnet_check_interval: Option<String>,
    /// Set by Kubernetes. Its family is that of each Pod's first address
    #[arg(long, env = "KUBERNETES_SERVICE_HOST", hide = true)]
    pub api_server_address: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub namespace: String,
    /// This replica is on the canary track. A shadow plans as stable does.
    pub is_canary: bool,
    pub version: &'static str,
    /// The UID of the namespace kube-system, which a restore does not carry over. Empty until it has been read.
    pub cluster_id: String,
    pub cluster_domain: String,
    pub login_server: String,
    /// The user has named the login server, as opposed to leaving it to the default.
    pub names_login_server: bool,
    pub image: Image,
    pub api_server_image: Image,
    pub recorder_image: Image,
    /// Empty if none is set.
    pub forwarder_image: String,
    pub operator_secret: String,
    pub shares_acme_account: bool,
    /// The most requests a second to each Tailnet's API, as it was given.
    pub tailnet_rate: Option<String>,
    pub pull_secrets: Vec<String>,
    /// Empty if it is to be looked up.
    pub owner_id: String,
    pub tags: Vec<String>,
    pub installation_tag: Option<String>,
    /// With the installation's own, as it succeeds whatever had that before.
    pub predecessor_tags: BTreeSet<String>,
    pub userspace: bool,
    pub ephemeral: bool,
    pub firewall_mode: String,
    /// Empty for none.
    pub default_class: String,
    pub priority_class: Option<String>,
    pub ingress_class: String,
    pub default_load_balancer: bool,
    pub disruption_budgets: bool,
    pub enforces_policies: bool,
    pub ipv6_pods: bool,
    pub check_interval: Duration,
}

impl Settings {
    /// The tags of a parent that names `own`, which may be none.
    pub fn tags_for(&self, own: &[String]) -> Vec<String> {
        if own.is_empty() { &self.tags } else { own }.to_vec()
    }

    /// These settings for the devices of a Tailnet. Its login server is Tailscale's if `url` is empty.
    pub fn with_login_server(&self, url: &str) -> Self {
        let login_server = if url.is_empty() { DEFAULT_LOGIN_SERVER } else { url }.to_owned();
        Self { login_server, names_login_server: true, ..self.clone() }
    }

    /// How annotations name this replica, such as `canary/0.2.0`.
    pub fn track_and_version(&self) -> String {
        format!("{}/{}", if self.is_canary { "canary" } else { "stable" }, self.version)
    }
}

#[derive(Clone, Debug)]
pub struct Image {
    pub name: String,
    /// The repository, if the user has named no image.
    default_repository: Option<&'static str>,
    /// Any tag of that repository stays. A new image would cost a recorder the recordings in its Pod.
    keeps_any_tag: bool,
}

impl Image {
    fn new(setting: &Option<String>, repository: &'static str) -> Self {
        let name = or(setting, &format!("{repository}:{PROXY_VERSION}"));
        Self {
            name,
            default_repository: or(setting, "").is_empty().then_some(repository),
            keeps_any_tag: false,
        }
    }

    /// Whether a proxy that runs `live` may keep it: nobody has asked for an image, and `latest` may be newer.
    pub fn stands_for(&self, live: &str) -> bool {
        let tag =
            self.default_repository.and_then(|repository| live.strip_prefix(repository)?.strip_prefix(':'));
        tag.is_some_and(|tag| tag == "latest" || self.keeps_any_tag)
    }
}

impl Args {
    pub const DEFAULT_TAGS: &str = "tag:k8s";
    pub const OPERATOR_SECRET: &str = "operator";

    pub fn resolve(
        &self,
        namespace: &str,
        cluster_domain: &str,
        login_server: Option<&str>,
    ) -> anyhow::Result<Settings> {
        let firewall_mode = or(&self.proxy_firewall_mode, "auto");
        ensure!(
            FIREWALL_MODES.contains(&firewall_mode.as_str()),
            "PROXY_FIREWALL_MODE is {firewall_mode:?}; use auto, iptables or nftables"
        );
        let tags = tailspan_normalize::parse_tags(&or(&self.proxy_tags, Self::DEFAULT_TAGS));
        let mut own_tags = optional_tags("TAILSPAN_INSTALLATION_TAG", &self.installation_tag)?;
        ensure!(own_tags.len() <= 1, "TAILSPAN_INSTALLATION_TAG names several tags; name one");
        let mut predecessor_tags = optional_tags("TAILSPAN_PREDECESSORS", &self.predecessors)?;
        predecessor_tags.extend(own_tags.clone());
        let interval = or(&self.tailnet_check_interval, "1m");
        let check_interval = (humantime::parse_duration(&interval).ok())
            .filter(|interval| (Duration::from_secs(1)..=Duration::from_secs(86_400)).contains(interval))
            .with_context(|| {
                format!("TAILSPAN_TAILNET_CHECK_INTERVAL is {interval:?}; use 1s to 24h, such as 1m")
            })?;
        let pull_secrets =
            self.proxy_pull_secrets.iter().map(|name| name.trim()).filter(|name| !name.is_empty());
        Ok(Settings {
            check_interval,
            namespace: namespace.to_owned(),
            is_canary: false,
            version: env!("CARGO_PKG_VERSION"),
            cluster_id: String::new(),
            cluster_domain: cluster_domain.to_owned(),
            login_server: login_server.unwrap_or(DEFAULT_LOGIN_SERVER).to_owned(),
            names_login_server: login_server.is_some(),
            image: Image::new(&self.proxy_image, "tailscale/tailscale"),
            api_server_image: Image::new(&self.k8s_proxy_image, "tailscale/k8s-proxy"),
            recorder_image: Image { keeps_any_tag: true, ..Image::new(&None, "tailscale/tsrecorder") },
            forwarder_image: or(&self.forwarder_image, ""),
            operator_secret: or(&self.operator_secret, Self::OPERATOR_SECRET),
            shares_acme_account: switch(
                "OPERATOR_SHARED_ACME_ACCOUNT_KEY",
                &self.shared_acme_account_key,
                false,
            ),
            tailnet_rate: None,
            pull_secrets: pull_secrets.map(str::to_owned).collect(),
            owner_id: or(&self.owner_id, ""),
            tags: tags.map_err(|problem| anyhow::anyhow!("PROXY_TAGS: {problem}"))?,
            installation_tag: own_tags.pop_first(),
            predecessor_tags,
            userspace: strict_switch("TAILSPAN_PROXY_USERSPACE", &self.proxy_userspace)?,
            ephemeral: strict_switch("TAILSPAN_PROXY_EPHEMERAL", &self.proxy_ephemeral)?,
            firewall_mode,
            default_class: or(&self.proxy_default_class, ""),
            priority_class: Some(or(&self.proxy_priority_class_name, "")).filter(|name| !name.is_empty()),
            ingress_class: or(&self.ingress_class_name, "tailscale"),
            default_load_balancer: switch(
                "OPERATOR_DEFAULT_LOAD_BALANCER",
                &self.default_load_balancer,
                false,
            ),
            disruption_budgets: switch("TAILSPAN_DISRUPTION_BUDGETS", &self.disruption_budgets, true),
            enforces_policies: switch("TAILSPAN_ENFORCE_POLICIES", &self.enforce_policies, true),
            ipv6_pods: matches!(or(&self.api_server_address, "").parse(), Ok(IpAddr::V6(_))),
        })
    }
}

fn or(value: &Option<String>, default: &str) -> String {
    value.as_deref().map(str::trim).filter(|value| !value.is_empty()).unwrap_or(default).to_owned()
}

fn optional_tags(name: &str, value: &Option<String>) -> anyhow::Result<BTreeSet<String>> {
    match or(value, "").as_str() {
        "" => Ok(BTreeSet::new()),
        list => tailspan_normalize::parse_tags(list)
            .map(BTreeSet::from_iter)
            .map_err(|problem| anyhow::anyhow!("{name}: {problem}")),
    }
}

/// For one that is off by default, and whose mistyping would restart proxies or give them privileges.
fn strict_switch(name: &str, value: &Option<String>) -> anyhow::Result<bool> {
    let text = or(value, "false");
    text.to_ascii_lowercase().parse().ok().with_context(|| format!("{name} is {text:?}; use true or false"))
}

/// Another spelling is not guessed at, since it could expose Services.
fn switch(name: &str, value: &Option<String>, default: bool) -> bool {
    or(value, &default.to_string()).parse().unwrap_or_else(|_| {
        tracing::warn!("{name} is neither \"true\" nor \"false\", so it stays {default}");
        default
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(args: Args) -> anyhow::Result<Settings> {
        args.resolve("tailscale", "cluster.local", None)
    }

    #[test]
    fn empty_variables_count_as_unset() {
        let empty = Some(String::new());
        let args = Args {
            proxy_tags: empty.clone(),
            proxy_firewall_mode: empty.clone(),
            disruption_budgets: empty,
            ..Args::default()
        };
        let settings = resolve(args).unwrap();
        assert_eq!((settings.tags, settings.firewall_mode.as_str()), (vec!["tag:k8s".to_owned()], "auto"));
        assert!(settings.disruption_budgets);
    }

    #[test]
    fn default_tags_are_trimmed_and_checked() {
        let tags = |text: &str| {
            resolve(Args { proxy_tags: Some(text.into()), ..Args::default() }).map(|all| all.tags)
        };
        assert_eq!(tags("tag:a, tag:b,").unwrap(), ["tag:a", "tag:b"]);
        assert!(tags("k8s").unwrap_err().to_string().starts_with("PROXY_TAGS"));
    }

    #[test]
    fn an_unknown_firewall_mode_is_refused_by_name() {
        let error =
            resolve(Args { proxy_firewall_mode: Some("ipvs".into()), ..Args::default() }).unwrap_err();
        assert!(error.to_string().contains("PROXY_FIREWALL_MODE"));
    }

    #[test]
    fn only_true_turns_on_the_default_load_balancer() {
        let on = |text: &str| {
            resolve(Args { default_load_balancer: Some(text.into()), ..Args::default() }).unwrap()
        };
        assert!(on("true").default_load_balancer);
        assert!(!on("True").default_load_balancer);
    }
}
