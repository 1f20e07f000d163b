//! A client for the Tailscale and Headscale APIs.
