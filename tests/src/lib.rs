//! Runs Tailspan's real binaries against a real Kubernetes control plane, on loopback and without root.
//!
//! The tailnet, the node and the proxies are simulated. They are written apart from the services and share
//! no format code with them, so that a mistake on one side shows on the other.
//!
//! ```no_run
//! use tailspan_sandbox::{Json, Result, Sandbox};
//!
//! # async fn example() -> Result<()> {
//! let sandbox = Sandbox::start().await?;
//! let target = sandbox.tailnet.add_peer("db", &["100.64.0.9"])?;
//! sandbox.egress_group("out", 2).await?;
//! let service = sandbox.egress_service("shop/db", "out", &target, &[5432]).await?;
//! assert!(service.str_at("/spec/externalName").ends_with(".tailscale.svc.cluster.local"));
//! sandbox.finish().await
//! # }
//! ```

pub mod audit;
mod binaries;
mod builder;
mod capacity;
mod control_plane;
pub mod dns;
pub mod egress;
pub mod faults;
mod folder;
pub mod gateway_api;
pub mod kube;
pub mod node;
mod peer;
mod port;
mod process;
mod programs;
mod replica;
mod sandbox;
mod shared;
mod subscriber;
pub mod tailnet;
pub mod tailnets;
pub mod traces;
pub mod usage;
mod wait;

pub use anyhow::Result;

pub use self::audit::{Audit, Mark};
pub use self::binaries::{binaries, binary, example, link_binaries, repository, use_installed_binaries};
pub use self::builder::Builder;
pub use self::control_plane::ControlPlane;
pub use self::kube::{Json, Kube};
pub use self::node::{Answer, Node, Refresh};
pub use self::port::Port;
pub use self::process::Process;
pub use self::programs::{path_with, program};
pub use self::replica::{Replica, Service};
pub use self::sandbox::Sandbox;
pub use self::subscriber::Subscriber;
pub use self::tailnet::{Failure, Tailnet};
pub use self::traces::{Span, Trace, Traces};
pub use self::wait::{DEADLINE, consistently, eventually, eventually_within};

/// The operator's namespace.
pub const NAMESPACE: &str = "tailscale";
