//! The periodic read of each tailnet. Its findings go to the ConfigMap `tailspan-tailnet`, or
//! `tailspan-tailnet-<Tailnet>`, from which each proxy's plans act.

pub mod devices;
pub mod drift;
pub mod names;
mod predecessors;
mod report;

pub use predecessors::Succession;
pub use report::Check;
