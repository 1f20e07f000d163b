//! Services: exposed ones, load balancers, and egress without a group.

mod controller;
mod on_group;
mod standalone;
mod subnet;
