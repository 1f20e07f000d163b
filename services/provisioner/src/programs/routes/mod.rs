//! HTTP routes, whatever kind of object states them, and the serve config that follows from them.

pub mod backend;
pub mod paths;
mod table;

pub use paths::{Route, Served};
pub use table::{PlainHttp, RouteTable};
