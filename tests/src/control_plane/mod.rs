//! A real, throwaway control plane, which tests take turns to use.

mod etcd;
pub(crate) mod pool;
mod servers;

pub use self::servers::ControlPlane;
pub(crate) use self::servers::{AUDIT_LOG, Options};
