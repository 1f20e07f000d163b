//! Routes Services to tailnet targets through a ProxyGroup.
