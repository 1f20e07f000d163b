//! ProxyGroups.

mod api_server;
mod controller;
mod ingress_config;
mod readiness_gate;
