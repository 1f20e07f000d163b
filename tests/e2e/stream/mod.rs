//! The stream between watchers and consumers: who gets it, its limits, and what happens when it breaks.

mod certificates;
mod failover;
mod grants;
mod holdings;
mod limits;
mod refusals;
mod relay;
mod selecting;
mod selection;
mod skew;
mod support;
mod tokens;
