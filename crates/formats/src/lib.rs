//! The files that proxies and nameservers read and write. No I/O happens here.

pub mod api_server;
pub mod egress;
pub mod ingress;
pub mod predecessors;
pub mod recorder;
pub mod records;
pub mod serve;
pub mod tailnet_status;
pub mod tailscaled;
