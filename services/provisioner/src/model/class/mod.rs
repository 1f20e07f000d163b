//! ProxyClasses: reading one, checking it, and finding the one that a parent gets.

mod resolve;
mod spec;
mod userspace;
mod validate;

pub use resolve::{check, resolve};
pub use spec::Class;
pub use validate::annotations as annotation_problems;
