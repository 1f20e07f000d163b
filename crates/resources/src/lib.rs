//! The tailscale.com custom resources, and the names of labels, annotations and conditions.
