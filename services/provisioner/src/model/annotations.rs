//! Annotations that more than one module reads. They are stored in clusters, so none may change.

/// On a config Secret: the ID of its auth key, by which that can be revoked.
pub const KEY_ID: &str = "tailspan.io/auth-key-id";
pub const KEY_EXPIRES: &str = "tailspan.io/auth-key-expires";
/// On a config Secret: the parent's own tags when the device last got its tags. Empty for the default.
pub const OWN_TAGS: &str = "tailspan.io/tags";
/// On a state Secret: the device is being deleted.
pub const RETIRED: &str = "tailspan.io/retired";
/// On a Secret or ConfigMap: when it last changed in a way that a running proxy should hear of.
pub const CHANGED: &str = "tailspan.io/config-changed";
/// On the Pod of a proxy that forwards to a MagicDNS name.
pub const TARGET_NAME: &str = "tailscale.com/operator-last-set-ts-tailnet-target-fqdn";
