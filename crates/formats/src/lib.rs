//! The files that proxies and nameservers read and write. No I/O happens here.

pub mod egress;
pub mod records;
pub mod serve;
pub mod tailscaled;
