//! The OAuth scopes that Tailspan needs, and what a token says of them.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    AuthKeys,
    Devices,
    Services,
}

impl Scope {
    pub(crate) const fn name(self) -> &'static str {
        match self {
            Self::AuthKeys => "auth_keys",
            Self::Devices => "devices:core",
            Self::Services => "services",
        }
    }

    /// A list that needs this scope, if only for reading.
    pub(crate) fn list(self) -> (&'static str, &'static str) {
        match self {
            Self::AuthKeys => ("list_keys", "/api/v2/tailnet/-/keys"),
            Self::Devices => ("list_devices", "/api/v2/tailnet/-/devices"),
            Self::Services => ("list_services", "/api/v2/tailnet/-/vip-services"),
        }
    }

    /// Whether a token with these space-separated scopes may write. `None` if they do not tell: a server need not
    /// name them, and may have other names for them.
    pub(crate) fn is_writable_with(self, granted: &str) -> Option<bool> {
        // Older OAuth clients have one scope for devices and their keys.
        let names = [self.name(), "all", if self == Self::Services { "all" } else { "devices" }];
        let has = |suffix| {
            granted.split_whitespace().filter_map(|it| it.strip_suffix(suffix)).any(|it| names.contains(&it))
        };
        has("").then_some(true).or(has(":read").then_some(false))
    }
}
