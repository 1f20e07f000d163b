//! The client against a loopback server that accepts exactly the requests that each test scripts.

#![allow(clippy::unwrap_used, clippy::panic)]

mod credentials;
mod failures;
mod further;
mod headscale;
mod script;
mod services;
mod tailscale;
